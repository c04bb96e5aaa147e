use super::build_error::{BuildError, Cause};
use super::builder::{Builder, Pinning};
use super::engine::Engine;
use super::scheduler::Scheduler;
use std::sync::OnceLock;

static GLOBAL: OnceLock<Engine> = OnceLock::new();

/// The process's shared scheduler: started on first use, never stopped, with unpinned workers.
/// [`Builder::build_global`] starts it with other settings.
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
    GLOBAL.get_or_init(|| {
        let builder = Engine::builder().pinning(Pinning::Off).thread_name_prefix("sw-global");
        builder.build().unwrap_or_else(|error| panic!("shardwheel::global(): {error}"))
    })
}

impl Builder {
    /// Starts the engine behind [`global`] with these settings. Call it early in `main`.
    ///
    /// The settings mean what they do for [`build`](Self::build), and so do their defaults: the
    /// workers are pinned as [`pinning`](Self::pinning) says.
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
        if GLOBAL.get().is_some() {
            return Err(BuildError(Cause::GlobalStarted));
        }
        // If another thread was quicker after all, our engine is dropped.
        GLOBAL.set(self.build()?).map_err(|_| BuildError(Cause::GlobalStarted))
    }
}
