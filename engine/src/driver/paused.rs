//! An engine that keeps the time of a tokio runtime, for tests on its paused clock.

use super::per_runtime::{PerRuntime, Registration};
use super::simulation;
use crate::clock::{Clock, Simulated};
use crate::shard::{Common, Order};
use crate::state::{Hooks, Mode, Settings, Shared};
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
    registration: Option<Registration<Arc<Shared>>>,
    pub(crate) engine: Arc<Shared>,
}

/// The engine that follows the clock of the caller's runtime, if there is one.
///
/// With `test-util`, a runtime gets one as soon as its clock is seen not to be the real one.
#[inline]
pub(crate) fn engine() -> Option<Arc<Shared>> {
    if !cfg!(feature = "test-util") {
        FOLLOWERS.version()?;
    }
    let runtime = Handle::try_current().ok()?;
    FOLLOWERS.get(runtime.id()).or_else(|| {
        (cfg!(feature = "test-util") && !is_real_time()).then(|| {
            let follower = Follower::new(&runtime, SystemTime::now());
            let engine = Arc::clone(&follower.engine);
            // The task owns it, so it ends with the runtime.
            runtime.spawn(async move {
                take_turns(&follower.engine).await;
                drop(follower)
            });
            engine
        })
    })
}

/// The present for the caller's runtime, without giving it an engine.
#[inline]
pub(crate) fn now() -> std::time::Instant {
    let follower =
        FOLLOWERS.version().and_then(|_| FOLLOWERS.get(Handle::try_current().ok()?.id()));
    match follower {
        Some(engine) => engine.clock().now(),
        None if cfg!(feature = "test-util") => time::Instant::now().into_std(),
        None => std::time::Instant::now(),
    }
}

/// Whether the clock of the caller's runtime has never been paused. tokio has no call that tells.
fn is_real_time() -> bool {
    let agrees = || {
        let before = std::time::Instant::now();
        let theirs = time::Instant::now().into_std();
        (before..=std::time::Instant::now()).contains(&theirs).then_some(theirs)
    };
    // A paused clock can agree with the real one by chance, but not at two different times.
    let Some(first) = agrees() else { return false };
    std::iter::repeat_with(agrees).find(|&next| next != Some(first)).flatten().is_some()
}

impl Follower {
    pub(crate) fn new(runtime: &Handle, wall_start: SystemTime) -> Self {
        let source = Simulated::following(runtime.clone(), wall_start);
        let common = Common::new(Clock::Simulated(source), Order::Strict, None, [].into());
        let engine = Shared::new(Mode::Turns, Settings::default(), common, Hooks::default());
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
