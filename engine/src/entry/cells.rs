//! Where an entry waits until a shard sorts it: one cell of a small array.
//!
//! The cell points to the entry, and the entry points back. Two parties may want to part them. The
//! *sorter* is a shard, which starts from the cell. The *remover* is a `cancel` or a reset to earlier,
//! which starts from the entry. Each makes two CASes, in opposite orders:
//!
//! | | First | Then |
//! |---|---|---|
//! | sorter | the cell, from the entry to `TAKEN` | the state, from `Unsorted` to `Waiting` |
//! | remover | the state, from `Unsorted` to another phase | the cell, from the entry to `EMPTY` |
//!
//! The CAS on the state decides whether the timer is sorted or removed, so it is never both. The CAS on
//! the cell guards memory: the sorter may read the entry only after `TAKEN`, and the cells may be freed
//! only once each is `EMPTY` or has been dealt with by the sorter.
//!
//! Nearly always one party wins both of its steps. After a sort, a remover finds `Waiting` and posts a
//! notice instead. After a removal, the sorter finds `EMPTY` and passes on.
//!
//! But both may win their first step, and then both lose their second. Each is now about to touch memory
//! that the other could free: the sorter the entry, and the remover the cells. Neither may wait, because
//! the remover is a caller's thread and may be preempted for a long time. So each keeps alive what the
//! other needs:
//!
//! 1. The sorter adds a reference to the cells, and the remover adds one to the entry.
//! 2. Each swaps `SETTLED` into the cell.
//! 3. The party that finds `SETTLED` there already knows that both are done, and drops both references.

use super::layout::{Entry, Home};
use super::owners::{Found, Held, Queued, RawLink, Reference};
use super::state::{INBOX, Phase, SHARD};
use crate::clock::Moment;
use crate::sync::{Arc, AtomicPtr, MODEL};
use std::mem;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// With the counts of its `Arc`, the array fits into 1 KiB. More cells would need fewer pushes, and one
/// live timer would hold more memory.
pub(crate) const CELLS: usize = if MODEL { 3 } else { 126 };

const EMPTY: RawLink = ptr::null_mut();
const TAKEN: RawLink = ptr::without_provenance_mut(1);
const SETTLED: RawLink = ptr::without_provenance_mut(2);

/// A cell holds an entry for as long as the entry is `Unsorted`, and is `EMPTY` or marked afterwards.
pub(crate) struct Cells([AtomicPtr<()>; CELLS]);

/// Owns the `SHARD` bit of a new entry that is not in a cell yet.
#[must_use]
pub(crate) struct Unsorted(pub(super) Entry);

/// An entry that has left its cell unseen by any sorter, and so may go into another.
pub(crate) struct Detached(pub(super) Queued);

/// Whether a remover met a sorter.
pub(super) enum Removal {
    Alone,
    /// The sorter may not have looked at the state yet, so the entry must never be `Unsorted` again: the
    /// sorter would take it from its new cell too.
    Raced,
}

