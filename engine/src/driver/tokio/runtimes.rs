//! Which runtimes fire their own futures, from their first future to their end.

use super::paused::is_real_time;
use super::per_runtime::{Listing, PerRuntime};
use super::timer;
use super::wakers::stepping;
use crate::clock::Moment;
use crate::driver::DriverThread;
use crate::driver::reactor::{Reactor, RuntimeShards};
use crate::os;
use crate::shard::ShardsHandle;
use crate::state::{Precision, Shared};
use crate::sync::lock;
use std::cell::RefCell;
use std::future::pending;
use std::mem;
use std::ops::ControlFlow::Break;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;
use std::time::Duration;
use tokio::runtime::{self, Id};

static RUNTIMES: PerRuntime<Started> = PerRuntime::new();

/// Held while a runtime is given its shards.
static STARTING: Mutex<()> = Mutex::new(());

thread_local! {
    /// The last answer of [`RUNTIMES`], so that polling a future takes no lock.
    static KNOWN: RefCell<Option<(Id, Arc<RuntimeShards>)>> = const { RefCell::new(None) };
}

#[derive(Clone)]
struct Started {
    shards: Arc<RuntimeShards>,
    /// Waking it ends the protocol, whose futures then look for another driver.
    end: Waker,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    has_descriptor: bool,
}

/// The shards of the caller's runtime, and the latest deadline that it has passed for `precision`.
/// At its first future the runtime gets them, with the engine and the thread that `global` returns.
///
/// `None` outside a runtime, in one that is shutting down, and in one whose clock is not the real one.
///
/// # Panics
/// As tokio's timers do, if the runtime has neither a time driver nor a descriptor of ours.
#[inline]
pub(crate) fn current(
    precision: Precision,
    global: fn() -> (&'static Shared, &'static DriverThread),
) -> Option<(ShardsHandle, Moment)> {
    let runtime = runtime::Handle::try_current().ok()?;
    let answer = |runtime: &RuntimeShards| {
        let common = runtime.shards.common();
        let has_ended = common.is_closed() || common.is_inherited();
        (!has_ended).then(|| (runtime.shards.handle(), runtime.horizon(precision)))
    };
    let known = KNOWN.try_with(|known| {
        answer(&known.borrow().as_ref().filter(|(id, _)| *id == runtime.id())?.1)
    });
    known.ok()?.or_else(|| answer(&*look_up(&runtime, global)?))
}

#[cold]
fn look_up(
    runtime: &runtime::Handle,
    global: fn() -> (&'static Shared, &'static DriverThread),
) -> Option<Arc<RuntimeShards>> {
    let registered = || RUNTIMES.get(runtime.id()).map(|started| started.shards);
    let shards = registered().or_else(|| {
        if KNOWN.with_borrow(|known| known.as_ref().is_some_and(|(id, _)| *id == runtime.id())) {
            return None; // The runtime has had shards, so it is shutting down.
        }
        // This is tokio's own check for its time driver.
        drop(tokio::time::sleep(Duration::ZERO));
        let (engine, thread) = is_real_time().then(global)?;
        let _one_at_a_time = lock(&STARTING);
        registered()
            .or_else(|| Some(register(runtime, timer::start(runtime, engine, thread), false)))
    })?;
    let _dropped_after_the_borrow = KNOWN.replace(Some((runtime.id(), Arc::clone(&shards))));
    Some(shards)
}

/// Has `runtime` wait for a descriptor of ours, unless it does already or its clock is paused.
#[cfg(target_os = "linux")]
#[track_caller]
pub(crate) fn drive(runtime: &runtime::Handle, engine: &Shared) -> std::io::Result<()> {
    let one_at_a_time = lock(&STARTING);
    let earlier = RUNTIMES.get(runtime.id());
    if is_real_time() && !earlier.as_ref().is_some_and(|earlier| earlier.has_descriptor) {
        register(runtime, super::descriptor::start(engine)?, true);
        drop(one_at_a_time);
        // Its futures come back to the new shards.
        earlier.into_iter().for_each(|earlier| earlier.end.wake());
    }
    Ok(())
}

/// Sends the futures of the caller's runtime away, because its clock has been paused.
#[cfg(feature = "test-util")]
pub(crate) fn dismiss_futures() {
    RUNTIMES
        .get(runtime::Handle::current().id())
        .into_iter()
        .for_each(|started| started.end.wake());
}

/// Keeps the reactor's protocol alive and known until the runtime ends.
fn register<P: Send + 'static>(
    runtime: &runtime::Handle,
    (reactor, shards): (Arc<Reactor<P>>, Arc<RuntimeShards>),
    has_descriptor: bool,
) -> Arc<RuntimeShards> {
    let end = stepping(&Arc::downgrade(&reactor), |_| Break(()));
    let registration = Arc::new(OnceLock::new());
    let guard = EndOnDrop { reactor, registration: Arc::clone(&registration), forks: os::forks() };
    // tokio drops its tasks before it shuts its reactor down, after which its timers would panic. If
    // that has happened already, this task is dropped here, before any caller can ring.
    runtime.spawn(async move {
        let _guard = guard;
        pending::<()>().await;
    });
    let started = Started { shards: Arc::clone(&shards), end, has_descriptor };
    registration.get_or_init(|| RUNTIMES.add(runtime.id(), started));
    shards
}

struct EndOnDrop<P> {
    reactor: Arc<Reactor<P>>,
    registration: Arc<OnceLock<Listing<Started>>>,
    forks: usize,
}

impl<P> Drop for EndOnDrop<P> {
    fn drop(&mut self) {
        if self.forks == os::forks() {
            return self.reactor.end();
        }
        // A child of `fork` shares its parent's epoll, and would take our descriptor out of it.
        mem::forget((Arc::clone(&self.reactor), Arc::clone(&self.registration)));
    }
}
