//! A segment: the cells that one thread appends its new timers to.
//!
//! Most timeouts are cancelled soon after they are set. Those never leave their segment, and cost the
//! shard nothing. The shard sorts a segment into its wheels only when it must: at the segment's
//! earliest deadline, or somewhat before once the segment is full (see [`sort_time`]).
//!
//! The [`Appender`] and the shard meet in one word, `earliest:54 | flags:3 | len:7`. The appender
//! raises `len` and lowers `earliest`. The shard sorts the first `len` cells and sets `earliest` back
//! to never. So the first append after a sort lowers `earliest` again. An append that does so pushes
//! the segment onto the shard's inbox, unless it is there already. Hence this invariant:
//!
//! **Once an append has returned, its segment is known to the shard, or its push has been refused.**
//!
//! A shutdown closes the inbox and then sorts every segment that it knows. Any later append needs a
//! push, which the inbox refuses. So no task is accepted behind a shutdown's back.

use super::Shard;
use super::inbox::{Gate, Node};
use crate::clock::Moment;
use crate::entry::{CELLS, Cells, Detached, Held, Link, Unsorted};
use crate::sync::{Arc, AtomicU64, UnsafeCell, Weak};
use std::collections::VecDeque;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::time::Duration;

/// The longest that a full segment stays unsorted. Until then, one live timer keeps all its cells.
const MAX_AGE: Duration = Duration::from_secs(1);

/// How many old segments are looked at before a new one is allocated. With more than one, the old
/// ones are gone through faster than they are added.
const REUSE_TRIES: usize = 3;

/// The segment is in the inbox, or on its way there. Whoever sets this has the right to the link.
const QUEUED: u64 = 1 << 7;
/// The shard has begun to sort it, so its cells are never filled again.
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
    /// Never, until the segment is full. Relaxed: the CAS on `control` that follows publishes it.
    sort_time: AtomicU64,
    link: UnsafeCell<Link>,
    /// Apart from the rest, so that a thread's list of old segments does not keep them.
    cells: Arc<Cells>,
    /// The index of its shard.
    shard: usize,
}

// SAFETY: the link belongs to one thread at a time, by the flag `QUEUED`. The rest is atomic.
unsafe impl Send for Segment {}
// SAFETY: as above.
unsafe impl Sync for Segment {}

// SAFETY: a segment is aligned like its control word, and the two are `Arc`'s own conversions.
unsafe impl Node for Arc<Segment> {
    fn as_link(&self) -> Link {
        Arc::as_ptr(self).cast_mut().cast()
    }

    unsafe fn from_link(link: Link) -> Option<Self> {
        // SAFETY: the caller's contract.
        (!link.is_null()).then(|| unsafe { Arc::from_raw(link.cast_const().cast()) })
    }

    unsafe fn relink(&mut self, next: Link) -> Link {
        // SAFETY: the caller's contract.
        self.link.with_mut(|link| unsafe { link.replace(next) })
    }
}

/// What the shard learns of a segment as it takes it from the inbox.
#[derive(Clone, Copy)]
pub(super) struct Urgency {
    /// No unsorted timer in it is due before this.
    pub(super) earliest: Moment,
    /// When to sort it. Never after `earliest`.
    pub(super) sort_time: Moment,
}

impl Segment {
    /// Notes that the segment has left the inbox, so that it will be pushed again if need be.
    pub(super) fn dequeue(&self) -> Urgency {
        // Acquire: the sort time. Release: our use of the link, and the raised wake time.
        let earliest = Control(self.control.fetch_and(!QUEUED, AcqRel)).earliest();
        let sort_time = Moment::from_micros(self.sort_time.load(Relaxed));
        Urgency { earliest, sort_time: sort_time.min(earliest) }
    }

    /// Takes the timers that are in it now.
    pub(super) fn take(&self, each: impl FnMut(Held)) {
        // Acquire: the cells and their entries. Setting every bit of `earliest` makes it never.
        let before = self.control.fetch_or(Control::EMPTY.0 | SORTED, Acquire);
        // SAFETY: `len` has released those cells, and `SORTED` keeps them from being filled again.
        unsafe { Cells::take(&self.cells, (before & LEN_MASK) as usize, each) };
    }

    /// Makes a full segment new again, if its timers have all left it before any sort.
    fn reopen(&self) -> bool {
        let reopen =
            |control| (control & SORTED == 0).then_some(Control::EMPTY.0 | control & QUEUED);
        // Relaxed: a sort that comes after this looks at no cell, unless it acquires a later append.
        let is_new =
            self.cells.is_empty() && self.control.fetch_update(Relaxed, Relaxed, reopen).is_ok();
        if is_new {
            self.sort_time.store(Moment::NEVER.micros(), Relaxed);
        }
        is_new
    }

    fn is_sorted(&self) -> bool {
        Control(self.control.load(Relaxed)).has(SORTED)
    }
}

