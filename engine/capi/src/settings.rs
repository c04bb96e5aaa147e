//! The settings of an engine or a driver.

use crate::error::shardwheel_error::OutOfRange;
use crate::error::{Result, non_null};
use crate::growable::Growable;
use crate::scheduler::shardwheel_callback;
use shardwheel::{Builder, Engine, Pinning};
use std::ffi::c_void;
use std::mem::offset_of;
use std::slice;
use std::time::Duration;

/// Whether each worker of a pool stays on one core.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum shardwheel_pinning {
    /// The system places the workers.
    Off = 0,
    /// There is one worker on each allowed core, if the two numbers are equal and no seccomp filter is on.
    Auto = 1,
    /// The workers take the `cores` of the settings in turn.
    Cores = 2,
}

/// A flag of the settings: `shardwheel_engine_shutdown` cancels the one-shots that are not due yet.
pub const SHARDWHEEL_CANCEL_DELAYED_AT_SHUTDOWN: u32 = 1;
/// A flag of the settings: repeating timers go on after `shardwheel_engine_shutdown`.
pub const SHARDWHEEL_CONTINUE_PERIODIC_AFTER_SHUTDOWN: u32 = 2;
/// A flag of the settings: a pool's threads never change their timer slack or their scheduler slice.
pub const SHARDWHEEL_NO_TUNING: u32 = 4;

/// A longer spin is surely a mistaken unit, and would take whole cores.
const MAX_SPIN_NS: u64 = 1_000_000_000;

/// The most cores that Linux can be built for.
const MAX_CORES: usize = 8_192;

/// The settings of an engine or a driver. Zero is the default of every field, so start from `= {0}`, or
/// from `{}` in C++.
///
/// Pass it with its `sizeof`. Later versions add fields at the end, and take the old size too.
#[repr(C)]
#[derive(Debug)]
pub struct shardwheel_settings {
    /// How long before each deadline a pool's workers wake, to spin for the rest. At most a second.
    pub spin_ns: u64,
    /// Deadlines are rounded up to multiples of this, at most a minute, so that they share wake-ups.
    pub resolution_ns: u64,
    /// A pool's permanent threads, up to 4,096. By default there is one for each core.
    pub workers: usize,
    /// The most threads of a pool, with those that stand in while callbacks block. The default is 512.
    /// With 1, also in a driver, timers start strictly in the order of their deadlines.
    pub max_threads: usize,
    /// The most timers that may be pending. By default there is no limit.
    pub capacity: usize,
    /// A `shardwheel_pinning`.
    pub pinning: u32,
    /// The flags above, joined with `|`.
    pub flags: u32,
    /// The cores for `SHARDWHEEL_PINNING_CORES`. They are copied.
    pub cores: *const usize,
    /// How many `cores` there are.
    pub core_count: usize,
    /// A driver calls this hook when a timer needs a turn before the time that `shardwheel_driver_next_wake`
    /// last told. It runs on the thread that sets the timer, and must neither block nor call this library.
    /// It may come just before your loop sleeps, so use a signal that is remembered, such as an eventfd.
    pub on_earlier_timer: shardwheel_callback,
    /// The argument of `on_earlier_timer`. It stays yours, and must last until the driver is freed.
    pub hook_data: *mut c_void,
}

// SAFETY: the fields are integers and nullable pointers, in an order that needs no padding.
unsafe impl Growable for shardwheel_settings {
    const NAME: &str = "settings";
    const FIRST_SIZE: usize = offset_of!(Self, hook_data) + size_of::<*mut c_void>();
}

impl shardwheel_settings {
    /// All but the hook.
    ///
    /// # Safety
    /// `cores` is null, or has `core_count` elements.
    pub(crate) unsafe fn builder(&self) -> Result<Builder> {
        let known = SHARDWHEEL_CANCEL_DELAYED_AT_SHUTDOWN
            | SHARDWHEEL_CONTINUE_PERIODIC_AFTER_SHUTDOWN
            | SHARDWHEEL_NO_TUNING;
        if self.flags & !known != 0 {
            return Err(OutOfRange
                .because(format_args!("the flags {:#x} are unknown", self.flags & !known)));
        }
        if self.spin_ns > MAX_SPIN_NS {
            let cause = format!("spin_ns must be at most {MAX_SPIN_NS}, not {}", self.spin_ns);
            return Err(OutOfRange.because(cause));
        }
        let has = |flag| self.flags & flag != 0;
        let mut builder = Engine::builder()
            .spin(Duration::from_nanos(self.spin_ns))
            // SAFETY: the caller's contract.
            .pinning(unsafe { self.pinning()? })
            .run_delayed_after_shutdown(!has(SHARDWHEEL_CANCEL_DELAYED_AT_SHUTDOWN))
            .continue_periodic_after_shutdown(has(SHARDWHEEL_CONTINUE_PERIODIC_AFTER_SHUTDOWN));
        if has(SHARDWHEEL_NO_TUNING) {
            builder = builder.tune_wakeups(false);
        }
        if self.resolution_ns != 0 {
            builder = builder.resolution(Duration::from_nanos(self.resolution_ns));
        }
        if self.workers != 0 {
            builder = builder.workers(self.workers);
        }
        if self.max_threads != 0 {
            builder = builder.max_threads(self.max_threads);
        }
        if self.capacity != 0 {
            builder = builder.capacity(self.capacity);
        }
        Ok(builder)
    }

    /// # Safety
    /// As for [`builder`](Self::builder).
    unsafe fn pinning(&self) -> Result<Pinning> {
        use shardwheel_pinning::{Auto, Cores, Off};
        let Self { pinning, core_count, .. } = *self;
        match ([Off, Auto, Cores].get(pinning as usize), core_count) {
            (Some(Off), 0) => Ok(Pinning::Off),
            (Some(Auto), 0) => Ok(Pinning::Auto),
            (Some(Cores), 1..=MAX_CORES) => {
                let cores = non_null(self.cores, "cores")?.as_ptr();
                // SAFETY: the caller's contract.
                Ok(Pinning::Cores(unsafe { slice::from_raw_parts(cores, core_count) }.to_vec()))
            }
            (Some(Cores), _) => {
                Err(format!("core_count must be from 1 to {MAX_CORES}, not {core_count}"))
            }
            (Some(_), _) => Err("cores need the pinning SHARDWHEEL_PINNING_CORES".into()),
            (None, _) => Err(format!("{pinning} is no shardwheel_pinning")),
        }
        .map_err(|cause| OutOfRange.because(cause))
    }
}
