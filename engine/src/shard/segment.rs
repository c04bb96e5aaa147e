//! A segment: the cells that one thread appends its new timers to.
//!
//! Most timeouts are cancelled soon after they are set. Such timers never leave their segment, and cost the
//! shard nothing. The shard sorts a segment into its wheels only when it must: see
//! [`urgency`](super::urgency).
//!
//! The [`Appender`](super::appender::Appender) and the shard meet in one word, `earliest:54 | flags:3 | len:7`. The appender
//! raises `len` and lowers `earliest`. The shard sorts the first `len` cells and sets `earliest` back
//! to never. So the first append after a sort lowers `earliest` again. An append that lowers `earliest`
//! pushes the segment onto the shard's inbox, unless the segment is there already. An append that leaves
//! `earliest` alone needs no push, because the shard will sort the segment by then, with the new cell.
//! Both fields are in one word so that no sort can come between the append and its look at `earliest`.
//! Hence this invariant:
//!
//! **Once an append has returned, its segment is known to the shard, or its push has been refused.**
//!
//! A shutdown closes the inbox and then sorts every segment that it knows. Any later append needs a
//! push, which the inbox refuses. So no task is accepted behind a shutdown's back.

use super::reuse::FullSegments;
use super::urgency::Urgency;
use crate::clock::Moment;
use crate::entry::{Cells, Found, Node, RawLink};
use crate::sync::{Arc, AtomicU64, UnsafeCell};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// The segment is in the inbox, or on its way there. Whoever sets this flag has the right to the link.
const QUEUED: u64 = 1 << 7;
/// The shard has begun to sort the segment, so it is never reopened, and no cell is filled twice.
const SORTED: u64 = 1 << 8;
const LEN_MASK: u64 = QUEUED - 1;
const EARLIEST_SHIFT: u32 = u64::BITS - Moment::BITS;

#[derive(Clone, Copy)]
struct Control(u64);

impl Control {
    const EMPTY: Self = Self(0).with_earliest(Moment::NEVER);

    #[inline]
    fn earliest(self) -> Moment {
        Moment::from_micros(self.0 >> EARLIEST_SHIFT)
    }

    const fn with_earliest(self, earliest: Moment) -> Self {
        Self(self.0 & ((1 << EARLIEST_SHIFT) - 1) | earliest.micros() << EARLIEST_SHIFT)
    }

    fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }
}

pub(super) struct Segment {
    control: AtomicU64,
    /// When the segment got its last timer, or never while it may get more. Relaxed: the CAS on `control`
    /// that follows publishes the time.
    closed_at: AtomicU64,
    link: UnsafeCell<RawLink>,
    /// A separate allocation, so that a weak reference to an old segment does not keep its cells.
    pub(super) cells: Arc<Cells>,
    /// The index of its shard.
    pub(super) shard: usize,
    /// The list in which its thread keeps the segment once it is full.
    list: std::sync::Arc<FullSegments>,
}

impl Drop for Segment {
    fn drop(&mut self) {
        self.list.note_a_free();
    }
}

// SAFETY: the link belongs to one thread at a time, by the flag `QUEUED`. The rest is atomic.
unsafe impl Send for Segment {}
// SAFETY: as above.
unsafe impl Sync for Segment {}

// SAFETY: a segment is aligned like its control word, and the two are `Arc`'s own conversions.
unsafe impl Node for Arc<Segment> {
    fn as_link(&self) -> RawLink {
        Arc::as_ptr(self).cast_mut().cast()
    }

    unsafe fn from_link(link: RawLink) -> Option<Self> {
        // SAFETY: the caller's contract.
        (!link.is_null()).then(|| unsafe { Arc::from_raw(link.cast_const().cast()) })
    }

    unsafe fn relink(&mut self, next: RawLink) -> RawLink {
        // SAFETY: the caller's contract.
        self.link.with_mut(|link| unsafe { link.replace(next) })
    }
}

