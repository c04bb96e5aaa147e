//! The shards that one driver keeps for futures.

use crate::shard::{Common, IoOrder, Shard, Shards};
use std::sync::Arc;

/// Whether a future may be woken a little late, so that it shares a wake-up with its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// Exact while deadlines are sparse.
    Adaptive,
    /// The user has chosen a resolution, and gets that.
    Exact,
}

/// One shard for each [`Precision`], under one supervisor.
#[derive(Clone)]
pub(crate) struct AlarmShards([Arc<Shards>; 2]);

impl AlarmShards {
    /// New shards, which count their timers along with those of `tasks`.
    pub(crate) fn beside(tasks: &Shards, io_order: IoOrder) -> Self {
        let common = Arc::new(tasks.common().for_alarms(io_order));
        Self([(); 2].map(|()| Shards::new(1, Arc::clone(&common))))
    }

    /// The shard of `tasks` itself, for a driver that is exact and runs both.
    pub(super) fn among(tasks: &Arc<Shards>) -> Self {
        Self([(); 2].map(|()| Arc::clone(tasks)))
    }

    #[inline]
    pub(crate) fn get(&self, precision: Precision) -> &Shards {
        &self.0[precision as usize]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Shard> {
        self.0.iter().map(|shards| &shards[0])
    }

    pub(crate) fn common(&self) -> &Common {
        self.0[0].common()
    }
}
