//! Timers inside a tokio runtime, and tests on its paused clock.

use crate::api::{EnterGuard, Scheduler};
use crate::driver::simulation;
use crate::driver::tokio::paused::Follower;
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fmt, io};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

/// Has the caller's runtime wait for its futures through a timerfd, so that no other thread has to wake.
///
/// That covers the futures of [`global`](crate::global) that this runtime polls: those of
/// [`time`](crate::time), and those of the hyper, tower and quinn adapters. They are more punctual
/// that way, cost less CPU time, and need no time driver. Closures still run on the global pool, so
/// they never block the runtime.
///
/// A second call does nothing. Neither does a call on a paused clock, or outside Linux, which has no
/// timerfd. When the runtime shuts down, the futures that outlive it carry on elsewhere.
///
/// ```
/// use shardwheel::time::{self, Duration};
///
/// #[tokio::main]
/// async fn main() -> std::io::Result<()> {
///     shardwheel::tokio::drive()?;
///     time::sleep(Duration::from_micros(250)).await;
///     Ok(())
/// }
/// ```
///
/// # Errors
/// Outside a tokio runtime, or if the system has no descriptor to give. Futures still work then.
///
/// # Panics
/// On Linux, if the runtime was built without `enable_io`.
#[track_caller]
pub fn drive() -> io::Result<()> {
    let outside =
        |_| io::Error::other("shardwheel::tokio::drive must be called inside a tokio runtime");
    let _runtime = Handle::try_current().map_err(outside)?;
    #[cfg(target_os = "linux")]
    crate::driver::tokio::runtimes::drive(&_runtime, &crate::global().shared)?;
    Ok(())
}

/// Makes the [current](Scheduler::current) scheduler one that keeps the time of this tokio runtime,
/// until the guard is dropped. Its wall clock starts at `wall_start`.
///
/// With the `test-util` feature a paused runtime gets such a scheduler by itself, so call this only
/// to set the wall clock.
///
/// While tokio's clock is paused, it then jumps to the next deadline of either kind whenever the
/// runtime is idle, and `tokio::time::advance` moves both. The scheduler is current on the calling
/// thread, except inside other runtimes, and wherever this runtime is, so in spawned tasks and in
/// `spawn_blocking` too.
///
/// Its tasks run on the runtime's thread. They must not block
/// on anything that the runtime has to do. Timers fire on tokio's steps of a millisecond.
///
/// ```
/// use shardwheel::{Scheduler, time};
/// use std::time::{Duration, SystemTime};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// // In a #[tokio::test(start_paused = true)]:
/// let clock = shardwheel::tokio::follow_clock(SystemTime::UNIX_EPOCH);
/// let hour = Duration::from_secs(3600);
/// Scheduler::current().schedule_at_fixed_rate(hour, hour, |_| println!("chime"))?.detach();
///
/// assert!(tokio::time::timeout(hour / 2, time::sleep(hour)).await.is_err());
/// tokio::time::sleep(24 * hour).await;
/// assert_eq!(clock.stats().completed, 24);
/// # Ok(())
/// # }
/// ```
///
/// # Panics
/// Outside a tokio runtime, or if that has no time driver.
#[track_caller]
pub fn follow_clock(wall_start: SystemTime) -> ClockGuard {
    let runtime = Handle::current();
    // So that a missing time driver is the caller's panic, and not the spawned task's.
    drop(tokio::time::sleep(Duration::ZERO));
    let follower = Follower::new(&runtime, wall_start);
    let (scheduler, task) = (Scheduler::new(Arc::clone(&follower.engine)), follower.spawn());
    ClockGuard { _follower: follower, _entered: scheduler.enter(), scheduler, task }
}

/// Keeps a scheduler on tokio's clock, and derefs to it. Made by [`follow_clock`].
///
/// Dropping it cancels the tasks that are not due.
#[must_use = "the clock is followed only until the guard is dropped"]
pub struct ClockGuard {
    _follower: Follower,
    scheduler: Scheduler,
    task: JoinHandle<()>,
    _entered: EnterGuard,
}

impl ClockGuard {
    /// Steps the wall clock, and leaves the monotonic clock alone. What has become due runs once the
    /// caller awaits something.
    pub fn set_wall_clock(&self, time: SystemTime) {
        simulation::set_wall_clock(&self.scheduler.shared, time);
    }
}

impl Deref for ClockGuard {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl Drop for ClockGuard {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl fmt::Debug for ClockGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ClockGuard").field(&self.scheduler).finish()
    }
}