/// Whether a caller that has set `QUEUED` has to push the segment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Push {
    Needed,
    AlreadyQueued,
}

impl Push {
    fn after(control: u64) -> Self {
        if Control(control).has(QUEUED) { Self::AlreadyQueued } else { Self::Needed }
    }
}

impl Segment {
    pub(super) fn new(shard: usize, list: std::sync::Arc<FullSegments>) -> Arc<Self> {
        Arc::new(Self {
            control: AtomicU64::new(Control::EMPTY.0),
            closed_at: AtomicU64::new(Moment::NEVER.micros()),
            link: UnsafeCell::new(ptr::null_mut()),
            cells: Cells::new(),
            shard,
            list,
        })
    }

    /// Shows the next cell to the shard, unless its `deadline` would be the segment's earliest. Then
    /// this returns false, and the caller must use [`publish_earlier`](Self::publish_earlier).
    #[inline]
    pub(super) fn try_publish(&self, deadline: Moment) -> bool {
        let append = |control| (Control(control).earliest() <= deadline).then_some(control + 1);
        // Release: the cell and its entry.
        self.control.fetch_update(Release, Relaxed, append).is_ok()
    }

    /// No unsorted timer is due before this. Only the appender lowers the time.
    #[inline]
    pub(super) fn earliest(&self) -> Moment {
        Control(self.control.load(Relaxed)).earliest()
    }

    /// Shows the next cell to the shard, along with a new earliest deadline, and with the present if
    /// the cell is the last.
    pub(super) fn publish_earlier(&self, earliest: Moment, closed_at: Option<Moment>) -> Push {
        if let Some(closed_at) = closed_at {
            self.closed_at.store(closed_at.micros(), Relaxed);
        }
        let append = |control| Some(Control(control + 1).with_earliest(earliest).0 | QUEUED);
        // Pairs with `take`, and in both directions with `dequeue`.
        let before = self.control.fetch_update(AcqRel, Relaxed, append).expect("never refused");
        Push::after(before)
    }

    /// Notes that a segment which is not full will get no more timers.
    pub(super) fn close(&self, closed_at: Moment) -> Push {
        self.closed_at.store(closed_at.micros(), Relaxed);
        // Pairs with `dequeue`, in both directions.
        Push::after(self.control.fetch_or(QUEUED, AcqRel))
    }

    /// Notes that the segment has left the inbox, so that it will be pushed again if need be.
    pub(super) fn dequeue(&self) -> Urgency {
        // Acquire: `closed_at`. Release: our use of the link, and the raised wake time.
        let earliest = Control(self.control.fetch_and(!QUEUED, AcqRel)).earliest();
        Urgency { earliest, closed_at: Moment::from_micros(self.closed_at.load(Relaxed)) }
    }

    /// Takes the timers that are in the segment now.
    pub(super) fn take(&self, each: impl FnMut(Found)) {
        // Acquire: the cells and their entries. Setting every bit of `earliest` makes it never.
        let before = self.control.fetch_or(Control::EMPTY.0 | SORTED, Acquire);
        // SAFETY: `len` has released the cells below it, and `SORTED` keeps them from being filled again.
        unsafe { Cells::take(&self.cells, 0..(before & LEN_MASK) as usize, each) };
    }

    /// Makes a full segment new again, if its timers have all left it before any sort.
    pub(super) fn reopen(&self) -> bool {
        let reopen =
            |control| (control & SORTED == 0).then_some(Control::EMPTY.0 | control & QUEUED);
        // Relaxed: a sort that comes after this looks at no cell, unless it acquires a later append.
        let is_new =
            self.cells.is_empty() && self.control.fetch_update(Relaxed, Relaxed, reopen).is_ok();
        if is_new {
            self.closed_at.store(Moment::NEVER.micros(), Relaxed);
        }
        is_new
    }

    pub(super) fn is_sorted(&self) -> bool {
        Control(self.control.load(Relaxed)).has(SORTED)
    }
}
