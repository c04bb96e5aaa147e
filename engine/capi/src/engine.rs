//! An engine with a pool of threads.

use crate::error::shardwheel_error::{self, OutOfRange};
use crate::error::{Result, status};
use crate::growable::Growable;
use crate::owner::{Memory, Opaque};
use crate::scheduler::shardwheel_scheduler;
use crate::settings::shardwheel_settings;
use shardwheel::{Builder, Engine, Scheduler};
use std::cell::Cell;
use std::ffi::c_int;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// An engine whose timers run on a pool of its own threads. A callback may block there.
#[derive(Debug)]
pub struct shardwheel_engine(());

impl Opaque for shardwheel_engine {
    type Value = PooledEngine;
    const NAME: &str = "engine";

    fn dispose(value: PooledEngine, memory: Memory) {
        value.memory.get_or_init(|| memory);
    }
}

/// A callback that frees its own engine cannot always wait for the other callbacks, which may still use
/// the pointers that C has. So each of the engine's threads keeps the memory behind those pointers alive.
pub(crate) struct PooledEngine {
    /// First, so that it is dropped first.
    engine: Engine,
    memory: Arc<OnceLock<Memory>>,
}

thread_local! {
    static MEMORY: Cell<Option<Arc<OnceLock<Memory>>>> = const { Cell::new(None) };
}

impl PooledEngine {
    fn build(builder: Builder) -> Result<Self> {
        let memory = Arc::default();
        // Weak, because the memory holds the engine's hooks. The thread that starts another outlives it.
        let weak = Arc::downgrade(&memory);
        let engine = builder.on_thread_start(move || MEMORY.set(weak.upgrade())).build();
        Ok(Self { engine: engine.map_err(shardwheel_error::of_build)?, memory })
    }
}

impl Deref for PooledEngine {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.engine
    }
}

/// Starts an engine with the default settings. Its threads inherit the caller's signal mask.
///
/// `*out` gets an engine that you own and must free, or NULL after an error. Any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_engine_new(out: *mut *mut shardwheel_engine) -> c_int {
    let build = || PooledEngine::build(Engine::builder());
    // SAFETY: the caller's contract.
    status(|| unsafe { shardwheel_engine::create(out, build) })
}

/// Like `shardwheel_engine_new`, with `settings` of `size` bytes.
///
/// The settings stay yours, and you own `*out`. Any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_engine_new_with(
    settings: *const shardwheel_settings,
    size: usize,
    out: *mut *mut shardwheel_engine,
) -> c_int {
    let build = || {
        // SAFETY: the caller's contract.
        let settings = unsafe { shardwheel_settings::read(settings, size)? };
        if settings.on_earlier_timer.is_some() {
            return Err(OutOfRange.because("only a driver calls on_earlier_timer"));
        }
        // SAFETY: the caller's contract.
        PooledEngine::build(unsafe { settings.builder()? })
    };
    // SAFETY: the caller's contract.
    status(|| unsafe { shardwheel_engine::create(out, build) })
}

/// The engine's scheduler, which is valid for as long as the engine is. Any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_engine_scheduler(
    engine: *const shardwheel_engine,
) -> *const shardwheel_scheduler {
    // SAFETY: the caller's contract.
    unsafe { Opaque::scheduler(engine) }
}

/// Refuses new timers from now on, and does not wait. Unless the flags of the settings say otherwise,
/// one-shots still run at their deadlines, and repeating timers are cancelled.
///
/// The engine stays yours to free. Any thread may call this, any number of times.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_engine_shutdown(engine: *mut shardwheel_engine) -> c_int {
    // SAFETY: the caller's contract.
    status(|| unsafe { Opaque::with(engine, |it| it.engine.shutdown()) })
}

/// Refuses new timers from now on, cancels all that have not started, and releases their data. Runs in
/// progress see `shardwheel_interrupted`, and this call does not wait for them.
///
/// The engine stays yours to free. Any thread may call this, any number of times.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_engine_shutdown_now(engine: *mut shardwheel_engine) -> c_int {
    // SAFETY: the caller's contract.
    status(|| unsafe { Opaque::with(engine, |it| drop(it.engine.shutdown_now())) })
}

/// Waits until the engine has been shut down, has no timer left, and its threads have ended. Returns false
/// if `timeout_ns` passes first.
///
/// The engine stays yours to free. Any thread may call this, but a callback of this engine waits in vain.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_engine_await_termination(
    engine: *mut shardwheel_engine,
    timeout_ns: u64,
) -> bool {
    let timeout = Duration::from_nanos(timeout_ns);
    // SAFETY: the caller's contract.
    unsafe { Opaque::with(engine, |it| it.engine.await_termination(timeout)) }.unwrap_or(false)
}

/// Frees the engine, which may be NULL. It refuses new timers, runs the one-shots that are due, cancels the
/// other timers, releases their data and waits for its threads. The handles of timers stay valid, and yours
/// to free.
///
/// Any thread may call this, once, when only the engine's own threads may still use it or its scheduler. Their
/// callbacks may do so until they end, and get `SHARDWHEEL_ERROR_SHUT_DOWN`. One of them may also make this
/// call, which then does not always wait for the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_engine_free(engine: *mut shardwheel_engine) {
    // SAFETY: the caller's contract.
    unsafe { Opaque::free(engine) }
}
