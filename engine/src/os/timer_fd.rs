//! A timer that an event loop can wait on beside its sockets.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;
use std::{io, mem, ptr};

/// A timerfd. It has no timer slack, so it is punctual on any thread.
#[derive(Debug)]
pub(crate) struct TimerFd(OwnedFd);

impl TimerFd {
    pub(crate) fn new() -> io::Result<Self> {
        let flags = libc::TFD_CLOEXEC | libc::TFD_NONBLOCK;
        // SAFETY: the call takes no pointers.
        match unsafe { libc::timerfd_create(libc::CLOCK_MONOTONIC, flags) } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, so nobody else owns it.
            fd => Ok(Self(unsafe { OwnedFd::from_raw_fd(fd) })),
        }
    }

    /// Puts a new timer, which is not set, behind this descriptor's number.
    pub(crate) fn replace(&self) -> io::Result<()> {
        let new = Self::new()?;
        // SAFETY: we own both descriptors, and ours stays open.
        match unsafe { libc::dup3(new.as_raw_fd(), self.as_raw_fd(), libc::O_CLOEXEC) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    /// Makes the descriptor readable after `delay` and not before, even if it is readable now.
    pub(crate) fn set(&self, delay: Option<Duration>) {
        // A time of zero stops the timer.
        let delay = delay.map_or(Duration::ZERO, |delay| delay.max(Duration::from_nanos(1)));
        // SAFETY: all zeros is a valid `itimerspec`, and it outlives the call.
        let status = unsafe {
            let mut time: libc::itimerspec = mem::zeroed();
            time.it_value.tv_sec = delay.as_secs().min(i32::MAX as u64) as _;
            time.it_value.tv_nsec = delay.subsec_nanos() as _;
            libc::timerfd_settime(self.as_raw_fd(), 0, &time, ptr::null_mut())
        };
        debug_assert_eq!(status, 0, "it fails only for a bad descriptor or time");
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
