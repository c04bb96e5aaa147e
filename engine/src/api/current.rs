//! Which scheduler the code gets that names none.

use super::global::global;
use super::scheduler::Scheduler;
use crate::pool::{self, Shared};
use std::cell::{OnceCell, RefCell};
use std::marker::PhantomData;
use std::sync::OnceLock;

thread_local! {
    /// One place for each guard, innermost last. A guard that is dropped out of turn leaves a gap,
    /// and the last place is never one.
    static ENTERED: RefCell<Vec<Option<Scheduler>>> = const { RefCell::new(Vec::new()) };
    /// On an engine's thread, that engine, so that its tasks borrow it and need not count it.
    static OWN_ENGINE: OnceCell<Scheduler> = const { OnceCell::new() };
}

/// Finds the scheduler that follows the clock of the caller's async runtime. Only tests set it.
static RUNTIME_LOOKUP: OnceLock<fn() -> Option<Scheduler>> = OnceLock::new();

#[cfg(feature = "tokio")]
pub(crate) fn set_runtime_lookup(lookup: fn() -> Option<Scheduler>) {
    RUNTIME_LOOKUP.get_or_init(|| lookup);
}

impl Scheduler {
    /// The scheduler that was [entered](Self::enter) on this thread, else that of the task that is
    /// running on it, else [`global`].
    ///
    /// The functions of [`time`](crate::time) use it, and so can a library that would rather not ask
    /// its callers for a scheduler.
    ///
    /// ```
    /// use shardwheel::{Engine, Scheduler};
    ///
    /// let engine = Engine::new()?;
    /// let inner = engine.submit(|| Scheduler::current().submit(|| 7).unwrap())?.join()?;
    /// assert_eq!((inner.join()?, engine.stats().completed), (7, 2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    /// If it has to start [`global`], and that panics.
    pub fn current() -> Self {
        with_current(Self::clone)
    }

    /// Makes this the [current](Self::current) scheduler of the calling thread, until the guard is
    /// dropped. Guards nest, and may be dropped in any order: the newest that is left counts.
    ///
    /// ```
    /// use std::time::{Duration, SystemTime};
    ///
    /// let engine = shardwheel::Engine::builder().build_virtual(SystemTime::UNIX_EPOCH)?;
    /// let _entered = engine.enter();
    /// let nap = shardwheel::time::sleep(Duration::from_secs(60));
    /// engine.advance(Duration::from_secs(60));
    /// assert!(nap.is_elapsed());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn enter(&self) -> EnterGuard {
        // While the thread's locals are being destroyed there may be nothing left to enter.
        let place = ENTERED.try_with(|entered| {
            let mut entered = entered.borrow_mut();
            entered.push(Some(self.clone()));
            entered.len() - 1
        });
        EnterGuard { place: place.ok(), not_send: PhantomData }
    }
}

/// Keeps a scheduler current on one thread. Made by [`Scheduler::enter`].
///
/// It is not `Send`. Held across an `.await`, it also applies to the other futures that the thread
/// polls meanwhile.
#[derive(Debug)]
#[must_use = "the scheduler is current only until the guard is dropped"]
pub struct EnterGuard {
    place: Option<usize>,
    not_send: PhantomData<*const ()>,
}

impl Drop for EnterGuard {
    fn drop(&mut self) {
        let Some(place) = self.place else { return };
        // Dropped after the borrow has ended: the last scheduler takes the engine's hooks with it.
        let _left = ENTERED.try_with(|entered| {
            let mut entered = entered.borrow_mut();
            let left = entered[place].take();
            let in_use = entered.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
            entered.truncate(in_use);
            left
        });
    }
}

/// Lends the current scheduler to `borrower`, which must run no user code.
#[inline]
pub(crate) fn with_current<R>(borrower: impl Fn(&Scheduler) -> R) -> R {
    let entered = ENTERED.try_with(|entered| entered.borrow().last()?.as_ref().map(&borrower));
    (entered.ok().flatten())
        .or_else(|| pool::with_task_engine(|shared| with_scheduler_of(shared, &borrower)))
        .or_else(|| RUNTIME_LOOKUP.get()?().as_ref().map(&borrower))
        .unwrap_or_else(|| borrower(global()))
}

fn with_scheduler_of<R>(shared: &Shared, borrower: impl Fn(&Scheduler) -> R) -> R {
    let scheduler = || Scheduler::new(shared.share());
    // A virtual engine runs on the caller's thread, which must not keep it.
    let own = || OWN_ENGINE.try_with(|own| borrower(own.get_or_init(scheduler))).ok();
    shared.owns_this_thread().then(own).flatten().unwrap_or_else(|| borrower(&scheduler()))
}