impl Cells {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self(std::array::from_fn(|_| AtomicPtr::new(EMPTY))))
    }

    /// Whether every entry has been removed, and none was sorted.
    pub(crate) fn is_empty(&self) -> bool {
        // Acquire: a remover's last access comes before the cell is used again, or freed.
        self.0.iter().rev().all(|cell| cell.load(Acquire) == EMPTY)
    }

    /// Whether `count` or more entries were in their cells a moment ago.
    pub(crate) fn holds_at_least(&self, count: usize) -> bool {
        // Relaxed: the answer only chooses when to sort.
        let mut filled =
            self.0.iter().rev().filter(|cell| cell.load(Relaxed).addr() > SETTLED.addr());
        filled.nth(count - 1).is_some()
    }

    /// Puts a new entry into a cell.
    ///
    /// # Safety
    /// The cell is empty, and no sorter looks at it until this thread has released it to one. The
    /// cells are not freed before the entry has been removed or offered to [`take`](Self::take).
    #[inline]
    pub(crate) unsafe fn insert(cells: &Arc<Self>, index: usize, entry: Unsorted, home: Home) {
        // SAFETY: the caller's contract, and no other thread knows of the entry.
        unsafe { Self::link(cells, index, &entry.0, home) };
    }

    /// Puts an entry into a cell again, and returns its deadline as it is now. `None` if it has been
    /// cancelled meanwhile, and then the cell stays empty.
    ///
    /// # Safety
    /// As for [`insert`](Self::insert).
    #[inline]
    pub(crate) unsafe fn reinsert(
        cells: &Arc<Self>,
        index: usize,
        Detached(entry): Detached,
        home: Home,
    ) -> Option<Moment> {
        // SAFETY: the caller's contract, and the link belongs to the owner of `INBOX`.
        unsafe { Self::link(cells, index, &entry, home) };
        let update = entry.state().update(|state| {
            state.is(Phase::Waiting).then(|| state.to(Phase::Unsorted) - INBOX + SHARD)
        });
        match update {
            Ok(_) => mem::forget(entry),
            Err(_) => cells.0[index].store(EMPTY, Relaxed),
        }
        update.ok().map(|state| state.deadline())
    }

    #[inline]
    unsafe fn link(cells: &Arc<Self>, index: usize, entry: &Entry, home: Home) {
        let address = Arc::as_ptr(cells).cast_mut().cast();
        // SAFETY: the caller has the right to the link.
        entry.header().link.with_mut(|link| unsafe { link.write(address) });
        entry.set_place(index as u32);
        entry.set_home(home);
        // Relaxed: the caller releases the cell to the sorter, and the state to a remover.
        cells.0[index].store(entry.0.as_ptr().cast(), Relaxed);
    }

    /// Takes the entries in `range`, as the sorter.
    ///
    /// # Safety
    /// The cells in `range` have been released to this thread, and are never filled again.
    pub(crate) unsafe fn take(cells: &Arc<Self>, range: Range<usize>, mut each: impl FnMut(Found)) {
        let filled = || {
            // Acquire: a remover's last access to an empty cell comes before the cells are freed.
            let links = cells.0[range.clone()].iter().map(|cell| (cell, cell.load(Acquire)));
            links.filter(|(_, link)| link.addr() > SETTLED.addr())
        };
        if !MODEL {
            filled().for_each(|(_, link)| Entry::prefetch_at(link));
        }
        for (cell, link) in filled() {
            // Acquire on failure: as for the load. The caller has acquired the entry itself, through the
            // segment's control word.
            if cell.compare_exchange(link, TAKEN, Relaxed, Acquire).is_err() {
                continue;
            }
            // SAFETY: not null. Either the entry still has `SHARD`, or its remover is going to find
            // `TAKEN`, and keeps the entry alive for us.
            let entry = Entry(unsafe { NonNull::new_unchecked(link.cast()) });
            let sort = entry
                .state()
                .update(|state| state.is(Phase::Unsorted).then(|| state.to(Phase::Waiting)));
            if sort.is_ok() {
                each(Found::Entry(Held(entry)));
            } else {
                mem::forget(Arc::clone(cells));
                // SAFETY: we have lost our second step, and have added our reference.
                let leftover = unsafe { settle(Arc::as_ptr(cells), cell, &entry) };
                leftover.map(Found::Leftover).into_iter().for_each(&mut each);
            }
        }
    }
}

impl Entry {
    /// The remover's second step.
    ///
    /// # Safety
    /// The caller's CAS has just ended the phase `Unsorted`.
    #[inline]
    pub(super) unsafe fn leave_cell(&self) -> Removal {
        // SAFETY: the caller's CAS made the link ours.
        let cells = self.header().link.with(|link| unsafe { link.read() }).cast::<Cells>();
        // SAFETY: the cells live until this cell is emptied, or else the sorter keeps them for us.
        let cell = unsafe { &(*cells).0[self.place() as usize] };
        // Release: this is our last access to the cells. Pairs with whoever sees the cell empty.
        if cell.compare_exchange(self.0.as_ptr().cast(), EMPTY, Release, Relaxed).is_ok() {
            return Removal::Alone;
        }
        self.add_ref();
        // SAFETY: we have lost our second step, and have added our reference.
        drop(unsafe { settle(cells, cell, self) });
        Removal::Raced
    }
}

/// Ends a race, for one of its two parties. Takes pointers, because the other may free the cells.
/// The second to come gets the reference to the entry.
///
/// # Safety
/// The caller has added its reference for the other party, and uses neither of the two references again.
#[cold]
unsafe fn settle(
    cells: *const Cells,
    cell: *const AtomicPtr<()>,
    entry: &Entry,
) -> Option<Reference> {
    // SAFETY: the cells are alive until both have swapped. The first releases its accesses and its
    // reference, and the second acquires them and owns both references.
    unsafe {
        ((*cell).swap(SETTLED, AcqRel) == SETTLED).then(|| {
            drop(Arc::from_raw(cells));
            Reference(entry.alias())
        })
    }
}
