use super::scheduler::Scheduler;
use super::unstarted::Unstarted;
use crate::pool::PoolHandle;
use crate::state;
use std::fmt;
use std::ops::Deref;
use std::time::Duration;

/// A running timer engine: the threads, and the right to stop them. It derefs to its [`Scheduler`].
///
/// # Dropping it
///
/// New tasks are refused, the one-shots that are already due still run, and the rest are cancelled.
/// [`interrupted`](crate::interrupted) turns true, and the drop waits for the threads to end, though
/// never for the calling one. Handles stay valid, and sleeps carry on on [`global`](crate::global).
///
/// In a child of `fork`, an inherited engine counts as terminated: it refuses tasks and drops at once.
///
/// A task may drop its own engine. It then waits for the other tasks, so those must not wait for it.
///
/// ```
/// use std::time::Duration;
///
/// let engine = shardwheel::Engine::new()?;
/// let due = engine.submit(|| "ran")?;
/// let far = engine.schedule(Duration::from_secs(3600), || "ran")?;
/// drop(engine);
/// assert_eq!(due.join()?, "ran");
/// assert!(far.join().unwrap_err().is_cancelled());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping the engine cancels its timers"]
pub struct Engine {
    pub(super) scheduler: Scheduler,
    pub(super) pool: PoolHandle,
}

impl Engine {
    /// A scheduler to hand to other threads.
    pub fn scheduler(&self) -> Scheduler {
        self.scheduler.clone()
    }

    /// Refuses new tasks and lets the engine run dry. Does not wait for that.
    ///
    /// By default, as in Java, delayed one-shots still run and repeating tasks start no further run.
    /// One-shots that are already due always run, and timers set to "never" are always cancelled. See
    /// [`run_delayed_after_shutdown`](crate::Builder::run_delayed_after_shutdown) and
    /// [`continue_periodic_after_shutdown`](crate::Builder::continue_periodic_after_shutdown).
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let engine = shardwheel::Engine::new()?;
    /// let last = engine.schedule(Duration::from_millis(5), || "still ran")?;
    /// engine.shutdown();
    /// assert!(engine.submit(|| ()).is_err());
    /// assert!(engine.await_termination(Duration::from_secs(60)));
    /// assert_eq!(last.join()?, "still ran");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shutdown(&self) {
        state::shutdown(&self.scheduler.shared);
    }

    /// Refuses new tasks, interrupts the running ones, cancels the repeating ones, and hands back the
    /// one-shots that have not started, earliest first. Does not wait for the running ones.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let engine = shardwheel::Engine::new()?;
    /// engine.schedule(Duration::from_secs(3600), || println!("flush"))?.detach();
    /// for task in engine.shutdown_now() {
    ///     task.run();
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use = "the one-shots that are handed back are lost unless you run them"]
    pub fn shutdown_now(&self) -> Vec<Unstarted> {
        state::shutdown_now(&self.scheduler.shared).into_iter().map(Unstarted).collect()
    }

    /// Drops the engine, but waits at most `timeout` for its threads. False if some have not
    /// ended by then; they do so by themselves afterwards.
    pub fn shutdown_timeout(mut self, timeout: Duration) -> bool {
        self.pool.stop(timeout)
    }

    /// Blocks until the engine [is terminated](Self::is_terminated). False if `timeout` passed first.
    pub fn await_termination(&self, timeout: Duration) -> bool {
        self.pool.await_termination(timeout)
    }

    /// Whether the engine has been shut down, has no task left, and its workers have ended.
    pub fn is_terminated(&self) -> bool {
        self.await_termination(Duration::ZERO)
    }
}

impl Deref for Engine {
    type Target = Scheduler;

    #[inline]
    fn deref(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Engine").field(&self.scheduler).finish()
    }
}
