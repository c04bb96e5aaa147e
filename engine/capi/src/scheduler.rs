//! Setting timers.

use crate::callback::{Callback, Function};
use crate::clock;
use crate::error::{Result, guard, is_null, non_null, shardwheel_error, status};
use crate::timer::shardwheel_timer;
use shardwheel::{FixedDelay, FixedRate, ScheduleError, Scheduler, Timer};
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::time::Duration;
use std::{mem, ptr};

/// Where timers are set. It belongs to its engine or driver, and is never freed by itself.
#[derive(Debug)]
pub struct shardwheel_scheduler(());

/// A function of yours, which gets the `data` that you have given with it.
pub type shardwheel_callback = Option<unsafe extern "C" fn(data: *mut c_void)>;

impl shardwheel_scheduler {
    pub(crate) fn of(scheduler: &Scheduler) -> *const Self {
        ptr::from_ref(scheduler).cast()
    }

    /// # Safety
    /// `pointer` is null, or came from [`of`](Self::of) and its scheduler outlives `'a`.
    #[inline]
    pub(crate) unsafe fn get<'a>(pointer: *const Self) -> Result<&'a Scheduler> {
        // SAFETY: the caller's contract.
        Ok(unsafe { non_null(pointer, "scheduler")?.cast().as_ref() })
    }
}

/// The process's shared scheduler. Its pool starts with the first task, and is never stopped. So
/// the timers that are pending when the process exits do not release their data.
///
/// The pointer stays valid, but a child of `fork` must ask again. Any thread may call this.
#[unsafe(no_mangle)]
pub extern "C" fn shardwheel_global() -> *const shardwheel_scheduler {
    clock::prepare();
    guard(|| Ok(shardwheel::global())).map_or(ptr::null(), shardwheel_scheduler::of)
}

/// Calls `run(data)` once, `delay_ns` from now and never earlier. A pool calls it on one of its threads,
/// and a driver in a turn.
///
/// If this call succeeds, the timer owns `data`. It calls `release(data)` exactly once: after the last
/// run, or on the thread that cancels it or shuts its engine down. After an error, `data` is still yours,
/// and neither function is called. `release` and `data` may be NULL.
///
/// `*out` gets a handle that you own and must free, or NULL after an error. `out` may be NULL if you need
/// no handle. `*out` is written before the timer can run, and this call does not touch it after that. So the
/// callbacks may use or free the handle, and the memory that holds it.
///
/// Any thread may call this. It takes no lock, and calls no callback of a timer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_schedule(
    scheduler: *const shardwheel_scheduler,
    delay_ns: u64,
    run: shardwheel_callback,
    release: shardwheel_callback,
    data: *mut c_void,
    out: *mut *mut shardwheel_timer,
) -> c_int {
    let set = |on: &Scheduler, callback: Callback, out: Out| {
        on.schedule_and_show(Duration::from_nanos(delay_ns), callback.into_one_shot(), |timer| {
            out.store(timer)
        })
    };
    // SAFETY: the caller's contract.
    unsafe { schedule(scheduler, run, release, data, out, set) }
}

/// Like `shardwheel_schedule`, at `deadline_ns`. A deadline that has passed means now.
///
/// The rules for `data`, for `out` and for threads are the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_schedule_at(
    scheduler: *const shardwheel_scheduler,
    deadline_ns: u64,
    run: shardwheel_callback,
    release: shardwheel_callback,
    data: *mut c_void,
    out: *mut *mut shardwheel_timer,
) -> c_int {
    let set = |on: &Scheduler, callback: Callback, out: Out| {
        on.schedule_at_and_show(clock::not_before(deadline_ns), callback.into_one_shot(), |timer| {
            out.store(timer)
        })
    };
    // SAFETY: the caller's contract.
    unsafe { schedule(scheduler, run, release, data, out, set) }
}

