//! Waiting for a tokio runtime's next poll for I/O.

use super::Step;
use crate::clock::Moment;
use crate::driver::reactor::IoPoll;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Duration;
use tokio::runtime::{Handle, RuntimeFlavor};

/// A runtime's thread that has not polled for this long is busy, or else another executor's
/// `block_on` has taken it over, and then it never will.
const BUSY: Duration = Duration::from_millis(5);

/// To tell which, the task asks to be polled again this many times. A busy runtime polls for I/O
/// after every 61 of its tasks, and a `FuturesUnordered` may poll us several times in each.
const POLLS: u8 = u8::MAX;

/// The longest that another thread waits for the runtime's workers, which may be stuck for good.
const PATIENCE: Duration = Duration::from_secs(1);

thread_local! {
    /// It wakes no task, and only notes when this thread polls.
    static OWN_POLLS: Arc<IoPoll> = IoPoll::new(Waker::noop().clone());
}

/// Whether this thread is known to have polled for I/O since `deadline`. If not, that will be known
/// after its next poll. A thread that is not a runtime's counts as having done so.
pub(super) fn has_polled_since(deadline: Moment) -> bool {
    let has_polled = |polls: &Arc<IoPoll>| {
        if polls.latest() < deadline {
            polls.defer();
        }
        polls.latest() >= deadline
    };
    OWN_POLLS.try_with(has_polled).unwrap_or(true)
}

pub(in crate::time) struct Reactor {
    poll: Arc<IoPoll>,
    /// When to stop relying on `poll` to wake the task.
    until: Moment,
    polls_left: u8,
    flavor: RuntimeFlavor,
}

impl Reactor {
    /// `None` outside a runtime, and on a thread that is not the runtime's if that is idle.
    pub(super) fn watch(now: Moment, context: &Context<'_>) -> Option<Self> {
        let runtime = Handle::try_current().ok()?;
        let (flavor, new_poll) =
            (runtime.runtime_flavor(), || IoPoll::new(context.waker().clone()));
        let poll = new_poll();
        poll.defer();
        // Only the runtime's own threads defer. Any other has been woken already.
        if poll.latest() == Moment::ZERO {
            return Some(Self { poll, until: now.after(BUSY), polls_left: POLLS, flavor });
        }
        // Such as `main`, whose sockets the workers poll. If they are all parked, one is doing so.
        let metrics = runtime.metrics();
        let is_parked = |worker| metrics.worker_park_unpark_count(worker) % 2 == 1;
        if flavor != RuntimeFlavor::MultiThread || (0..metrics.num_workers()).all(is_parked) {
            return None;
        }
        let poll = new_poll();
        let on_drop = WakeOnDrop(Arc::clone(&poll));
        runtime.spawn(async move {
            tokio::task::yield_now().await;
            drop(on_drop);
        });
        Some(Self { poll, until: now.after(PATIENCE), polls_left: 0, flavor })
    }

    pub(super) fn step(&mut self, now: Moment, context: &Context<'_>) -> Step {
        if self.poll.latest() > Moment::ZERO {
            return Step::Ready;
        }
        if now >= self.until {
            let Some(polls_left) = self.polls_left.checked_sub(1) else { return Step::Ready };
            self.polls_left = polls_left;
            context.waker().wake_by_ref();
            return Step::WakeAt(Moment::NEVER);
        }
        Step::WakeAt(self.until)
    }

    pub(super) fn may_have_skipped(&self) -> bool {
        self.flavor != RuntimeFlavor::CurrentThread
    }
}

/// A runtime that shuts down drops its tasks, and that must end the wait too.
struct WakeOnDrop(Arc<IoPoll>);

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        self.0.wake_by_ref();
    }
}
