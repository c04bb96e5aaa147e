use super::build_error::{BuildError, Cause};
use super::builder::Builder;
use super::engine::Engine;
use super::scheduler::Scheduler;
use crate::os;
use crate::pool::on_process_cores;
use std::error::Error;
use std::sync::OnceLock;

/// The global engine of one process, and the place for that of its child. A child of `fork` inherits
/// its parent's engine without the threads, and so needs another.
struct Slot {
    engine: OnceLock<Engine>,
    child: OnceLock<Box<Slot>>,
}

impl Slot {
    const fn new() -> Self {
        Self { engine: OnceLock::new(), child: OnceLock::new() }
    }
}

#[inline]
fn engine_of_this_process() -> &'static OnceLock<Engine> {
    static FIRST: Slot = Slot::new();
    &(0..os::forks())
        .fold(&FIRST, |slot, _| slot.child.get_or_init(|| Box::new(Slot::new())))
        .engine
}

/// The process's shared scheduler: started on first use, and never stopped.
///
/// Its workers may run on all of the process's cores, whichever thread is the first to use it. Only
/// under a seccomp filter do they get the cores of that thread.
/// [`Builder::build_global`] starts it with other settings. A child of `fork` gets one of its own.
///
/// ```
/// shardwheel::global().submit(|| println!("hello"))?.join()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
/// If the system cannot start its threads. The next call tries again.
#[inline]
pub fn global() -> &'static Scheduler {
    engine_of_this_process().get().unwrap_or_else(start_global)
}

#[cold]
fn start_global() -> &'static Engine {
    // First, or a child that is forked during the start would wait for that to end.
    os::count_forks();
    engine_of_this_process().get_or_init(|| {
        let built = on_process_cores(|| Engine::builder().thread_name_prefix("sw-global").build());
        built.unwrap_or_else(|error| panic!("shardwheel::global(): {error}: {:?}", error.source()))
    })
}

impl Builder {
    /// Starts the engine behind [`global`] with these settings. Call it early in `main`.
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
        let global = engine_of_this_process();
        if global.get().is_some() {
            return Err(BuildError(Cause::GlobalStarted));
        }
        // If another thread was quicker after all, our engine is dropped.
        global.set(on_process_cores(|| self.build())?).map_err(|_| BuildError(Cause::GlobalStarted))
    }
}
