//! An engine that keeps the time of a tokio runtime, for tests on its paused clock.

use super::per_runtime::{Listing, PerRuntime};
use crate::clock::{Clock, Simulated};
use crate::driver::simulation;
use crate::shard::{Common, Order};
use crate::state::{Hooks, Mode, Settings, Shared};
use std::cell::Cell;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::{Duration, SystemTime};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time;

static FOLLOWERS: PerRuntime<Arc<Shared>> = PerRuntime::new();

/// While it lives, its engine is that of the runtime.
pub(crate) struct Follower {
    registration: Option<Listing<Arc<Shared>>>,
    pub(crate) engine: Arc<Shared>,
}

/// The engine that follows the clock of the caller's runtime, if it has been given one.
#[inline]
pub(crate) fn known_engine() -> Option<Arc<Shared>> {
    FOLLOWERS.is_in_use().then(look_up)?
}

#[cold]
fn look_up() -> Option<Arc<Shared>> {
    FOLLOWERS.get(Handle::try_current().ok()?.id())
}

/// The same, but with `test-util` a runtime gets one now if its clock is not the real one.
#[inline]
pub(crate) fn engine() -> Option<Arc<Shared>> {
    known_engine().or_else(|| (cfg!(feature = "test-util") && !is_real_time()).then(follow)?)
}

#[cold]
fn follow() -> Option<Arc<Shared>> {
    let runtime = Handle::try_current().ok()?;
    let follower = Follower::new(&runtime, SystemTime::now());
    let engine = Arc::clone(&follower.engine);
    // The task owns it, so it ends with the runtime.
    runtime.spawn(async move {
        take_turns(&follower.engine).await;
        drop(follower)
    });
    Some(engine)
}

/// The present for the caller's runtime, without giving it an engine.
#[inline(always)]
pub(crate) fn now() -> std::time::Instant {
    match known_engine() {
        Some(engine) => engine.clock().now(),
        None if cfg!(feature = "test-util") => read_tokios_clock().1,
        None => std::time::Instant::now(),
    }
}

/// True if the caller's runtime keeps real time, which is so at most first polls. It reads one clock
/// where [`engine`] reads three, so that `test-util` does no harm in production.
#[cfg(feature = "test-util")]
#[inline]
pub(crate) fn seems_real(real: &Clock) -> bool {
    /// More than the cached clock's error, and less than any test would advance a clock by.
    const INSTANT: Duration = Duration::from_micros(20);
    let (earliest, (last, now)) = (real.recent_moment(), read_tokios_clock());
    let is_running = last.is_some_and(|last| last < now && now - last < INSTANT);
    let agrees = (earliest..earliest.after(INSTANT)).contains(&crate::clock::Moment::floor(now));
    is_running && agrees && !FOLLOWERS.is_in_use()
}

/// Returns this thread's last reading too.
#[inline]
fn read_tokios_clock() -> (Option<std::time::Instant>, std::time::Instant) {
    thread_local!(static LAST: Cell<Option<std::time::Instant>> = const { Cell::new(None) });
    let now = time::Instant::now().into_std();
    (LAST.replace(Some(now)), now)
}

/// Whether `engine` follows the clock of another runtime than the caller's. A simulator takes turns
/// among many runtimes on one thread.
#[inline]
pub(crate) fn follows_another_runtime(engine: &Shared) -> bool {
    let is_another = |own: &Handle| Handle::try_current().is_ok_and(|here| here.id() != own.id());
    engine.settings.runtime.as_ref().is_some_and(is_another)
}

/// Whether the clock of the caller's runtime has never been paused. tokio has no call that tells.
pub(super) fn is_real_time() -> bool {
    loop {
        let before = time::Instant::now().into_std();
        let real = std::time::Instant::now();
        let after = time::Instant::now().into_std();
        // Three equal readings decide nothing: the real clock may be too coarse to have moved.
        if before != real || real != after {
            return (before..=after).contains(&real);
        }
    }
}

impl Follower {
    pub(crate) fn new(runtime: &Handle, wall_start: SystemTime) -> Self {
        let leader = runtime.clone();
        let read = move || {
            let _entered = leader.enter();
            time::Instant::now().into_std()
        };
        let source = Simulated::following(read, wall_start);
        let common = Common::new(Clock::Simulated(source), Order::Strict, None, [].into());
        let settings = Settings { runtime: Some(runtime.clone()), ..Settings::default() };
        let engine = Shared::new(Mode::Turns, settings, common, Hooks::default());
        Self { registration: Some(FOLLOWERS.add(runtime.id(), Arc::clone(&engine))), engine }
    }

    /// Starts the task that runs the engine's tasks.
    pub(crate) fn spawn(&self) -> JoinHandle<()> {
        let engine = Arc::clone(&self.engine);
        tokio::spawn(async move { take_turns(&engine).await })
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        // In this order, so that what the last tasks do still finds this engine.
        simulation::finish(&self.engine);
        self.registration = None;
    }
}

/// Runs what is due, and keeps one tokio timer set for what comes next. Never ends.
async fn take_turns(engine: &Shared) {
    let mut sleep = None;
    poll_fn(|context| {
        loop {
            simulation::advance(engine, Duration::ZERO, || false);
            // A timer that is left set would draw the paused clock to it.
            sleep = simulation::next_wake(engine, context.waker())
                .map(|next| Box::pin(time::sleep_until(next.into())));
            let Some(sleep) = &mut sleep else { return Poll::Pending };
            ready!(sleep.as_mut().poll(context));
        }
    })
    .await
}
