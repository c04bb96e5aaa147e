//! Stops one thread just before one of its steps. A step is any access to an atomic or a cell, or a
//! system call.

use loom::thread::ThreadId;
use std::cell::RefCell;

struct Stall {
    thread: ThreadId,
    steps_left: usize,
    meanwhile: Box<dyn FnOnce()>,
}

thread_local! {
    static STALL: RefCell<Option<Stall>> = const { RefCell::new(None) };
}

/// Has the calling thread take `steps` more steps, and then call `meanwhile` before the next.
pub(crate) fn arm(steps: usize, meanwhile: impl FnOnce() + 'static) {
    let thread = loom::thread::current().id();
    STALL.set(Some(Stall { thread, steps_left: steps, meanwhile: Box::new(meanwhile) }));
}

/// Returns what the thread would have called, if it has not come that far.
pub(crate) fn disarm() -> Option<Box<dyn FnOnce()>> {
    STALL.take().map(|stall| stall.meanwhile)
}

pub(crate) fn step() {
    let reached = STALL.with_borrow_mut(|stall| {
        stall.take_if(|stall| {
            let is_ours = stall.thread == loom::thread::current().id();
            let is_reached = is_ours && stall.steps_left == 0;
            stall.steps_left -= usize::from(is_ours && !is_reached);
            is_reached
        })
    });
    if let Some(stall) = reached {
        (stall.meanwhile)();
    }
}
