//! A timer that an event loop can wait on beside its sockets.

use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
    timerfd_settime,
};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::time::Duration;

/// A timerfd. It has no timer slack, so it is punctual on any thread.
#[derive(Debug)]
pub(crate) struct TimerFd(OwnedFd);

impl TimerFd {
    pub(crate) fn new() -> io::Result<Self> {
        let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        Ok(Self(timerfd_create(TimerfdClockId::Monotonic, flags)?))
    }

    /// Puts a new timer, which is not set, behind this descriptor's number.
    pub(crate) fn replace(&self) -> io::Result<()> {
        let new = Self::new()?;
        // SAFETY: we own both descriptors, and ours stays open. rustix's call wants ours unshared.
        match unsafe { libc::dup3(new.as_raw_fd(), self.as_raw_fd(), libc::O_CLOEXEC) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    /// Makes the descriptor readable after `delay` and not before, even if it is readable now.
    pub(crate) fn set(&self, delay: Option<Duration>) {
        // A time of zero stops the timer.
        let delay = delay.map_or(Duration::ZERO, |delay| delay.max(Duration::from_nanos(1)));
        let seconds = delay.as_secs().min(i32::MAX as u64);
        let it_value = Timespec { tv_sec: seconds as _, tv_nsec: delay.subsec_nanos() as _ };
        let time = Itimerspec { it_value, it_interval: Timespec::default() };
        let set = timerfd_settime(self, TimerfdTimerFlags::empty(), &time);
        debug_assert!(set.is_ok(), "it fails only for a bad descriptor or time");
    }
}

impl AsFd for TimerFd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsRawFd for TimerFd {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}
