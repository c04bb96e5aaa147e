//! Keeps a loop over timers that are already due from holding its thread for ever.
//!
//! An executor gets its thread back only when a future is pending, and `loop { sleep(ZERO).await }`
//! never is. Each sleep in that loop is a new one, so the count belongs to the thread. To yield
//! every time would be no answer: a `select!` that makes its sleep anew in each round, beside a busy
//! branch, would then never see the deadline.

use std::cell::Cell;
use std::task::{Context, Poll};

/// How many timers may be ready without having waited, before one yields. More would yield less often,
/// and keep other tasks waiting for longer.
const FULL: u8 = 128;

thread_local! {
    static LEFT: Cell<u8> = const { Cell::new(FULL) };
}

/// Counts a timer that did not have to wait. Pending if it is to yield first.
#[inline]
pub(crate) fn spend(context: &Context<'_>) -> Poll<()> {
    let Some(left) = LEFT.get().checked_sub(1) else {
        refill();
        return yield_now(context);
    };
    LEFT.set(left);
    Poll::Ready(())
}

/// Notes that the executor has had the thread.
#[inline]
pub(super) fn refill() {
    LEFT.set(FULL);
}

/// Asks to be polled again, after the executor's other tasks.
#[cold]
pub(super) fn yield_now<T>(context: &Context<'_>) -> Poll<T> {
    context.waker().wake_by_ref();
    Poll::Pending
}
