//! The handles of a scheduled task.

use super::join_error::JoinError;
use crate::blocking::{block_on, poll_or_idle};
use crate::clock::{Moment, saturating_add};
use crate::entry::{Joiner, Outcome, Reference};
use crate::{shard, state};
use std::fmt;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread;
use std::time::{Duration, Instant};

/// A scheduled task: cancel it, move it, or wait for its result with [`join`](Self::join) or `.await`.
///
/// It is one pointer, and may outlive the engine. Dropping it leaves the task scheduled; use
/// [`cancel_on_drop`](Self::cancel_on_drop) for the opposite.
///
/// ```
/// use std::time::Duration;
///
/// let engine = shardwheel::Engine::new()?;
/// let timer = engine.schedule(Duration::from_secs(3600), || 6 * 7)?;
/// assert!(timer.reset(Duration::from_millis(1)));
/// assert_eq!(timer.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the task stays scheduled: join it, keep this to cancel it, or call `detach`"]
#[repr(transparent)]
pub struct Timer<T>(pub(crate) Joiner<T>);

/// Cancels and resets a task, like its [`Timer`], but can be cloned and has no result. Two handles are
/// equal if they are for the same task.
///
/// ```
/// use std::time::Duration;
///
/// let engine = shardwheel::Engine::new()?;
/// let timer = engine.schedule(Duration::from_secs(3600), || ())?;
/// let handle = timer.handle();
/// std::thread::spawn(move || handle.cancel());
/// assert!(timer.join().unwrap_err().is_cancelled());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct TimerHandle(Reference);

/// The methods that both handles have.
macro_rules! controls {
    () => {
        /// Stops the task. True for the one call that does so.
        ///
        /// A one-shot then never runs, and its closure has been dropped. That works until the closure
        /// starts, even past the deadline. A repeating task starts no further run; one in progress
        /// goes on to its end. Takes no lock and does not wait.
        #[inline]
        pub fn cancel(&self) -> bool {
            shard::cancel(&self.0)
        }

        /// Cancels, and also makes [`interrupted`](crate::interrupted) true in a run in progress.
        ///
        /// Returns what [`cancel`](Self::cancel) would, so false for a one-shot that has started.
        pub fn interrupt(&self) -> bool {
            let cancellation = shard::cancel(&self.0);
            state::interrupt(&self.0);
            cancellation
        }

        /// Moves the deadline to `delay` from now, earlier or later. Takes no lock and does not wait.
        ///
        /// True means that the old deadline is void. False means that the task has been cancelled,
        /// has ended, or is a one-shot that has started. On a repeating task this moves the next
        /// run, also during a run.
        #[inline]
        pub fn reset(&self, delay: Duration) -> bool {
            shard::reset(&self.0, |clock| clock.after(delay))
        }

        /// Like [`reset`](Self::reset), to an instant.
        #[inline]
        pub fn reset_at(&self, deadline: impl Into<Instant>) -> bool {
            let deadline = deadline.into();
            shard::reset(&self.0, |clock| clock.at(deadline))
        }

        /// Whether the task has its outcome, so that `join` would not wait.
        #[inline]
        pub fn is_finished(&self) -> bool {
            self.0.is_finished()
        }

        /// The deadline of the next run, rounded up to a microsecond.
        ///
        /// `None` if there is none, or if it depends on a run that is still in progress.
        pub fn deadline(&self) -> Option<Instant> {
            self.0.next_deadline().map(Moment::instant)
        }

        fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            let mut fields = f.debug_struct(name);
            fields
                .field("deadline", &self.deadline())
                .field("finished", &self.is_finished())
                .finish()
        }
    };
}

impl TimerHandle {
    /// The task that is running on this thread, if one is.
    ///
    /// ```
    /// use shardwheel::TimerHandle;
    ///
    /// let timer = shardwheel::global().submit(TimerHandle::current)?;
    /// let handle = timer.handle();
    /// assert_eq!(timer.join()?, Some(handle));
    /// assert_eq!(TimerHandle::current(), None);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn current() -> Option<Self> {
        state::running_task().map(Self)
    }

    controls!();
}

