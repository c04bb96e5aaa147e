//! Which calls are in progress, and waiting for them.
//!
//! Nothing here takes a lock, which a child of `fork` could inherit as taken.

use shardwheel::TimerHandle;
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;
use std::{iter, process, ptr, thread};

/// A wait looks again after doubling pauses, from the first of these to the second. Such waits are rare,
/// and this way the calls that they wait for have nobody to wake.
const PAUSES: [Duration; 2] = [Duration::from_micros(10), Duration::from_millis(1)];

pub(crate) fn wait_until(is_done: impl Fn() -> bool) {
    let [mut pause, longest] = PAUSES;
    while !is_done() {
        thread::sleep(pause);
        pause = longest.min(2 * pause);
    }
}

/// Counts the calls that use something, until it is closed.
pub(crate) struct Gate {
    /// [`CLOSED`], and the number of calls.
    state: AtomicUsize,
    process: u32,
}

const CLOSED: usize = 1 << (usize::BITS - 1);

impl Gate {
    pub(crate) fn new() -> Self {
        Self { state: AtomicUsize::new(0), process: process::id() }
    }

    /// Makes the call, unless the gate is closed.
    pub(crate) fn pass<R>(&self, call: impl FnOnce() -> R) -> Option<R> {
        // Relaxed: either this comes before the closing, which then waits, or the call is not made.
        let is_open = self.state.fetch_add(1, Relaxed) & CLOSED == 0;
        // Release: the call's accesses come before whatever follows `close`.
        let _leave = OnDrop(|| _ = self.state.fetch_sub(1, Release));
        is_open.then(|| within(Subject::Gate(self), call))
    }

    /// Lets no further call pass, and waits for those in progress. False if it was closed already.
    pub(crate) fn close(&self) -> bool {
        let was_open = self.state.fetch_or(CLOSED, Relaxed) & CLOSED == 0;
        // In a child of `fork`, the calls of the parent's other threads never end.
        wait_until(|| self.state.load(Acquire) == CLOSED || process::id() != self.process);
        was_open
    }
}

/// What a thread may be inside of, and so must not wait for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Subject<'a> {
    /// Its `run` or its `release`.
    Task(&'a TimerHandle),
    Gate(*const Gate),
}

struct Frame<'a> {
    subject: Subject<'a>,
    outer: *const Frame<'static>,
}

thread_local! {
    static INNERMOST: Cell<*const Frame<'static>> = const { Cell::new(ptr::null()) };
}

pub(crate) fn within<R>(subject: Subject<'_>, call: impl FnOnce() -> R) -> R {
    let frame = Frame { subject, outer: INNERMOST.get() };
    INNERMOST.set(ptr::from_ref(&frame).cast());
    let _unlink = OnDrop(|| INNERMOST.set(frame.outer));
    call()
}

pub(crate) fn is_within(subject: Subject<'_>) -> bool {
    // SAFETY: each frame is on this thread's stack for as long as it is linked.
    let follow = |frame: *const Frame<'static>| unsafe { frame.as_ref() };
    iter::successors(follow(INNERMOST.get()), |frame| follow(frame.outer))
        .any(|frame| frame.subject == subject)
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
