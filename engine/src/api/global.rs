use super::build_error::{BuildError, Cause};
use super::builder::Builder;
use super::engine::Engine;
use super::scheduler::Scheduler;
use crate::os::{self, PerProcess};
use crate::pool::on_process_cores;
use crate::state::Mode;
#[cfg(feature = "tokio")]
use crate::{clock::Moment, driver::tokio::runtimes, shard::ShardsHandle, state::Precision};
use std::mem;

static GLOBAL: PerProcess<Scheduler> = PerProcess::new();

/// The process's shared scheduler, which is never stopped.
///
/// It starts its pool with its first task, and one thread for futures with the first future that has to
/// wait. A tokio runtime that has called `shardwheel::tokio::drive` needs no such thread.
///
/// These threads may run on all of the process's cores, whichever thread starts them. Only under a
/// seccomp filter do they get the cores of that thread. [`Builder::build_global`] gives the engine
/// other settings. A child of `fork` gets one of its own.
///
/// ```
/// shardwheel::global().submit(|| println!("hello"))?.join()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// If the system has no thread to give, the first task is refused with
/// [`NoThreads`](crate::ScheduleErrorKind::NoThreads), and polling the first future panics. The next
/// call tries again.
#[inline]
pub fn global() -> &'static Scheduler {
    GLOBAL.here().get().unwrap_or_else(prepare_global)
}

#[cold]
fn prepare_global() -> &'static Scheduler {
    // First, or a child that is forked meanwhile would wait for this to end.
    os::count_forks();
    GLOBAL.here().get_or_init(|| {
        let builder = Engine::builder().thread_name_prefix("sw-global");
        let prepared = on_process_cores(|| builder.prepare(Mode::Global));
        prepared.expect("the default settings are in range").0
    })
}

/// The shards in which the caller's runtime keeps the global engine's futures, and the latest deadline
/// that it has passed for `precision`.
#[cfg(feature = "tokio")]
#[inline]
pub(crate) fn runtime_shards(precision: Precision) -> Option<(ShardsHandle, Moment)> {
    runtimes::current(precision, || {
        let engine = &global().shared;
        (engine, super::global_threads::driver_thread(engine))
    })
}

impl Builder {
    /// Gives the engine behind [`global`] these settings, and starts its pool. Call it early in `main`.
    ///
    /// ```standalone_crate
    /// use shardwheel::Engine;
    ///
    /// Engine::builder().workers(1).on_panic(|panic| eprintln!("{panic}")).build_global()?;
    /// assert_eq!(shardwheel::global().stats().threads, 1);
    /// assert!(Engine::builder().build_global().is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the global engine has already started, by this call or by its first use. Also for the
    /// reasons of [`build`](Self::build), and then it can still be started later.
    pub fn build_global(self) -> Result<(), BuildError> {
        let global = GLOBAL.here();
        if global.get().is_some() {
            return Err(BuildError(Cause::GlobalStarted));
        }
        let engine = on_process_cores(|| self.start(Mode::Global))?;
        // If another thread was quicker after all, our engine is dropped.
        global.set(engine.scheduler()).map_err(|_| BuildError(Cause::GlobalStarted))?;
        mem::forget(engine);
        Ok(())
    }
}