impl PartialEq for TimerHandle {
    fn eq(&self, other: &Self) -> bool {
        self.0.address() == other.0.address()
    }
}

impl Eq for TimerHandle {}

impl<T> Timer<T> {
    controls!();

    /// A handle that other owners can cancel and reset the task with.
    pub fn handle(&self) -> TimerHandle {
        TimerHandle(self.0.share())
    }

    /// Ties the task to a guard, which cancels it when dropped.
    pub fn cancel_on_drop(self) -> CancelOnDrop<T> {
        CancelOnDrop(Some(self))
    }

    /// Blocks until the task has an outcome. In async code, `.await` the timer instead.
    ///
    /// A repeating task has one when it stops itself, or when it is cancelled and no run is in progress.
    ///
    /// # Errors
    /// If the task was cancelled or panicked.
    ///
    /// # Panics
    /// If `(&mut timer).await` has taken the result already. So does polling it again.
    pub fn join(self) -> Result<T, JoinError> {
        block_on(self)
    }

    /// Like [`join`](Self::join), for at most `timeout` of real time.
    ///
    /// # Errors
    /// Gives the timer back if the time ran out.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let engine = shardwheel::Engine::new()?;
    /// let timer = engine.schedule(Duration::from_secs(3600), || ())?;
    /// let timer = timer.join_timeout(Duration::from_millis(1)).unwrap_err();
    /// assert!(timer.cancel());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join_timeout(mut self, timeout: Duration) -> Result<Result<T, JoinError>, Self> {
        let deadline = saturating_add(Instant::now(), timeout);
        let idle = || match deadline.saturating_duration_since(Instant::now()) {
            Duration::ZERO => Break(()),
            left => {
                thread::park_timeout(left);
                Continue(())
            }
        };
        poll_or_idle(&mut self, idle).map_err(|()| self)
    }
}

impl Timer<()> {
    /// Lets the task run unattended.
    ///
    /// Only a task that returns `()` can be detached, so that an ignored `Result` or a future that
    /// nobody polls still gets its warning.
    #[inline]
    pub fn detach(self) {}
}

impl<T> Future for Timer<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll(context.waker()).map(|outcome| match outcome {
            Outcome::Returned(result) => Ok(result),
            Outcome::Panicked(panic) => Err(JoinError::new(Some(panic))),
            Outcome::Cancelled => Err(JoinError::new(None)),
        })
    }
}

impl<T> fmt::Debug for Timer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Timer", f)
    }
}

impl fmt::Debug for TimerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("TimerHandle", f)
    }
}

/// A [`Timer`] that cancels its task when dropped. It can be awaited too.
///
/// ```
/// use std::time::Duration;
///
/// let engine = shardwheel::Engine::new()?;
/// let idle = engine.schedule(Duration::from_secs(60), || println!("idle"))?.cancel_on_drop();
/// idle.reset(Duration::from_secs(60));
/// drop(idle);
/// assert_eq!(engine.stats().cancelled, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping this cancels the task at once"]
pub struct CancelOnDrop<T>(Option<Timer<T>>);

impl<T> CancelOnDrop<T> {
    /// Takes the timer back out, without cancelling it.
    #[expect(
        clippy::missing_panics_doc,
        reason = "only this takes the timer, and it consumes the guard"
    )]
    pub fn into_inner(mut self) -> Timer<T> {
        self.0.take().expect("only taken here")
    }
}

impl<T> Deref for CancelOnDrop<T> {
    type Target = Timer<T>;

    fn deref(&self) -> &Timer<T> {
        self.0.as_ref().expect("only taken by `into_inner`")
    }
}

impl<T> Future for CancelOnDrop<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(self.0.as_mut().expect("only taken by `into_inner`")).poll(context)
    }
}

impl<T> Drop for CancelOnDrop<T> {
    fn drop(&mut self) {
        self.0.as_ref().map(Timer::cancel);
    }
}

impl<T> fmt::Debug for CancelOnDrop<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("CancelOnDrop", f)
    }
}
