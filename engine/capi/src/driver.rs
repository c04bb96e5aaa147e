//! An engine with no threads, for the caller's own loop.

use crate::callback::Function;
use crate::clock::{self, SHARDWHEEL_NEVER};
use crate::error::{shardwheel_error, status};
use crate::gate::Gate;
use crate::growable::Growable;
use crate::owner::Opaque;
use crate::scheduler::shardwheel_scheduler;
use crate::settings::shardwheel_settings;
use shardwheel::{Driver, Engine, Scheduler};
use std::ffi::{c_int, c_void};
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::sync::Arc;

/// An engine with no threads. Its timers run when your loop calls `shardwheel_driver_turn`.
#[derive(Debug)]
pub struct shardwheel_driver(());

impl Opaque for shardwheel_driver {
    type Value = HookedDriver;
    const NAME: &str = "driver";
}

/// A thread that resets a timer may be about to call the hook while the driver is freed. So the hook has
/// a gate, which the drop closes.
pub(crate) struct HookedDriver {
    driver: Driver,
    hook_gate: Arc<Gate>,
}

struct Hook(Function, *mut c_void);

// SAFETY: the header says that any thread may call the hook.
unsafe impl Send for Hook {}
// SAFETY: as above.
unsafe impl Sync for Hook {}

impl Hook {
    fn call(&self) {
        // SAFETY: the data lasts until the driver is freed, which closes the hook's gate.
        unsafe { self.0(self.1) }
    }
}

impl Deref for HookedDriver {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.driver
    }
}

impl Drop for HookedDriver {
    fn drop(&mut self) {
        self.hook_gate.close();
    }
}

/// Makes a driver with the default settings.
///
/// `*out` gets a driver that you own and must free, or NULL after an error. Any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_driver_new(out: *mut *mut shardwheel_driver) -> c_int {
    let build = || {
        let driver = Engine::builder().build_driver().map_err(shardwheel_error::of_build)?;
        Ok(HookedDriver { driver, hook_gate: Arc::new(Gate::new()) })
    };
    // SAFETY: the caller's contract.
    status(|| unsafe { shardwheel_driver::create(out, build) })
}

/// Like `shardwheel_driver_new`, with `settings` of `size` bytes. Those for a pool are checked, and
/// have no effect.
///
/// The settings stay yours, and you own `*out`. Any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_driver_new_with(
    settings: *const shardwheel_settings,
    size: usize,
    out: *mut *mut shardwheel_driver,
) -> c_int {
    let build = || {
        // SAFETY: the caller's contract.
        let settings = unsafe { shardwheel_settings::read(settings, size)? };
        let hook = settings.on_earlier_timer.map(|function| Hook(function, settings.hook_data));
        let hook_gate = Arc::new(Gate::new());
        let gate = Arc::clone(&hook_gate);
        let call_hook = move || _ = hook.as_ref().map(|hook| gate.pass(|| hook.call()));
        // SAFETY: the caller's contract.
        let builder = unsafe { settings.builder()? }.on_earlier_timer(call_hook);
        let driver = builder.build_driver().map_err(shardwheel_error::of_build)?;
        Ok(HookedDriver { driver, hook_gate })
    };
    // SAFETY: the caller's contract.
    status(|| unsafe { shardwheel_driver::create(out, build) })
}

/// The driver's scheduler, which is valid until `shardwheel_driver_free` returns. Any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_driver_scheduler(
    driver: *const shardwheel_driver,
) -> *const shardwheel_scheduler {
    // SAFETY: the caller's contract.
    unsafe { Opaque::scheduler(driver) }
}

/// Runs the timers that are due on the calling thread, and returns how many. One turn runs a few hundred at
/// most. If it leaves any, the next turn is due at once.
///
/// The driver stays yours. Any thread may call this, and usually only your loop's does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_driver_turn(driver: *mut shardwheel_driver) -> usize {
    // SAFETY: the caller's contract.
    unsafe { Opaque::with(driver, |it| it.driver.turn()) }.unwrap_or(0)
}

/// Like `shardwheel_driver_turn`, for the timers that were due at `time_ns`. Read the clock, poll your sockets
/// and then call this, and no timeout fires before you have seen a reply that came in time.
///
/// The driver stays yours. Any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_driver_turn_until(
    driver: *mut shardwheel_driver,
    time_ns: u64,
) -> usize {
    let turn =
        |it: &HookedDriver| clock::not_after(time_ns).map_or(0, |time| it.driver.turn_until(time));
    // SAFETY: the caller's contract.
    unsafe { Opaque::with(driver, turn) }.unwrap_or(0)
}

/// A descriptor that is readable when a turn is needed, or a negative error. Wait for it beside your
/// sockets, level- or edge-triggered.
///
/// It belongs to the driver, so do not read or close it, and take it out of your loop before you free the
/// driver. Any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_driver_fd(driver: *mut shardwheel_driver) -> c_int {
    // SAFETY: the caller's contract.
    unsafe { Opaque::with(driver, |it| it.driver.as_raw_fd()) }
        .unwrap_or_else(|error| error as c_int)
}

/// When the next turn is needed, for a loop that does not wait for the descriptor. It is `SHARDWHEEL_NEVER`
/// if none is, and after an error. Ask again after each turn. Meanwhile `on_earlier_timer` tells you of any
/// timer that needs a turn sooner.
///
/// The driver stays yours. Call this on the thread that is about to sleep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_driver_next_wake(driver: *mut shardwheel_driver) -> u64 {
    // SAFETY: the caller's contract.
    let wake = unsafe { Opaque::with(driver, |it| it.driver.next_wake()) };
    wake.ok().flatten().map_or(SHARDWHEEL_NEVER, clock::nanoseconds)
}

/// Frees the driver, which may be NULL. It refuses new timers, runs the one-shots that are due, cancels the
/// other timers and releases their data. The handles of timers stay valid, and yours to free.
///
/// Any thread may call this, once, when no other thread uses the driver or its scheduler. If one of the
/// driver's callbacks calls it, the driver is freed when that turn ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_driver_free(driver: *mut shardwheel_driver) {
    // SAFETY: the caller's contract.
    unsafe { Opaque::free(driver) }
}
