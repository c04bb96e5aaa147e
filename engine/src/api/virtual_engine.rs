use super::scheduler::Scheduler;
use super::unstarted::Unstarted;
use crate::blocking::{block_on_with, unparker};
use crate::driver::simulation;
use crate::state;
use std::ops::Deref;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

/// An engine for tests: no threads, and a clock that only moves when told to.
///
/// It runs the same shard and wheel behind the same [`Scheduler`], to which it derefs. Tasks run on
/// the thread that calls [`advance`](Self::advance) or [`block_on`](Self::block_on), in deadline
/// order, ties in the order of scheduling. Deadlines are rounded up to a microsecond. Dropping it works as for an
/// [`Engine`](crate::Engine).
///
/// ```
/// use std::time::{Duration, SystemTime};
///
/// let engine = shardwheel::Engine::builder().build_virtual(SystemTime::UNIX_EPOCH)?;
/// let (day, start) = (Duration::from_secs(86_400), engine.now());
/// let scheduler = engine.scheduler();
/// let timer = engine.schedule(2 * day, move || scheduler.now())?;
///
/// engine.advance(day);
/// assert!(!timer.is_finished());
/// engine.advance(7 * day);
/// assert_eq!(timer.join()?, start + 2 * day);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping the engine cancels its timers"]
pub struct VirtualEngine {
    pub(super) scheduler: Scheduler,
}

impl VirtualEngine {
    /// A scheduler to hand to the code under test.
    pub fn scheduler(&self) -> Scheduler {
        self.scheduler.clone()
    }

    /// Lets `duration` pass, stepping [`now`](Scheduler::now) through each deadline on the way.
    ///
    /// Runs the tasks and wakes the futures that fall due, those scheduled meanwhile too. Empty time
    /// costs nothing. A task can take virtual time with [`wait_interrupted`](crate::wait_interrupted),
    /// which may carry the clock past the end. So may the rounding of a deadline, by under a microsecond.
    ///
    /// It polls no future, so async code that waits more than once needs [`block_on`](Self::block_on).
    pub fn advance(&self, duration: Duration) {
        simulation::advance(&self.scheduler.shared, duration, || false);
    }

    /// Runs `future` to its end, with this engine [entered](Scheduler::enter).
    ///
    /// Whenever the future is idle, the clock jumps to the next deadline and everything that is due
    /// then happens, tasks included. If the future was woken by that, it is polled before the clock
    /// moves again. With no deadline ahead, this blocks until another thread wakes the future or
    /// sets a timer.
    ///
    /// The clock does not wait for other threads or for sockets: a timeout around them fires at once.
    ///
    /// ```
    /// use shardwheel::time::{self, Duration};
    /// use std::time::SystemTime;
    ///
    /// let engine = shardwheel::Engine::builder().build_virtual(SystemTime::UNIX_EPOCH)?;
    /// let (start, second) = (engine.now(), Duration::from_secs(1));
    /// let reply = engine.block_on(async { time::timeout(5 * second, time::sleep(30 * second)).await });
    /// assert!(reply.is_err());
    /// assert_eq!(engine.now(), start + 5 * second);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        let (shared, _entered) = (&self.scheduler.shared, self.enter());
        let on_new_timer = unparker();
        block_on_with(future.into_future(), || match simulation::next_wake(shared, &on_new_timer) {
            Some(next) => simulation::advance_to(shared, next, || false),
            None => thread::park(),
        })
    }

    /// Jumps to the next deadline, runs what is due then, and returns that instant. `None`, with the
    /// clock unmoved, if nothing will ever be due.
    ///
    /// ```
    /// use std::time::{Duration, SystemTime};
    ///
    /// let engine = shardwheel::Engine::builder().build_virtual(SystemTime::UNIX_EPOCH)?;
    /// let deadline = engine.now() + Duration::from_secs(90);
    /// engine.schedule_at(deadline, || ())?.detach();
    /// assert_eq!(engine.advance_to_next(), Some(deadline));
    /// assert_eq!(engine.advance_to_next(), None);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn advance_to_next(&self) -> Option<Instant> {
        simulation::advance_to_next(&self.scheduler.shared)
    }

    /// Steps the wall clock, as an administrator or a suspend would, and leaves the monotonic clock
    /// alone. What has become due runs in the next [`advance`](Self::advance).
    pub fn set_wall_clock(&self, time: SystemTime) {
        simulation::set_wall_clock(&self.scheduler.shared, time);
    }

    /// As [`Engine::shutdown`](crate::Engine::shutdown). What is kept runs as time advances.
    pub fn shutdown(&self) {
        state::shutdown(&self.scheduler.shared);
    }

    /// As [`Engine::shutdown_now`](crate::Engine::shutdown_now).
    #[must_use = "the one-shots that are handed back are lost unless you run them"]
    pub fn shutdown_now(&self) -> Vec<Unstarted> {
        state::shutdown_now(&self.scheduler.shared).into_iter().map(Unstarted).collect()
    }

    /// Whether the engine has been shut down and has no task left.
    pub fn is_terminated(&self) -> bool {
        self.scheduler.shared.is_spent()
    }
}

impl Deref for VirtualEngine {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl Drop for VirtualEngine {
    fn drop(&mut self) {
        simulation::finish(&self.scheduler.shared);
    }
}
