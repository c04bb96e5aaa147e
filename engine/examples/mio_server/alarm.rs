//! Waking more precisely than a millisecond.
//!
//! epoll takes its timeout in whole milliseconds, and mio rounds up to them. A timerfd takes
//! nanoseconds, and epoll watches it like a socket.

use mio::{Events, Poll, Token};
use std::io;
use std::time::Instant;

#[cfg(target_os = "linux")]
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

/// Ends a poll at a deadline.
#[cfg(target_os = "linux")]
pub struct Alarm {
    timer: TimerFd,
    set_for: Option<Instant>,
}

#[cfg(target_os = "linux")]
impl Alarm {
    pub fn new(poll: &Poll, token: Token) -> io::Result<Self> {
        use std::os::fd::{AsFd, AsRawFd};

        let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC)?;
        let source = &mut mio::unix::SourceFd(&timer.as_fd().as_raw_fd());
        poll.registry().register(source, token, mio::Interest::READABLE)?;
        Ok(Self { timer, set_for: None })
    }

    /// Waits for events, until `deadline` at the latest.
    pub fn poll(
        &mut self,
        poll: &mut Poll,
        events: &mut Events,
        deadline: Option<Instant>,
    ) -> io::Result<()> {
        let Some(deadline) = deadline else { return poll.poll(events, None) };
        let now = Instant::now();
        let left = deadline.saturating_duration_since(now);
        // To a timerfd, zero means never.
        if left.is_zero() {
            return poll.poll(events, Some(left));
        }
        // Setting it is a system call, so leave one that is about to go off anyway. Setting it also
        // clears it, so it never has to be read.
        if !self.set_for.is_some_and(|set_for| now < set_for && set_for <= deadline) {
            self.timer.set(Expiration::OneShot(left.into()), TimerSetTimeFlags::empty())?;
            self.set_for = Some(deadline);
        }
        poll.poll(events, None)
    }
}

/// Elsewhere the poll's own timeout has to do. kqueue's is in nanoseconds.
#[cfg(not(target_os = "linux"))]
pub struct Alarm;

#[cfg(not(target_os = "linux"))]
impl Alarm {
    pub fn new(_: &Poll, _: Token) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn poll(
        &mut self,
        poll: &mut Poll,
        events: &mut Events,
        deadline: Option<Instant>,
    ) -> io::Result<()> {
        poll.poll(events, deadline.map(|at| at.saturating_duration_since(Instant::now())))
    }
}
