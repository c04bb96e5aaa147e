//! One thread's segments: which one a new timer goes into, and when the shard is told.

use super::inbox::Gate;
use super::reuse::FullSegments;
use super::segment::{Push, Segment};
use super::urgency::Urgency;
use super::{BATCH, Shard};
use crate::clock::Moment;
use crate::entry::{CELLS, Cells, Detached, Found, Unsorted};
use crate::sync::{Arc, MODEL};
use std::time::Duration;

/// A thread has one open segment for each doubling of the delay, from 1 ms to 2 s. A segment is sorted
/// as a whole, so one short timeout would otherwise take many long ones with it. More classes would
/// part timers more finely, at a kilobyte each for every thread.
const CLASSES: usize = if MODEL { 1 } else { 12 };
/// Delays under `2^n` µs are not told apart, because all of them are sorted soon anyway.
const SHORTEST_CLASS_BITS: u32 = 10;

/// A thread that fills a segment within this time spreads its new segments over all the shards, so that
/// every worker fires a share. The rate is then 500,000 timers a second. At a lower rate one worker keeps up,
/// and several would only wake more often.
const BUSY: Duration = Duration::from_micros(250);

/// The shard has refused the segment, and will not look at it again. The last timer is still in its
/// cell, and the caller must try to cancel that timer before dropping this value.
#[must_use]
pub(super) struct Refused {
    segment: Arc<Segment>,
    cell: usize,
}

impl Drop for Refused {
    /// Another thread's cancel or reset may have come first, and still be on its way to the cell. So
    /// we take the sorter's part, which keeps the cells alive for the other thread.
    fn drop(&mut self) {
        let Self { segment, cell } = self;
        // SAFETY: this thread has filled the cell, and fills no more of this segment.
        unsafe {
            Cells::take(&segment.cells, *cell..*cell + 1, |found| {
                assert!(matches!(found, Found::Leftover(_)), "a refused timer was left waiting");
            });
        }
    }
}

/// Which shards an appender's segments go to.
pub(super) enum Destination {
    Only(usize),
    /// The thread's own shard, once it has one, unless it is [busy](BUSY).
    Any(Option<usize>),
}

struct Open {
    segment: Arc<Segment>,
    /// How many of its cells have been filled.
    len: usize,
    /// The earliest turn that this thread has requested since it last pushed the segment.
    requested: Moment,
    /// No later than when the segment got its first timer.
    opened_at: Moment,
}

pub(super) struct Appender {
    open: [Option<Open>; CLASSES],
    /// The time of the last push or full segment, which is close enough to the present to choose a class.
    recent: Moment,
    full: std::sync::Arc<FullSegments>,
    pub(super) target: Destination,
    /// Whether the last full segment was filled [quickly](BUSY), and before the shard had taken any of it.
    is_busy: bool,
    /// How many segments have been spread over the shards.
    turn: usize,
    pushes: usize,
}

impl Appender {
    pub(super) fn new(now: Moment, target: Destination) -> Self {
        Self {
            open: Default::default(),
            recent: now,
            full: std::sync::Arc::default(),
            target,
            is_busy: false,
            turn: 0,
            pushes: 0,
        }
    }

    /// Appends a new timer, unless the shard's gate is past `limit`. Only a push can be refused, and
    /// `before_a_push` is called while the shard cannot see the timer yet.
    #[inline(always)]
    pub(super) fn append(
        &mut self,
        shards: &[Shard],
        entry: Unsorted,
        deadline: Moment,
        limit: Gate,
        before_a_push: impl FnOnce(),
    ) -> Result<(), Refused> {
        let class = self.class_of(deadline);
        let Open { segment, len, .. } = self.open(class, shards);
        // SAFETY: this cell is empty, and not published yet. The shard sorts a segment before it lets go
        // of the cells. If the shard refuses the segment, `Refused` keeps the cells.
        unsafe { Cells::insert(&segment.cells, *len, entry, shards[segment.shard].home()) };
        self.publish(class, shards, deadline, limit, before_a_push)
    }

    /// Appends a timer that was reset to earlier, and has left its old cell.
    pub(super) fn append_again(
        &mut self,
        shards: &[Shard],
        entry: Detached,
        deadline_hint: Moment,
    ) -> Result<(), Refused> {
        let class = self.class_of(deadline_hint);
        let Open { segment, len, .. } = self.open(class, shards);
        // SAFETY: as in `append`.
        match unsafe { Cells::reinsert(&segment.cells, *len, entry, shards[segment.shard].home()) }
        {
            Some(deadline) => self.publish(class, shards, deadline, Gate::Closed, || ()),
            None => Ok(()),
        }
    }

