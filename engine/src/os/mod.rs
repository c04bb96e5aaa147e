//! Every system call that std does not make for us. Linux is tuned; elsewhere these do nothing.

#[cfg_attr(all(target_os = "linux", not(miri)), path = "linux.rs")]
#[cfg_attr(not(all(target_os = "linux", not(miri))), path = "portable.rs")]
mod platform;

pub(crate) use platform::{
    ThreadProbe, allow_cores, allowed_cores, current_core, pin_to, sharpen_wakeups,
};
