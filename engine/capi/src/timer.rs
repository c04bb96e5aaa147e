//! The handle of a timer.

use crate::calls::{Subject, is_within};
use crate::clock;
use crate::error::{guard, non_null};
use crate::sync::wait_until;
use shardwheel::{Timer, TimerHandle};
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;
use std::time::Duration;

/// The handle of a timer. It stays valid until you free it, even after the timer has ended and its engine is
/// gone. Several threads may use one handle at once, as long as none frees it meanwhile.
#[derive(Debug)]
pub struct shardwheel_timer(());

impl shardwheel_timer {
    /// The handle is the `Timer` itself, because a box around it would double the allocations.
    #[inline]
    pub(crate) fn as_raw(timer: &Timer<()>) -> *mut Self {
        // SAFETY: a `Timer` is one pointer, with a transparent representation.
        unsafe { mem::transmute_copy::<Timer<()>, *mut Self>(timer) }
    }

    /// # Safety
    /// `pointer` came from [`as_raw`](Self::as_raw) for a `Timer` that is forgotten, and has not been freed.
    #[inline]
    unsafe fn from_raw(pointer: NonNull<Self>) -> Timer<()> {
        // SAFETY: the caller's contract.
        unsafe { mem::transmute::<NonNull<Self>, Timer<()>>(pointer) }
    }

    /// False after a failure.
    ///
    /// # Safety
    /// `pointer` is null, or as for [`from_raw`](Self::from_raw).
    #[inline(always)]
    unsafe fn with(pointer: *const Self, call: impl FnOnce(&Timer<()>) -> bool) -> bool {
        // SAFETY: the caller's contract. The copy is not dropped.
        let borrow = |pointer| ManuallyDrop::new(unsafe { Self::from_raw(pointer) });
        guard(|| Ok(call(&borrow(non_null(pointer, "timer")?)))).unwrap_or(false)
    }
}

/// Stops the timer, and returns true for the one call that does so.
///
/// A one-shot can be stopped until it starts. A repeating timer starts no further run, and a run in progress
/// goes on. If this call returns true and no run is in progress, it has released the data. The handle stays yours,
/// and `release` may free it.
///
/// Any thread may call this. It takes no lock, and does not wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_timer_cancel(timer: *mut shardwheel_timer) -> bool {
    // SAFETY: the caller's contract. A cancel drops the closure as its last use of the timer.
    unsafe { shardwheel_timer::with(timer, Timer::cancel) }
}

/// Like `shardwheel_timer_cancel`, and then waits for a run in progress to end. Afterwards `run` is not
/// running and never starts again, so you can free what it uses.
///
/// The data still belongs to the timer until `release`, which is called by whoever has stopped the timer, or
/// after the last run. So this call has waited for `release` too, unless another call or a shutdown came first.
///
/// Any thread may call this. Inside the timer's own `run` or `release`, it does not wait. Do not hold a lock
/// that those take, and do not have two timers wait for each other. The handle stays yours.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_timer_cancel_and_wait(timer: *mut shardwheel_timer) -> bool {
    let cancel_and_wait = |timer: &Timer<()>| {
        // A reference of our own, because the callbacks may free the handle.
        let task = timer.handle();
        let has_stopped_it = task.cancel();
        wait_until(|| task.is_finished() || is_within(Subject::Task(&task)));
        has_stopped_it
    };
    // SAFETY: the caller's contract.
    unsafe { shardwheel_timer::with(timer, cancel_and_wait) }
}

/// Moves the timer's next run to `delay_ns` from now, earlier or later. Returns false if the timer has been
/// cancelled, or is a one-shot that has started. For a timer that can be set again and again, use a fixed
/// delay of `SHARDWHEEL_NEVER`: each reset then gives one run, also from inside a run.
///
/// The handle stays yours. Any thread may call this. It takes no lock, and does not wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_timer_reset(
    timer: *mut shardwheel_timer,
    delay_ns: u64,
) -> bool {
    // SAFETY: the caller's contract.
    unsafe { shardwheel_timer::with(timer, |timer| timer.reset(Duration::from_nanos(delay_ns))) }
}

/// Like `shardwheel_timer_reset`, to `deadline_ns`. The handle stays yours, and any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_timer_reset_at(
    timer: *mut shardwheel_timer,
    deadline_ns: u64,
) -> bool {
    // SAFETY: the caller's contract.
    unsafe { shardwheel_timer::with(timer, |timer| timer.reset_at(clock::not_before(deadline_ns))) }
}

/// Whether the timer has run for the last time, or has been cancelled and has no run in progress.
///
/// The handle stays yours. Any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_timer_is_finished(timer: *const shardwheel_timer) -> bool {
    // SAFETY: the caller's contract.
    unsafe { shardwheel_timer::with(timer, Timer::is_finished) }
}

/// Frees the handle, which may be NULL. The timer stays set, and still owns its data.
///
/// Any thread may call this, once, when no other thread uses the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_timer_free(timer: *mut shardwheel_timer) {
    // SAFETY: the caller's contract.
    let timer = NonNull::new(timer).map(|timer| unsafe { shardwheel_timer::from_raw(timer) });
    _ = guard(|| Ok(timer.map(drop)));
}

/// Cancels the timer whose `run` the calling thread is in, so that a repeating one can end itself without a
/// handle. Returns what `shardwheel_timer_cancel` would, and false outside a run.
///
/// The data is released after the run. Any thread may call this.
#[unsafe(no_mangle)]
pub extern "C" fn shardwheel_cancel_current() -> bool {
    guard(|| Ok(TimerHandle::current().is_some_and(|task| task.cancel()))).unwrap_or(false)
}

/// Whether the run that the calling thread is in should end soon, because its engine is being freed or has
/// had `shardwheel_engine_shutdown_now`. It is false outside a run. Any thread may call this.
#[unsafe(no_mangle)]
pub extern "C" fn shardwheel_interrupted() -> bool {
    shardwheel::interrupted()
}
