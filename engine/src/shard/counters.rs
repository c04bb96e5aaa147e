//! Counts of timers. Each thread has its own, so counting takes no read-modify-write.
//!
//! The counts only grow. A reader goes through the threads one by one, and could otherwise see a count
//! taken back in one record and miss it in another.

use crate::entry::EntryType;
use crate::sync::{AtomicU64, MODEL, Registry};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Only the thread that has registered the counter writes to it.
#[derive(Default)]
pub(super) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(super) fn add(&self, count: u64) {
        // Release: whoever sees that a timer has ended also sees that it was added, and its capacity
        // given back.
        self.0.store(self.0.load(Relaxed) + count, Release);
    }

    fn get(&self) -> u64 {
        self.0.load(Acquire)
    }
}

/// Bucket `n` of a [`Histogram`] counts what was under `2^n` µs, and the last one all the rest.
const BUCKETS: usize = if MODEL { 1 } else { 25 };

pub(crate) type Histogram = [u64; BUCKETS];

#[derive(Default)]
pub(super) struct Buckets([Counter; BUCKETS]);

impl Buckets {
    #[inline]
    pub(super) fn record(&self, micros: u64) {
        let bits = u64::BITS - micros.leading_zeros();
        self.0[(bits as usize).min(BUCKETS - 1)].add(1);
    }
}

/// The arrays have one counter for each [`EntryType`].
#[derive(Default)]
pub(super) struct Counters {
    /// Counted before any other thread can reach the timer.
    pub(super) added: [Counter; 3],
    /// Timers that were added, and then refused.
    pub(super) withdrawn: [Counter; 3],
    pub(super) cancelled: [Counter; 3],
    /// Timers that stopped being pending other than by a cancel.
    pub(super) expired: [Counter; 3],
    /// Runs that returned.
    pub(super) completed: Counter,
    pub(super) task_lateness: Buckets,
    pub(super) future_lateness: Buckets,
}

impl Counters {
    pub(super) fn histogram(threads: &Registry<Self>, of: fn(&Self) -> &Buckets) -> Histogram {
        threads.iter().map(of).fold([0; BUCKETS], |sums, Buckets(counts)| {
            std::array::from_fn(|bucket| sums[bucket] + counts[bucket].get())
        })
    }
}

/// The counts of all threads together. A call in progress may make a timer seem pending for longer
/// than it is, but never for shorter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Totals {
    pub(crate) scheduled: u64,
    pub(crate) cancelled: u64,
    pub(crate) completed: u64,
    /// One-shots and repeating tasks.
    pub(crate) pending: u64,
    pub(crate) pending_one_shots: u64,
    pub(crate) pending_alarms: u64,
}

impl Totals {
    pub(super) fn sum(threads: &Registry<Counters>) -> Self {
        let by_type = |counters: fn(&Counters) -> &[Counter; 3]| {
            [EntryType::Once, EntryType::Repeating, EntryType::Alarm].map(|entry_type| {
                threads
                    .iter()
                    .map(|thread| counters(thread)[entry_type as usize].get())
                    .sum::<u64>()
            })
        };
        // The ends come first, so that each is subtracted from a count that includes its timer.
        let cancelled = by_type(|thread| &thread.cancelled);
        let expired = by_type(|thread| &thread.expired);
        let withdrawn = by_type(|thread| &thread.withdrawn);
        let added = by_type(|thread| &thread.added);
        let added = [0, 1, 2].map(|n| added[n] - withdrawn[n]);
        let [once, repeating, alarms] = [0, 1, 2].map(|n| added[n] - cancelled[n] - expired[n]);
        Self {
            scheduled: added[0] + added[1],
            cancelled: cancelled[0] + cancelled[1],
            completed: threads.iter().map(|thread| thread.completed.get()).sum(),
            pending: once + repeating,
            pending_one_shots: once,
            pending_alarms: alarms,
        }
    }
}
