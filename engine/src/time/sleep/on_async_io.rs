//! Has smol's reactor poll for I/O before a sleep ends. While its executor is busy, that reactor may
//! be 10 ms behind our thread.

use crate::sync::lock;
use async_io::Timer;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

/// Keeps one of async-io's timers alive until it has fired.
struct Relay {
    timer: Mutex<Option<Timer>>,
    task: Waker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        lock(&self.timer).take();
        self.task.wake_by_ref();
    }
}

/// Has the reactor wake `task` after its next poll, as it would for a timer of its own.
pub(super) fn wake_after_a_poll(task: &Waker) {
    let relay = Arc::new(Relay { timer: Mutex::new(None), task: task.clone() });
    let (waker, mut timer) = (Waker::from(Arc::clone(&relay)), lock(&relay.timer));
    let (context, mut delay) = (&mut Context::from_waker(&waker), Duration::from_micros(1));
    // A timer that is due by its first poll never reaches the reactor.
    while Pin::new(timer.insert(Timer::after(delay))).poll(context).is_ready() {
        delay *= 2;
    }
}
