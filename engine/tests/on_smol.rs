//! On smol, by import, no reply is lost that async-io's own timer keeps. That timer is the control.
#![cfg(all(unix, feature = "async-io"))]

use futures_executor::block_on;
use smol::future::{FutureExt, or, poll_fn};
use smol::{Async, Timer};
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Barrier};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

const LIMIT: Duration = Duration::from_millis(2);

/// A timer that has reached the reactor. One that is due by its first poll does not.
fn registered(context: &mut Context<'_>) -> Timer {
    let mut timers = (1..).map(|times| Timer::after(times * LIMIT));
    timers.find_map(|mut timer| timer.poll(context).is_pending().then_some(timer)).unwrap()
}

/// Keeps the reactor's thread, as a busy executor does, from the first meeting to the second.
struct HoldUp(Barrier);

impl Wake for HoldUp {
    fn wake(self: Arc<Self>) {
        self.0.wait();
        self.0.wait();
    }
}

/// Whether `race` sees a reply that was sent in time, while the reactor is far behind.
fn reply_wins(race: impl AsyncFnOnce(&Async<UnixStream>) -> bool) -> bool {
    let (socket, mut peer) = UnixStream::pair().unwrap();
    let socket = Async::new(socket).unwrap();
    let hold_up = Arc::new(HoldUp(Barrier::new(2)));
    let _timer = registered(&mut Context::from_waker(&Waker::from(Arc::clone(&hold_up))));
    hold_up.0.wait();
    peer.write_all(b"reply").unwrap();
    thread::spawn(move || {
        thread::sleep(25 * LIMIT);
        hold_up.0.wait();
    });
    block_on(race(&socket))
}

#[test]
fn a_reply_that_only_the_reactor_can_tell_of_beats_its_timeout() {
    assert!(reply_wins(async |socket| {
        let mut timer = None;
        let timeout = poll_fn(|context| match &mut timer {
            Some(timer) => FutureExt::poll(timer, context).map(|_| false),
            None => {
                timer = Some(registered(context));
                Poll::Pending
            }
        });
        or(async { socket.readable().await.is_ok() }, timeout).await
    }));
    assert!(reply_wins(async |socket| {
        shardwheel::time::timeout(LIMIT, socket.readable()).await.is_ok()
    }));
}
