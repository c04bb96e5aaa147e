//! Every system call that std does not make for us.
//!
//! `docs/systems.md` says what each system gets. With `--cfg shardwheel_portable`, Linux runs the code
//! that macOS does, so that it can be tested there.

mod cpu_time;
mod fork;
#[cfg(feature = "jobs")]
mod host;
mod probe;
#[cfg(test)]
mod tests;
#[cfg(target_os = "linux")]
mod timer_fd;
mod tuning;

#[cfg_attr(
    all(any(target_os = "linux", target_os = "android"), not(any(miri, shardwheel_portable))),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    any(not(any(target_os = "linux", target_os = "android")), miri, shardwheel_portable),
    path = "portable/mod.rs"
)]
mod platform;

pub(crate) use cpu_time::process_cpu_time;
pub(crate) use fork::{PerProcess, count_forks, forks};
#[cfg(feature = "jobs")]
pub(crate) use host::host_name;
pub(crate) use platform::*;
pub(crate) use probe::ThreadProbe;
#[cfg(target_os = "linux")]
pub(crate) use timer_fd::TimerFd;
pub(crate) use tuning::Tuning;
