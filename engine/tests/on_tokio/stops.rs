//! A signal ends the reactor's poll before that has looked. tokio's own timer loses a reply to this.

use crate::apart::passes_apart;
use crate::ms;
use crate::ways::*;
use nix::sys::time::TimeSpec;
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use std::os::fd::AsFd;
use std::process::Command;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

#[test]
fn a_reply_that_comes_while_the_process_is_stopped_beats_its_timeout() {
    let scenario = |way: Way| async move {
        // The kernel sends this reply, so it is in time whether or not the process runs.
        let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_NONBLOCK).unwrap();
        let delay = Expiration::OneShot(TimeSpec::from_duration(ms(100)));
        timer.set(delay, TimerSetTimeFlags::empty()).unwrap();
        let descriptor = timer.as_fd().try_clone_to_owned().unwrap();
        #[allow(deprecated, reason = "the descriptor is owned")]
        let reply = AsyncFd::with_interest(descriptor, Interest::READABLE).unwrap();
        let race = way.timeout(ms(200), reply.readable());

        let script = "sleep 0.02; kill -STOP $PPID; sleep 0.3; kill -CONT $PPID";
        let mut stopper = Command::new("sh").args(["-c", script]).spawn().unwrap();
        let has_won = race.await;
        assert!(stopper.wait().unwrap().success() && has_won);
    };
    passes_apart(|| in_a_task(OUR_WAYS, &[1, 2], scenario));
}
