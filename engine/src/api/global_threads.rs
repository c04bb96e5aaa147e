//! The threads of the global engine, which start when they are first needed.

use crate::driver::DriverThread;
use crate::os::PerProcess;
use crate::pool::{Placement, PoolHandle, on_process_cores};
use crate::state::Shared;
use crate::sync::lock;
use std::mem;
use std::sync::Mutex;

/// Starts the pool of the global `engine`, unless it has one. False if the system refuses.
#[cold]
pub(super) fn start_pool(engine: &Shared) -> bool {
    static STARTING: PerProcess<Mutex<()>> = PerProcess::new();
    // The parent's engine refuses the task by itself.
    engine.is_inherited() || {
        let _starting = lock(STARTING.here().get_or_init(Mutex::default));
        let start = || PoolHandle::start(engine, Placement::default());
        engine.executor.get().is_some() || on_process_cores(start).map(mem::forget).is_ok()
    }
}

/// The thread for the futures of this process's global `engine`, which starts now if it has not yet.
#[inline]
pub(super) fn driver_thread(engine: &Shared) -> &'static DriverThread {
    static THREAD: PerProcess<DriverThread> = PerProcess::new();
    THREAD.here().get_or_init(|| {
        on_process_cores(|| DriverThread::start(engine)).unwrap_or_else(|error| {
            panic!("shardwheel could not start its thread for futures: {error}")
        })
    })
}
