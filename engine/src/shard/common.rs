//! What the shards under one supervisor share. Producers only read this state, unless a capacity is set.

use super::counters::{Counters, Histogram, Totals};
use super::parker::Parker;
use crate::clock::Clock;
use crate::entry::Sequence;
use crate::os;
use crate::sync::{Arc, AtomicBool, AtomicU64, Registry};
use crossbeam_utils::CachePadded;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Whether tasks must start strictly by deadline, ties in the order of scheduling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Strict,
    Loose,
}

pub(crate) struct Common {
    pub(crate) clock: Clock,
    pub(crate) order: Order,
    /// Where the pool's watchdog sleeps, or else the driver.
    pub(crate) supervisor: CachePadded<Parker>,
    /// Shared with the other shards of the same engine.
    pub(super) counters: Arc<Registry<Counters>>,
    /// For each core with a pinned worker, the index of that worker's shard.
    routes: BTreeMap<usize, usize>,
    /// How many threads have been given a shard.
    producers: AtomicUsize,
    /// Set just before the inboxes close. Relaxed: a thread that must see the flag has acquired it through
    /// an inbox or an entry's state.
    closed: AtomicBool,
    /// What [`os::forks`] said in the process that has the engine's threads.
    forks: usize,
    /// How many more tasks may be pending.
    capacity: Option<CachePadded<AtomicU64>>,
    last_sequence: CachePadded<AtomicU64>,
}

impl Common {
    pub(crate) fn new(
        clock: Clock,
        order: Order,
        capacity: Option<usize>,
        routes: BTreeMap<usize, usize>,
    ) -> Self {
        Self {
            clock,
            order,
            supervisor: CachePadded::new(Parker::new()),
            counters: Arc::new(Registry::new()),
            routes,
            producers: AtomicUsize::new(0),
            closed: AtomicBool::new(false),
            forks: os::forks(),
            capacity: capacity.map(|free| CachePadded::new(AtomicU64::new(free as u64))),
            last_sequence: CachePadded::new(AtomicU64::new(0)),
        }
    }

    pub(super) fn for_alarms(&self) -> Self {
        let clock = if matches!(self.clock, Clock::Cached) { Clock::Cached } else { Clock::Exact };
        let counters = Arc::clone(&self.counters);
        Self { counters, ..Self::new(clock, Order::Loose, None, BTreeMap::new()) }
    }

    /// The index of the shard for a thread's next segment: the shard of the worker that is pinned to its
    /// core, if there is one. Otherwise the threads take the shards in turn, and each keeps its `own`,
    /// so that its timers wake one worker and not several.
    pub(super) fn choose_shard(&self, own: &mut Option<usize>, shards: usize) -> usize {
        let core = (!self.routes.is_empty()).then(os::current_core);
        let pinned = core.and_then(|core| self.routes.get(&core).copied());
        pinned.unwrap_or_else(|| {
            *own.get_or_insert_with(|| self.producers.fetch_add(1, Relaxed) % shards)
        })
    }

    pub(super) fn close(&self) {
        self.closed.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    /// Whether this is a child of `fork`, which has a copy of the engine but none of its threads.
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        os::forks() != self.forks && !self.clock.is_simulated()
    }

    pub(crate) fn totals(&self) -> Totals {
        Totals::sum(&self.counters)
    }

    pub(crate) fn task_lateness(&self) -> Histogram {
        Counters::histogram(&self.counters, |thread| &thread.task_lateness)
    }

    pub(crate) fn future_lateness(&self) -> Histogram {
        Counters::histogram(&self.counters, |thread| &thread.future_lateness)
    }

    /// `None` if the engine promises no order.
    #[inline]
    pub(super) fn next_sequence(&self) -> Option<Sequence> {
        // Relaxed: if one call happens before another, so does its increment.
        (self.order == Order::Strict).then(|| Sequence(self.last_sequence.fetch_add(1, Relaxed)))
    }

    /// Takes one unit of capacity. Relaxed, like `unreserve`: the count guards no memory.
    #[inline]
    pub(super) fn reserve(&self) -> bool {
        let take = |free: &AtomicU64| free.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1));
        self.capacity.as_ref().is_none_or(|free| take(free).is_ok())
    }

    #[inline]
    pub(super) fn unreserve(&self) {
        if let Some(free) = &self.capacity {
            free.fetch_add(1, Relaxed);
        }
    }
}
