//! A stub for crossbeam-epoch, which is too big to model along with a shard.
//!
//! It has the same two fences, and frees at the first instant that the real one's contract allows: as
//! soon as no thread is seen to be pinned.

use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use loom::sync::atomic::{AtomicUsize, fence};
use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

thread_local! {
    static PINS: RefCell<Option<Rc<AtomicUsize>>> = const { RefCell::new(None) };
    static GARBAGE: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Guard(Option<Rc<AtomicUsize>>);

/// Turns pinning on for this execution. Without this, a pin is nothing at all, so that its fence
/// cannot stand in for an ordering that a thread that needs no pin would lack.
pub(crate) fn enable() {
    PINS.set(Some(Rc::new(AtomicUsize::new(0))));
}

pub(crate) fn pin() -> Guard {
    Guard(PINS.with_borrow(Clone::clone).inspect(|pins| {
        pins.fetch_add(1, Relaxed);
        fence(SeqCst);
    }))
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.as_ref().map(|pins| pins.fetch_sub(1, Release));
    }
}

pub(crate) fn retire<T: 'static>(garbage: T) {
    let pins = PINS.with_borrow(Clone::clone).expect("the model has enabled pinning");
    fence(SeqCst);
    if pins.load(Acquire) > 0 {
        GARBAGE.with_borrow_mut(|bin| bin.push(Box::new(garbage)));
    }
}

/// Ends an execution.
pub(crate) fn collect() {
    drop((GARBAGE.take(), PINS.take()));
}