    /// Has the open segments looked at soon. Nothing more will be appended to them, and each would
    /// otherwise keep its memory until its earliest deadline, even if that timer is cancelled.
    pub(super) fn close(&mut self, shards: &[Shard]) {
        // The thread may be ending, which is no time to ask a simulated clock.
        let look = Urgency { earliest: Moment::NEVER, closed_at: self.recent }.first_look();
        for Open { segment, .. } in self.open.iter_mut().filter_map(Option::take) {
            let shard = &shards[segment.shard];
            if segment.close(self.recent) == Push::Needed {
                // SAFETY: setting `QUEUED` has given us the right to the link. A sealed shard has
                // sorted every timer in the segment.
                unsafe { shard.inboxes.segments.push(segment, Gate::Closed) };
            }
            shard.request(look);
        }
    }

    #[inline]
    fn class_of(&self, deadline: Moment) -> usize {
        let delay = deadline.micros().saturating_sub(self.recent.micros());
        ((delay >> SHORTEST_CLASS_BITS | 1).ilog2() as usize).min(self.open.len() - 1)
    }

    #[inline]
    fn open(&mut self, class: usize, shards: &[Shard]) -> &Open {
        self.open[class].get_or_insert_with(|| {
            let (segment, requested) = self.full.reuse().unwrap_or_else(|| {
                let shard = match self.target {
                    Destination::Only(shard) => shard,
                    Destination::Any(_) if self.is_busy => {
                        self.turn += 1;
                        self.turn % shards.len()
                    }
                    Destination::Any(ref mut own) => {
                        shards[0].common.choose_shard(own, shards.len())
                    }
                };
                (Segment::new(shard, std::sync::Arc::clone(&self.full)), Moment::NEVER)
            });
            Open { segment, len: 0, requested, opened_at: self.recent }
        })
    }

    /// Shows the cell that was just filled to the shard.
    #[inline(always)]
    fn publish(
        &mut self,
        class: usize,
        shards: &[Shard],
        deadline: Moment,
        limit: Gate,
        before_a_push: impl FnOnce(),
    ) -> Result<(), Refused> {
        let open = self.open[class].as_mut().expect("a cell of it was just filled");
        open.len += 1;
        // So that even a timer for never lowers the earliest deadline, and is known to a shutdown.
        let deadline = deadline.min(Moment::LAST);
        if open.len < CELLS && open.segment.try_publish(deadline) {
            return Ok(());
        }
        before_a_push();
        self.announce(class, shards, deadline, limit)
    }

    /// Publishes a cell that fills the segment or has its earliest deadline, and tells the shard.
    ///
    /// The push comes before the request, so that a turn which the request causes finds the segment.
    #[inline(never)]
    fn announce(
        &mut self,
        class: usize,
        shards: &[Shard],
        deadline: Moment,
        limit: Gate,
    ) -> Result<(), Refused> {
        let Open { segment, len, mut requested, opened_at } =
            self.open[class].take().expect("a cell of it was just filled");
        let (shard, earliest) = (&shards[segment.shard], deadline.min(segment.earliest()));
        let closed_at = (len == CELLS).then(|| {
            self.recent = shard.common.clock.moment();
            self.is_busy = self.recent.since(opened_at) < BUSY && !segment.is_sorted();
            self.recent
        });

        let mut needed_at =
            closed_at.map_or(earliest, |closed_at| Urgency { earliest, closed_at }.first_look());
        if segment.publish_earlier(earliest, closed_at) == Push::Needed {
            requested = Moment::NEVER;
            // SAFETY: setting `QUEUED` has given us the right to the link.
            match unsafe { shard.inboxes.segments.push(Arc::clone(&segment), limit) } {
                None => return Err(Refused { segment, cell: len - 1 }),
                // A shutdown may not keep the timer, and must not wait for the deadline to find out.
                Some(pushed) if pushed.gate == Gate::Closed => needed_at = Moment::ZERO,
                Some(_) => self.recent = shard.common.clock.moment(),
            }
            self.pushes += 1;
            // A turn takes in all the segments of the inbox, and so must never find thousands.
            if self.pushes % BATCH == 0 {
                needed_at = needed_at.min(self.recent);
            }
        }
        // No push was needed if `requested` is set, so the segment is still in the inbox, even after a reuse.
        // A turn is coming for it by then, and will read the new deadline.
        if needed_at < requested {
            shard.request(needed_at);
            requested = needed_at;
        }

        if len == CELLS {
            self.full.push(&segment, requested);
        } else {
            self.open[class] = Some(Open { segment, len, requested, opened_at });
        }
        Ok(())
    }
}
