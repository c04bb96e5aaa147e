//! Every system call that std does not make for us. Linux is tuned, and the rest get plain std.

#[cfg_attr(all(target_os = "linux", not(miri)), path = "linux/mod.rs")]
#[cfg_attr(not(all(target_os = "linux", not(miri))), path = "portable.rs")]
mod platform;

pub(crate) use platform::*;
