//! POSIX's CPU-time clocks. rustix cannot read that of another thread.

use std::mem;
use std::time::Duration;

pub(super) fn of_process() -> Option<Duration> {
    read(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// The CPU-time clock of one thread, which any thread may read.
#[derive(Clone, Copy)]
pub(crate) struct ThreadClock(libc::clockid_t);

impl ThreadClock {
    pub(crate) fn current() -> Option<Self> {
        #[cfg(all(
            any(target_os = "linux", target_os = "android", target_os = "freebsd"),
            not(shardwheel_portable)
        ))]
        {
            let mut clock = 0;
            // SAFETY: the thread is the calling one, and `clock` is writable.
            if unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) } == 0 {
                return Some(Self(clock));
            }
        }
        None
    }

    pub(crate) fn read(self) -> Option<Duration> {
        read(self.0)
    }
}

fn read(clock: libc::clockid_t) -> Option<Duration> {
    // SAFETY: all zeros is a valid `timespec`. The clock of an ended thread is only an error.
    let (status, time) = unsafe {
        let mut time: libc::timespec = mem::zeroed();
        (libc::clock_gettime(clock, &mut time), time)
    };
    (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}
