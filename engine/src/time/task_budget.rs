//! tokio's budget for one poll of a task.
//!
//! Once a task has spent it, tokio's channels and sockets are pending although they have a reply. A
//! timer that ended then would report a timeout for a reply that came in time, so it yields instead.

use super::budget::yield_now;
use std::task::{Context, Poll};

/// How often in a row a due timer yields for want of budget. Under another executor's `block_on` the
/// budget never comes back, and tokio's own timers hang there.
const MOST_YIELDS: u8 = u8::MAX;

/// How often a timeout that never had to wait polls its future again before it fails. The runtime may
/// have noticed the reply and passed the deadline since the last poll. Without the `tokio` feature
/// this also stands in for the budget, and it takes two yields to get out of a `FuturesUnordered`.
const SECOND_CHANCES: u8 = if cfg!(feature = "tokio") { 1 } else { 2 };

/// One timer's count of its yields.
pub(super) struct TaskBudget {
    yields_left: u8,
    chances_left: u8,
}

impl TaskBudget {
    #[inline]
    pub(super) fn new() -> Self {
        Self { yields_left: MOST_YIELDS, chances_left: SECOND_CHANCES }
    }

    /// Ready if a due sleep may end.
    #[inline]
    pub(super) fn poll_for_a_sleep(&mut self, context: &Context<'_>) -> Poll<()> {
        self.poll(is_left(), context)
    }

    /// Ready if a due timeout may fail. One whose task `has_waited` for it needs no second chance.
    #[inline]
    pub(super) fn poll_for_a_timeout(
        &mut self,
        has_waited: bool,
        had_budget: bool,
        context: &Context<'_>,
    ) -> Poll<()> {
        if has_waited {
            self.chances_left = 0;
        }
        std::task::ready!(self.poll(had_budget, context));
        let Some(left) = self.chances_left.checked_sub(1) else { return Poll::Ready(()) };
        self.chances_left = left;
        yield_now(context)
    }

    #[inline]
    fn poll(&mut self, has_budget: bool, context: &Context<'_>) -> Poll<()> {
        if has_budget || self.yields_left == 0 {
            self.yields_left = MOST_YIELDS;
            return Poll::Ready(());
        }
        self.yields_left -= 1;
        yield_now(context)
    }
}

/// Whether the task has budget left. Outside tokio it always has.
#[inline]
pub(super) fn is_left() -> bool {
    #[cfg(feature = "tokio")]
    return tokio::task::coop::has_budget_remaining();
    #[cfg(not(feature = "tokio"))]
    true
}

/// Counts a timer that has ended against the task's budget, as tokio's own do.
#[cfg(feature = "tokio")]
#[inline]
pub(super) fn charge() {
    let context = &mut Context::from_waker(std::task::Waker::noop());
    if let Some(Poll::Ready(unit)) = is_left().then(|| tokio::task::coop::poll_proceed(context)) {
        unit.made_progress();
    }
}
