//! Which scheduler the code gets that names none.

use super::global::global;
use super::scheduler::Scheduler;
use crate::clock::Simulated;
#[cfg(feature = "tokio")]
use crate::driver::tokio::paused;
use crate::state::{self, Shared};
use std::cell::{OnceCell, RefCell};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::time::Instant;

thread_local! {
    /// One place for each guard, innermost last. A guard that is dropped out of turn leaves a gap,
    /// and the last place is never one. The last guard frees the list, which has no destructor so
    /// that the destructors of other thread-locals can use it.
    static ENTERED: ManuallyDrop<RefCell<Vec<Option<Scheduler>>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
    /// On an engine's thread, that engine, so that its tasks borrow it and need not count it.
    static OWN_ENGINE: OnceCell<Scheduler> = const { OnceCell::new() };
}

impl Scheduler {
    /// The scheduler that was [entered](Self::enter) on this thread, else that of the task that is
    /// running on it, else the one on the paused clock of a test's tokio runtime, else [`global`].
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
    pub fn current() -> Self {
        let on_paused_clock = || {
            #[cfg(feature = "tokio")]
            return paused::engine().map(Self::new);
            #[cfg(not(feature = "tokio"))]
            None
        };
        with_chosen(Self::clone).or_else(on_paused_clock).unwrap_or_else(|| global().clone())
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
        let place = ENTERED.with(|entered| {
            let mut entered = entered.borrow_mut();
            entered.push(Some(self.clone()));
            entered.len() - 1
        });
        EnterGuard { place, not_send: PhantomData }
    }
}

/// Keeps a scheduler current on one thread. Made by [`Scheduler::enter`].
///
/// It is not `Send`. Held across an `.await`, it also applies to the other futures that the thread
/// polls meanwhile.
#[derive(Debug)]
#[must_use = "the scheduler is current only until the guard is dropped"]
pub struct EnterGuard {
    place: usize,
    not_send: PhantomData<*const ()>,
}

impl Drop for EnterGuard {
    fn drop(&mut self) {
        // Dropped after the borrow has ended: the last scheduler takes the engine's hooks with it.
        let _left = ENTERED.with(|entered| {
            let mut entered = entered.borrow_mut();
            let left = entered[self.place].take();
            let in_use = entered.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
            entered.truncate(in_use);
            entered.shrink_to(2 * in_use);
            left
        });
    }
}

/// Lends the current scheduler to `borrower`, which must run no user code. It does not ask whether the
/// clock of the caller's runtime has been paused, so a future must ask that when it is polled.
#[inline(always)]
pub(crate) fn with_current_as_known<R>(borrower: impl Fn(&Scheduler) -> R) -> R {
    #[cold]
    fn perhaps_chosen<R>(borrower: impl Fn(&Scheduler) -> R) -> R {
        let chosen = with_chosen(&borrower);
        #[cfg(feature = "tokio")]
        let chosen = chosen.or_else(|| Some(borrower(&Scheduler::new(paused::known_engine()?))));
        chosen.unwrap_or_else(|| borrower(global()))
    }
    // The usual case stands apart, so that a future is made in its final place and not copied there.
    let is_chosen = ENTERED.with(|entered| !entered.borrow().is_empty())
        || state::with_task_engine(|_| ()).is_some();
    if is_chosen || Simulated::exists() { perhaps_chosen(borrower) } else { borrower(global()) }
}

/// The present on the current scheduler. It never starts or builds one.
#[inline]
pub(crate) fn now() -> Instant {
    #[cold]
    fn perhaps_simulated() -> Instant {
        with_chosen(Scheduler::now).unwrap_or_else(now_in_runtime)
    }
    let is_real = !Simulated::exists() && !cfg!(feature = "test-util");
    if is_real { Instant::now() } else { perhaps_simulated() }
}

/// The present on the clock of the caller's tokio runtime, if that is followed, and else the real one.
#[inline]
pub(crate) fn now_in_runtime() -> Instant {
    #[cfg(feature = "tokio")]
    return paused::now();
    #[cfg(not(feature = "tokio"))]
    Instant::now()
}

/// Lends the scheduler that was entered, or else that of the running task.
#[inline]
fn with_chosen<R>(borrower: impl Fn(&Scheduler) -> R) -> Option<R> {
    let entered = ENTERED.with(|entered| {
        entered.borrow().iter().flatten().rfind(|entered| applies_here(entered)).map(&borrower)
    });
    entered.or_else(|| state::with_task_engine(|shared| with_scheduler_of(shared, &borrower)))
}

#[inline]
#[cfg_attr(not(feature = "tokio"), expect(unused_variables))]
fn applies_here(entered: &Scheduler) -> bool {
    #[cfg(feature = "tokio")]
    return !paused::follows_another_runtime(&entered.shared);
    #[cfg(not(feature = "tokio"))]
    true
}

fn with_scheduler_of<R>(shared: &Shared, borrower: impl Fn(&Scheduler) -> R) -> R {
    let scheduler = || Scheduler::new(shared.share());
    // A virtual engine runs on the caller's thread, which must not keep it.
    let own = || OWN_ENGINE.try_with(|own| borrower(own.get_or_init(scheduler))).ok();
    shared.owns_this_thread().then(own).flatten().unwrap_or_else(|| borrower(&scheduler()))
}
