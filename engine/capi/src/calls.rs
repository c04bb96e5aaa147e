//! Which calls the calling thread is inside of.

use crate::gate::Gate;
use shardwheel::TimerHandle;
use std::cell::Cell;
use std::{iter, ptr};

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

impl Drop for Frame<'_> {
    fn drop(&mut self) {
        INNERMOST.set(self.outer);
    }
}

thread_local! {
    static INNERMOST: Cell<*const Frame<'static>> = const { Cell::new(ptr::null()) };
}

pub(crate) fn within<R>(subject: Subject<'_>, call: impl FnOnce() -> R) -> R {
    let frame = Frame { subject, outer: INNERMOST.get() };
    INNERMOST.set(ptr::from_ref(&frame).cast());
    call()
}

pub(crate) fn is_within(subject: Subject<'_>) -> bool {
    // SAFETY: each frame is on this thread's stack for as long as it is linked.
    let follow = |frame: *const Frame<'static>| unsafe { frame.as_ref() };
    iter::successors(follow(INNERMOST.get()), |frame| follow(frame.outer))
        .any(|frame| frame.subject == subject)
}
