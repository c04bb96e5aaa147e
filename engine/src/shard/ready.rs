//! Due tasks: the holder of the shard's lock fills the queue, and any thread takes one with a CAS.

use super::BATCH;
use crate::clock::Moment;
use crate::entry::Held;
use crate::sync::{AtomicPtr, AtomicU64, MODEL};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Room for the tasks of one turn.
const CAPACITY: usize = if MODEL { 2 } else { BATCH };

/// A shard has two ready queues. If tasks take under a microsecond, two threads on one queue spend longer
/// on its cache line than on the tasks. So a thread that helps the shard's worker with such tasks fills a
/// second queue for itself. Any thread may take from either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Main,
    /// This queue is filled only when it is empty, so no task waits there behind later ones.
    Stolen,
}

/// The counters never wrap: 64 bits last for centuries.
pub(super) struct ReadyQueue {
    taken: AtomicU64,
    filled: AtomicU64,
    /// When the queue was last filled from empty. Relaxed: the time only tells the watchdog how long to wait.
    since: AtomicU64,
    /// Relaxed: the counters order the cells. A taker may read a stale cell, but then its CAS fails.
    cells: [AtomicPtr<()>; CAPACITY],
}

/// The right to fill a queue. Each queue has one, kept under the shard's lock.
pub(super) struct Filler {
    filled: u64,
    /// Cells before this one are known to be free.
    limit: u64,
}

impl ReadyQueue {
    pub(super) fn new() -> (Self, Filler) {
        let cells = std::array::from_fn(|_| AtomicPtr::default());
        let [taken, filled, since] = [0; 3].map(AtomicU64::new);
        (Self { taken, filled, since, cells }, Filler { filled: 0, limit: 0 })
    }

    /// How many tasks may be pushed at `now`.
    pub(super) fn room(&self, filler: &mut Filler, now: Moment) -> usize {
        // Acquire: takers have read their cells before we overwrite them.
        filler.limit = self.taken.load(Acquire) + CAPACITY as u64;
        let room = (filler.limit - filler.filled) as usize;
        if room == CAPACITY {
            self.since.store(now.micros(), Relaxed);
        }
        room
    }

    /// # Panics
    /// Beyond the last [`room`](Self::room).
    #[inline]
    pub(super) fn push(&self, filler: &mut Filler, task: Held) {
        assert!(filler.filled < filler.limit, "the ready queue is full");
        self.cell(filler.filled).store(task.into_link(), Relaxed);
        filler.filled += 1;
        // Release: the cell, and the entry behind it.
        self.filled.store(filler.filled, Release);
    }

    #[inline]
    pub(super) fn pop(&self) -> Option<Held> {
        let mut taken = self.taken.load(Relaxed);
        // Acquire: pairs with `push`.
        while taken < self.filled.load(Acquire) {
            let link = self.cell(taken).load(Relaxed);
            // Release: pairs with `room`.
            match self.taken.compare_exchange_weak(taken, taken + 1, Release, Relaxed) {
                // SAFETY: the CAS made this position ours. Its cell was filled before `filled`
                // passed it, and is not overwritten until `taken` has.
                Ok(_) => return unsafe { Held::from_link(link) },
                Err(actual) => taken = actual,
            }
        }
        None
    }

    /// Relaxed: nothing is read on the strength of the length.
    #[inline]
    pub(super) fn len(&self) -> usize {
        let taken = self.taken.load(Relaxed);
        self.filled.load(Relaxed).saturating_sub(taken) as usize
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Since when tasks have waited in the queue. Never, if it is empty.
    pub(super) fn waiting_since(&self) -> Moment {
        if self.is_empty() { Moment::NEVER } else { Moment::from_micros(self.since.load(Relaxed)) }
    }

    fn cell(&self, position: u64) -> &AtomicPtr<()> {
        &self.cells[position as usize % CAPACITY]
    }
}
