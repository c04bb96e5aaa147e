//! Asking the kernel for punctual wake-ups.

use std::num::NonZero;
use std::path::Path;
use std::{fs, io};

/// The least timer slack, since zero means the default, which adds 50 µs to every sleep.
const SLACK_NANOS: NonZero<u64> = NonZero::<u64>::MIN;

/// The shortest scheduler slice that the kernel grants.
const SLICE_NANOS: u64 = 100_000;

/// Whether the calling thread may be under a seccomp filter. Without `/proc`, it may.
pub(crate) fn filters_system_calls() -> bool {
    let Ok(status) = fs::read("/proc/thread-self/status") else { return true };
    let mut lines = status.split(|&byte| byte == b'\n');
    lines.any(|line| line.strip_prefix(b"Seccomp:").is_some_and(|mode| mode.trim_ascii() != b"0"))
}

/// Writes to `/proc` if it can, because a filter cannot tell that from any other write.
///
/// Otherwise it calls `prctl`, as std has just done to name the thread. So only a filter that goes
/// by the arguments of `prctl` can object, and those of Docker and systemd do not.
pub(crate) fn tune_slack() {
    if write_slack().is_err() {
        set_slack();
    }
}

pub(crate) fn tune_slack_and_slice() {
    set_slack();
    set_slice();
}

fn set_slack() {
    _ = rustix::thread::set_current_timer_slack(Some(SLACK_NANOS));
}

fn write_slack() -> io::Result<()> {
    // The file is only in `/proc/<id>`. The link has the thread's ID in the namespace of `/proc`.
    let link = fs::read_link("/proc/thread-self")?;
    let id = link.file_name().ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new("/proc").join(id).join("timerslack_ns"), SLACK_NANOS.to_string())
}

/// From Linux 6.12, a thread with a shorter slice preempts busy ones as it wakes.
///
/// What the thread starts inherits the slice. Only `SCHED_FLAG_RESET_ON_FORK` would stop that, but it
/// also drops a raised priority, and makes an unprivileged change of policy fail.
fn set_slice() {
    let mut attr = SchedAttr::default();
    let size = size_of::<SchedAttr>() as libc::c_uint;
    // SAFETY: the kernel is told the true size of `attr`.
    let is_known =
        unsafe { libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attr, size, 0) } == 0;
    if is_known && attr.policy == libc::SCHED_NORMAL as u32 {
        attr.runtime = SLICE_NANOS;
        // SAFETY: `attr` holds its own size, which the kernel has just filled in.
        unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const attr, 0) };
    }
}

/// The first version of the kernel's `sched_attr`, which `libc` lacks on Android.
#[derive(Default)]
#[repr(C)]
struct SchedAttr {
    size: u32,
    policy: u32,
    flags: u64,
    nice: i32,
    priority: u32,
    runtime: u64,
    deadline: u64,
    period: u64,
}
