//! Waiting for a future on the calling thread.

use std::convert::Infallible;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

/// Wakes the thread that made it.
struct Unparker {
    /// The wake releases, and the poll acquires, whatever has made the future ready.
    is_woken: AtomicBool,
    thread: Thread,
}

impl Unparker {
    fn woken() -> Arc<Self> {
        Arc::new(Self { is_woken: AtomicBool::new(true), thread: thread::current() })
    }
}

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Release);
        self.thread.unpark();
    }
}

/// A waker that only unparks the calling thread.
pub(crate) fn unparker() -> Waker {
    Waker::from(Unparker::woken())
}

/// Polls `future` each time that it has been woken, and calls `idle` in between. `idle` may park the
/// thread, or break to give up.
pub(crate) fn poll_or_idle<F: Future, B>(
    future: F,
    mut idle: impl FnMut() -> ControlFlow<B>,
) -> Result<F::Output, B> {
    let (mut future, unparker) = (pin!(future), Unparker::woken());
    let waker = Waker::from(Arc::clone(&unparker));
    loop {
        if unparker.is_woken.swap(false, Acquire) {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Ok(output);
            }
        } else if let Break(reason) = idle() {
            return Err(reason);
        }
    }
}

/// The same for an `idle` that never gives up.
pub(crate) fn block_on_with<F: Future>(future: F, idle: impl Fn()) -> F::Output {
    let Ok(output) = poll_or_idle::<_, Infallible>(future, || {
        idle();
        Continue(())
    });
    output
}

pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    block_on_with(future, thread::park)
}
