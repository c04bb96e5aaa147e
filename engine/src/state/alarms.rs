//! The shards that one driver keeps for futures.

use crate::shard::{Common, IoOrder, Precision, Shard, Shards};
use std::sync::Arc;

/// One shard for each [`Precision`], under one supervisor.
#[derive(Clone)]
pub(crate) struct AlarmShards([Arc<Shards>; 2]);

impl AlarmShards {
    /// New shards, which count their timers along with those of `tasks`.
    pub(crate) fn beside(tasks: &Shards, io_order: IoOrder) -> Self {
        let common = Arc::new(tasks.common().for_alarms(io_order));
        let precisions = [Precision::Adaptive, Precision::Exact];
        Self(precisions.map(|precision| Shards::with_precision(1, Arc::clone(&common), precision)))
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
