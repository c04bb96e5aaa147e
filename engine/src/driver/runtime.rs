//! The driver that is a task of a tokio runtime, and sleeps on a timerfd in its reactor.
//!
//! It fires only what was due when the reactor last woke it. So the runtime has seen every socket that
//! was ready before a deadline, however long this task then waits for its thread.

use super::alarms::{AlarmDriver, Plan};
use super::pacer::Pacer;
use super::per_runtime::{PerRuntime, Registration, Version};
use super::reactor::IoPoll;
use crate::clock::Moment;
use crate::os::TimerFd;
use crate::shard::{Handle, IoOrder, Shards};
use crate::state::{Precision, Shared};
use crate::sync::lock;
use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::runtime::{self, Id, RuntimeFlavor};

static DRIVEN: PerRuntime<Arc<Shards>> = PerRuntime::new();

thread_local! {
    /// The last answer of [`DRIVEN`], so that making a future takes no lock.
    static KNOWN: RefCell<Option<(Id, Version, Option<Arc<Shards>>)>> = const { RefCell::new(None) };
}

/// The shard in which the caller's runtime keeps its own futures, if it does.
#[inline]
pub(crate) fn shards() -> Option<Handle> {
    let version = DRIVEN.version()?;
    let runtime = runtime::Handle::try_current().ok()?.id();
    let find = |known: &RefCell<Option<_>>| {
        let mut known = known.try_borrow_mut().ok()?;
        known.take_if(|&mut (id, seen, _)| (id, seen) != (runtime, version));
        let (.., shards) = known.get_or_insert_with(|| (runtime, version, DRIVEN.get(runtime)));
        let shards: &Arc<Shards> = shards.as_ref()?;
        (!shards.common().is_inherited()).then(|| shards.handle())
    };
    KNOWN.try_with(find).ok()?
}

/// Has `runtime` fire the futures that are made on `engine` inside it, unless it does already.
#[track_caller]
pub(crate) fn start(runtime: &runtime::Handle, engine: &Shared) -> io::Result<()> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = lock(&STARTING);
    if DRIVEN.get(runtime.id()).is_none() {
        #[allow(
            deprecated,
            reason = "its successor is too new, and a `TimerFd` owns its descriptor"
        )]
        let timer = AsyncFd::with_interest(TimerFd::new()?, Interest::READABLE)?;
        let shards = engine.shards.for_alarms(Precision::Adaptive.shard_count(), IoOrder::IoFirst);
        let task = Task {
            _registration: DRIVEN.add(runtime.id(), shards.clone()),
            driver: AlarmDriver::new(engine.share(), shards),
            pacer: Pacer::new(Duration::ZERO),
            timer,
            set_for: Moment::NEVER,
        };
        runtime.spawn(task.run());
    }
    Ok(())
}

#[cfg(feature = "test-util")]
pub(crate) fn shards_of(runtime: Id) -> Option<Arc<Shards>> {
    DRIVEN.get(runtime)
}

struct Task {
    /// Dropped first, so that the futures which the driver then sends away do not come back.
    _registration: Registration<Arc<Shards>>,
    driver: AlarmDriver,
    pacer: Pacer,
    timer: AsyncFd<TimerFd>,
    set_for: Moment,
}

impl Task {
    /// Ends only with the runtime.
    async fn run(mut self) {
        let task = Arc::new(poll_fn(|context| Poll::Ready(context.waker().clone())).await);
        // Weak, because a waker keeps its runtime's descriptors open.
        let weak = Arc::downgrade(&task);
        self.driver
            .parker()
            .set_notifier(move || _ = weak.upgrade().map(|task| task.wake_by_ref()));
        let reactor = IoPoll::new(Waker::clone(&task));
        // Setting the timer is slow in a guest. But with several workers, a yield would wake another.
        let lets_tasks_go_first =
            runtime::Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread;
        loop {
            let horizon = reactor.latest();
            let (was_busy, is_behind) = (self.driver.turn(horizon), self.driver.is_behind(horizon));
            if is_behind || was_busy && lets_tasks_go_first {
                yield_to(&reactor).await;
            }
            if is_behind {
                continue;
            }
            let Plan { due, precision } = self.driver.plan(horizon);
            let lead = match precision {
                Precision::Exact => self.pacer.lead(due.since(self.driver.now())),
                Precision::Adaptive => Duration::ZERO,
            };
            if self.sleep(due, due.before(lead), &reactor).await.is_err() {
                return;
            }
            // Spins through the reactor, so that other tasks and sockets do not wait.
            while reactor.latest() < due && self.is_near(due, lead) {
                yield_to(&reactor).await;
            }
        }
    }

    fn is_near(&self, due: Moment, lead: Duration) -> bool {
        due.before(lead) <= self.driver.now() && !self.driver.has_news_before(due)
    }

    /// Sleeps until `wake`, unless a timer is set for before `due`. Fails as the runtime shuts down.
    async fn sleep(&mut self, due: Moment, wake: Moment, reactor: &Arc<IoPoll>) -> io::Result<()> {
        if wake <= self.driver.now() {
            return Ok(());
        }
        if self.set_for != wake {
            self.timer.get_ref().set(wake.time_left());
            self.set_for = wake;
        }
        let waker = Waker::from(Arc::clone(reactor));
        let slept = poll_fn(|_| {
            let context = &mut Context::from_waker(&waker);
            while let Poll::Ready(ready) = self.timer.poll_read_ready(context) {
                ready?.clear_ready();
            }
            self.driver.parker().announce(due);
            let is_over = wake <= self.driver.now() || self.driver.has_news_before(due);
            if is_over { Poll::Ready(Ok(())) } else { Poll::Pending }
        })
        .await;
        self.driver.parker().retract();
        if reactor.latest() >= wake {
            self.pacer.observe(self.driver.now().since(wake));
        }
        slept
    }
}

/// Lets the runtime run its other tasks and poll for I/O. Any other wake-up ends this too.
async fn yield_to(reactor: &Arc<IoPoll>) {
    reactor.defer();
    let mut is_first = true;
    poll_fn(|_| if std::mem::take(&mut is_first) { Poll::Pending } else { Poll::Ready(()) }).await;
}
