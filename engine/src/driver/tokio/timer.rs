//! One of tokio's own timers, as what its reactor waits for.

use super::paused::is_real_time;
use super::wakers::{HelperTask, poll_muted, stepping};
use crate::clock::Moment;
use crate::driver::DriverThread;
use crate::driver::reactor::on_timer::{Helpers, OnTimer, RuntimeTimer};
use crate::driver::reactor::{Reactor, RuntimeShards};
use crate::state::{Precision, Shared};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use tokio::runtime::Handle;
use tokio::task::coop;
use tokio::time::{Sleep, sleep_until};

pub(super) struct TokioTimer {
    runtime: Handle,
    sleep: Pin<Box<Option<Sleep>>>,
    waker: Waker,
}

impl RuntimeTimer for TokioTimer {
    fn set_timer(&mut self, at: Moment) -> Poll<()> {
        let _entered = self.runtime.enter();
        // A new timer, because a reset would call the waker if its time had passed.
        self.sleep.set((at < Moment::LAST).then(|| sleep_until(at.instant().into())));
        let Some(sleep) = self.sleep.as_mut().as_pin_mut() else { return Poll::Pending };
        let context = &mut Context::from_waker(&self.waker);
        poll_muted(|| Pin::new(&mut coop::unconstrained(sleep)).poll(context))
    }

    fn has_fired(&self) -> bool {
        Option::as_ref(&self.sleep).is_some_and(Sleep::is_elapsed)
    }

    fn has_idle_worker(&self) -> bool {
        super::has_idle_worker(&self.runtime)
    }

    fn keeps_real_time(&self) -> bool {
        let _entered = self.runtime.enter();
        is_real_time()
    }
}

/// Has `runtime` take the turns of new shards, with the help of `thread`.
pub(super) fn start(
    runtime: &Handle,
    engine: &Shared,
    thread: &DriverThread,
) -> (Arc<Reactor<OnTimer<TokioTimer>>>, Arc<RuntimeShards>) {
    let shards = engine.shards.for_alarms(Precision::Polled.shard_count());
    let (tasks, mut shared) = ([(); 2].map(|()| Arc::<HelperTask>::default()), None);
    let reactor = Arc::new_cyclic(|reactor| {
        let waker = stepping(reactor, OnTimer::on_timer);
        let timer = TokioTimer { runtime: runtime.clone(), sleep: Box::pin(None), waker };
        let reminder = thread.reminders().add(stepping(reactor, OnTimer::on_reminder));
        let [threads_task, callers_task] = tasks.clone().map(Waker::from);
        let helpers = Helpers { reminder, callers_task, threads_task };
        let protocol = OnTimer::new(shards, Arc::clone(&engine.panics), timer, helpers);
        shared = Some(Arc::clone(protocol.shards()));
        Reactor::new(protocol)
    });
    for task in tasks {
        task.spawn(runtime, stepping(&Arc::downgrade(&reactor), OnTimer::on_task));
    }
    (reactor, shared.expect("set above"))
}
