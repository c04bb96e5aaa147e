//! Which of a driver's shards a future waits in.

use crate::shard::Shards;
use std::time::Duration;

/// How late a timer may be, so that it shares a wake-up with its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precision {
    /// The timer never waits for its neighbours.
    Exact,
    /// The timer is exact while deadlines are sparse.
    Adaptive,
    /// The timer waits until its runtime has polled for I/O after the deadline. A driver that cannot tell
    /// when that is, or that always waits for it, has no shard for this one.
    Polled,
}

impl Precision {
    pub(crate) const ALL: [Self; 3] = [Self::Exact, Self::Adaptive, Self::Polled];

    /// A timer is short if it is shorter than this, which is the step of tokio's own timer.
    pub(crate) const SHORT: Duration = Duration::from_millis(1);

    /// How many shards a driver has that tells the precisions up to this one apart.
    pub(crate) const fn shard_count(self) -> usize {
        self as usize + 1
    }

    /// The index of this precision's shard. A driver with fewer shards gives the next finer one.
    #[inline]
    pub(crate) fn index_in(self, shards: &Shards) -> usize {
        (self as usize).min(shards.len() - 1)
    }
}