/// The shard has refused the segment, and will not look at it again. The last timer is still in its
/// cell, and must be cancelled before this is dropped.
#[must_use]
pub(super) struct Refused(#[expect(dead_code, reason = "keeps the cells")] Arc<Segment>);

/// One thread's segments.
#[derive(Default)]
pub(super) struct Appender {
    open: Option<Arc<Segment>>,
    /// How many cells of the open segment have been filled.
    len: usize,
    /// Full segments, oldest first. The thread reuses them by itself, so that its memory follows its
    /// live timers even if the shard gets no CPU time.
    full: VecDeque<Weak<Segment>>,
}

impl Appender {
    /// Appends a new timer, unless the shard's gate is past `limit`.
    #[inline]
    pub(super) fn append(
        &mut self,
        shards: &[Shard],
        entry: Unsorted,
        deadline: Moment,
        limit: Gate,
    ) -> Result<(), Refused> {
        let index = self.len;
        let segment = self.open(shards);
        // SAFETY: this cell is empty, and past `len`. The shard sorts the segment before it lets go
        // of it, and if it never gets it, `Refused` keeps it.
        unsafe { Cells::insert(&segment.cells, index, entry, shards[segment.shard].home()) };
        self.publish(shards, deadline, limit)
    }

    /// Appends a timer that was reset to earlier, and has left its old cell.
    pub(super) fn append_again(
        &mut self,
        shards: &[Shard],
        entry: Detached,
    ) -> Result<(), Refused> {
        let index = self.len;
        let segment = self.open(shards);
        // SAFETY: as in `append`.
        match unsafe { Cells::reinsert(&segment.cells, index, entry, shards[segment.shard].home()) }
        {
            Some(deadline) => self.publish(shards, deadline, Gate::Closed),
            None => Ok(()),
        }
    }

    #[inline]
    fn open(&mut self, shards: &[Shard]) -> &Segment {
        self.open.get_or_insert_with(|| next_segment(&mut self.full, &shards[0]))
    }

    /// Shows the cell that was just filled to the shard.
    #[inline]
    fn publish(&mut self, shards: &[Shard], deadline: Moment, limit: Gate) -> Result<(), Refused> {
        let segment = self.open.as_ref().expect("a cell of it was just filled");
        // Release: the cell and its entry.
        let earliest = Control(segment.control.fetch_add(1, Release)).earliest();
        self.len += 1;
        // So that even a timer for never lowers `earliest`, and is known to a shutdown.
        let deadline = deadline.min(Moment::LAST);
        if deadline < earliest || self.len == CELLS {
            return self.announce(shards, deadline.min(earliest), limit);
        }
        Ok(())
    }

    /// Tells the shard that the open segment is to be sorted sooner than it thinks.
    #[inline(never)]
    fn announce(&mut self, shards: &[Shard], earliest: Moment, limit: Gate) -> Result<(), Refused> {
        let segment = self.open.take().expect("a cell of it was just filled");
        let (shard, len) = (&shards[segment.shard], std::mem::take(&mut self.len));
        let mut needed_at = earliest;
        if len == CELLS {
            needed_at = sort_time(shard.common.clock.moment(), earliest);
            segment.sort_time.store(needed_at.micros(), Relaxed);
        }

        let lower = |control| Some(Control(control).with_earliest(earliest).0 | QUEUED);
        // Pairs with `dequeue`, in both directions.
        let before = segment.control.fetch_update(AcqRel, Relaxed, lower).expect("never refused");
        if !Control(before).has(QUEUED) {
            // SAFETY: we have set `QUEUED`.
            match unsafe { shard.inboxes.segments.push(Arc::clone(&segment), limit) } {
                None => return Err(Refused(segment)),
                // A shutdown may not keep the timer, and must not wait for its deadline to see that.
                Some(pushed) if pushed.gate == Gate::Closed => needed_at = Moment::ZERO,
                Some(_) => {}
            }
        }
        shard.request(needed_at);

        if len == CELLS {
            self.full.push_back(Arc::downgrade(&segment));
        } else {
            (self.open, self.len) = (Some(segment), len);
        }
        Ok(())
    }
}

/// An old segment that is empty again, or else a new one for the shard of this core.
#[cold]
fn next_segment(full: &mut VecDeque<Weak<Segment>>, any: &Shard) -> Arc<Segment> {
    for _ in 0..REUSE_TRIES.min(full.len()) {
        let Some(segment) = full.pop_front().and_then(|old| old.upgrade()) else { continue };
        if segment.reopen() {
            return segment;
        }
        if !segment.is_sorted() {
            full.push_back(Arc::downgrade(&segment));
        }
    }
    Arc::new(Segment {
        control: AtomicU64::new(Control::EMPTY.0),
        sort_time: AtomicU64::new(Moment::NEVER.micros()),
        link: UnsafeCell::new(ptr::null_mut()),
        cells: Cells::new(),
        shard: any.common.nearest_shard(),
    })
}

/// When to sort a segment that has become full: between a half and three quarters of the way to its
/// earliest deadline, and within [`MAX_AGE`].
///
/// The rest of the way is time to sort it in, however many segments are due together. The moment is a
/// round one, so that neighbouring segments share a wake-up.
fn sort_time(now: Moment, earliest: Moment) -> Moment {
    let way = earliest.since(now).min(MAX_AGE * 4 / 3).as_micros() as u64;
    let step = 1 << (way / 4).max(1).ilog2();
    Moment::from_micros((now.micros() + way * 3 / 4) / step * step).min(earliest)
}
