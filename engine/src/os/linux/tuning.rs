//! Asking the kernel for punctual wake-ups.

use std::{fs, mem};

/// The shortest scheduler slice that the kernel grants.
const SLICE_NANOS: u64 = 100_000;

/// Whether the calling thread may be under a seccomp filter, which can answer a call by killing the
/// process. There is no way to ask which calls those are.
pub(crate) fn filters_system_calls() -> bool {
    let Ok(status) = fs::read("/proc/thread-self/status") else { return true };
    let mut lines = status.split(|&byte| byte == b'\n');
    lines.any(|line| line.strip_prefix(b"Seccomp:").is_some_and(|mode| mode.trim_ascii() != b"0"))
}

/// Asks for punctual wake-ups of the calling thread. Whatever is refused stays as it was.
pub(crate) fn tune_wakeups() {
    // SAFETY: this option takes one integer. The default slack adds 50 µs to every sleep.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1 as libc::c_ulong) };

    // From Linux 6.12 a thread with a shorter slice preempts busy ones as it wakes.
    // SAFETY: all zeros is a valid `sched_attr`, and the kernel is told its true size.
    unsafe {
        let mut attr: libc::sched_attr = mem::zeroed();
        let size = size_of_val(&attr) as libc::c_uint;
        let known = libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attr, size, 0) == 0;
        if known && attr.sched_policy == libc::SCHED_OTHER as u32 {
            attr.sched_runtime = SLICE_NANOS;
            // Keeps the slice from what a task starts. It would take a raised priority too.
            if attr.sched_nice >= 0 {
                attr.sched_flags |= libc::SCHED_FLAG_RESET_ON_FORK as u64;
            }
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attr, 0);
        }
    }
}
