//! Tests on tokio's paused clock.

use crate::api::{self, Engine, EnterGuard, Scheduler, VirtualEngine};
use crate::clock::Simulated;
use crate::simulation;
use std::future::poll_fn;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::{Duration, SystemTime};
use tokio::runtime::{self, Handle};
use tokio::task::{self, JoinHandle};
use tokio::time;

/// Makes the [current](Scheduler::current) scheduler one that keeps the time of this tokio runtime,
/// until the guard is dropped. Its wall clock starts at `wall_start`.
///
/// While tokio's clock is paused, it then jumps to the next deadline of either kind whenever the
/// runtime is idle, and `tokio::time::advance` moves both. The scheduler is current on the calling
/// thread and wherever this runtime is, so in spawned tasks and in `spawn_blocking` too.
///
/// It belongs to a [`VirtualEngine`], whose tasks run on the runtime's thread. They must not block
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
    let handle = Handle::current();
    // Made here, so that a missing time driver is the caller's panic and not the spawned task's.
    let sleep = Box::pin(time::sleep(Duration::ZERO));
    let runtime = handle.id();
    let source = move || {
        let _entered = handle.enter();
        time::Instant::now().into_std()
    };
    let engine = Engine::builder()
        .build_simulated(Simulated::following(Box::new(source), wall_start))
        .expect("the default settings are in range");

    let driver = tokio::spawn(drive(engine.scheduler(), sleep));
    followers().push(Follower { runtime, driver: driver.id(), scheduler: engine.scheduler() });
    api::set_runtime_lookup(follower_of_current_runtime);
    ClockGuard { _entered: engine.enter(), engine, driver }
}

/// Keeps a scheduler on tokio's clock, and derefs to it. Made by [`follow_clock`].
///
/// Dropping it drops the [`VirtualEngine`], which cancels the tasks that are not due.
#[derive(Debug)]
#[must_use = "the clock is followed only until the guard is dropped"]
pub struct ClockGuard {
    engine: VirtualEngine,
    driver: JoinHandle<()>,
    _entered: EnterGuard,
}

impl ClockGuard {
    /// Steps the wall clock, and leaves the monotonic clock alone. What has become due runs once the
    /// caller awaits something.
    pub fn set_wall_clock(&self, time: SystemTime) {
        self.engine.set_wall_clock(time);
    }
}

impl Deref for ClockGuard {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.engine
    }
}

impl Drop for ClockGuard {
    fn drop(&mut self) {
        self.driver.abort();
        followers().retain(|follower| follower.driver != self.driver.id());
    }
}

/// Runs what is due, and keeps one tokio timer set for what comes next. Never ends.
async fn drive(scheduler: Scheduler, mut sleep: Pin<Box<time::Sleep>>) {
    poll_fn(|context| {
        loop {
            simulation::advance(&scheduler.shared, Duration::ZERO, || false);
            let Some(next) = simulation::next_wake(&scheduler.shared, context.waker()) else {
                // A timer that is left set would draw the paused clock to it.
                sleep.set(time::sleep(Duration::ZERO));
                return Poll::Pending;
            };
            sleep.as_mut().reset(next.into());
            std::task::ready!(sleep.as_mut().poll(context));
        }
    })
    .await
}

/// An entry for each live guard, so that a runtime's other threads find its scheduler.
struct Follower {
    runtime: runtime::Id,
    driver: task::Id,
    scheduler: Scheduler,
}

fn followers() -> MutexGuard<'static, Vec<Follower>> {
    static FOLLOWERS: Mutex<Vec<Follower>> = Mutex::new(Vec::new());
    FOLLOWERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn follower_of_current_runtime() -> Option<Scheduler> {
    let runtime = Handle::try_current().ok()?.id();
    let followers = followers();
    let newest = followers.iter().rfind(|follower| follower.runtime == runtime)?;
    Some(newest.scheduler.clone())
}