/// Calls `run(data)` after `first_ns` and then every `period_ns`, which must not be zero, until the timer is
/// cancelled. Runs never overlap and do not drift, and late ones are made up for.
///
/// The rules for `data`, for `out` and for threads are those of `shardwheel_schedule`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_schedule_at_fixed_rate(
    scheduler: *const shardwheel_scheduler,
    first_ns: u64,
    period_ns: u64,
    run: shardwheel_callback,
    release: shardwheel_callback,
    data: *mut c_void,
    out: *mut *mut shardwheel_timer,
) -> c_int {
    let [first, period] = [first_ns, period_ns].map(Duration::from_nanos);
    let set = |on: &Scheduler, callback: Callback, out: Out| {
        let trigger = FixedRate::new(first, period);
        on.schedule_repeating_and_show(trigger, callback.into_repeating(), |timer| out.store(timer))
    };
    // SAFETY: the caller's contract.
    unsafe { schedule(scheduler, run, release, data, out, set) }
}

/// Calls `run(data)` after `first_ns`, and then `delay_ns` after the end of each run, until the timer is
/// cancelled. `delay_ns` must not be zero.
///
/// The rules for `data`, for `out` and for threads are those of `shardwheel_schedule`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_schedule_with_fixed_delay(
    scheduler: *const shardwheel_scheduler,
    first_ns: u64,
    delay_ns: u64,
    run: shardwheel_callback,
    release: shardwheel_callback,
    data: *mut c_void,
    out: *mut *mut shardwheel_timer,
) -> c_int {
    let [first, delay] = [first_ns, delay_ns].map(Duration::from_nanos);
    let set = |on: &Scheduler, callback: Callback, out: Out| {
        let trigger = FixedDelay::new(first, delay);
        on.schedule_repeating_and_show(trigger, callback.into_repeating(), |timer| out.store(timer))
    };
    // SAFETY: the caller's contract.
    unsafe { schedule(scheduler, run, release, data, out, set) }
}

/// # Safety
/// The arguments are as [`shardwheel_schedule`] asks.
#[inline(always)]
unsafe fn schedule<F>(
    scheduler: *const shardwheel_scheduler,
    run: Option<Function>,
    release: Option<Function>,
    data: *mut c_void,
    out: *mut *mut shardwheel_timer,
    set: impl FnOnce(&Scheduler, Callback, Out) -> std::result::Result<Timer<()>, ScheduleError<F>>,
) -> c_int {
    let out = Out(NonNull::new(out));
    let code = status(|| {
        // SAFETY: the caller's contract.
        let scheduler = unsafe { shardwheel_scheduler::get(scheduler)? };
        // SAFETY: the caller's contract.
        let callback = unsafe { Callback::new(run.ok_or_else(|| is_null("run"))?, release, data) };
        let timer = set(scheduler, callback, out).map_err(refuse)?;
        if out.0.is_some() {
            mem::forget(timer); // The stored copy is the handle, and may have been freed by now.
        }
        Ok(())
    });
    if code < 0 {
        out.write(ptr::null_mut());
    }
    code
}

/// Where the handle of a new timer goes, if anywhere. The place is writable until the timer can run.
#[derive(Clone, Copy)]
struct Out(Option<NonNull<*mut shardwheel_timer>>);

impl Out {
    #[inline]
    fn store(self, timer: &Timer<()>) {
        self.write(shardwheel_timer::as_raw(timer));
    }

    #[inline]
    fn write(self, handle: *mut shardwheel_timer) {
        if let Some(place) = self.0 {
            // SAFETY: the caller of `schedule` has vouched for the place. No callback can have freed it,
            // because the timer has not been published yet, or has been refused.
            unsafe { place.write(handle) };
        }
    }
}

#[cold]
fn refuse<F>(refused: ScheduleError<F>) -> shardwheel_error {
    let kind = refused.kind();
    // The data is still the caller's, so it must not be released.
    mem::forget(refused.into_task());
    shardwheel_error::of_refusal(kind)
}
