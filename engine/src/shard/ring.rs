//! Due tasks: filled by the holder of the claim, taken by any thread with one CAS.

use crate::entry::Held;
use crate::sync::{AtomicPtr, AtomicU64, MODEL};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const CAPACITY: usize = if MODEL { 2 } else { 256 };

/// The counters never wrap: 64 bits last for centuries.
pub(super) struct Ring {
    taken: AtomicU64,
    filled: AtomicU64,
    /// Relaxed: the counters order these. A taker may read a stale cell, but then its CAS fails.
    cells: [AtomicPtr<()>; CAPACITY],
}

/// The right to fill a ring. There is one for each, kept under the claim.
pub(super) struct Filler {
    filled: u64,
    /// Cells before this one are known to be free.
    limit: u64,
}

impl Ring {
    pub(super) fn new() -> (Self, Filler) {
        let cells = std::array::from_fn(|_| AtomicPtr::new(ptr::null_mut()));
        let ring = Self { taken: AtomicU64::new(0), filled: AtomicU64::new(0), cells };
        (ring, Filler { filled: 0, limit: 0 })
    }

    /// How many tasks may be pushed.
    pub(super) fn room(&self, filler: &mut Filler) -> usize {
        // Acquire: takers have read their cells before we overwrite them.
        filler.limit = self.taken.load(Acquire) + CAPACITY as u64;
        (filler.limit - filler.filled) as usize
    }

    /// # Panics
    /// Beyond the last [`room`](Self::room).
    #[inline]
    pub(super) fn push(&self, filler: &mut Filler, task: Held) {
        assert!(filler.filled < filler.limit, "the ring is full");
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

    /// How many tasks have ever been taken. Relaxed, like `len`: nothing is read on its strength.
    pub(super) fn taken(&self) -> u64 {
        self.taken.load(Relaxed)
    }

    pub(super) fn len(&self) -> usize {
        let taken = self.taken();
        self.filled.load(Relaxed).saturating_sub(taken) as usize
    }

    fn cell(&self, position: u64) -> &AtomicPtr<()> {
        &self.cells[position as usize % CAPACITY]
    }
}
