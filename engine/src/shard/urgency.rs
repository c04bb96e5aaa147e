//! When a shard looks at a segment, and when it sorts it.
//!
//! A segment is sorted when it is nearly due or nearly empty. Until then its timers cost the shard
//! nothing, and a well-filled segment takes no more memory than a wheel would.

use crate::clock::Moment;
use std::time::Duration;

/// How long the memory of a cancelled timer may be kept for the shard's convenience. A shard first
/// looks at a full segment of this age, and reads its notices after this time if nothing else wakes it.
/// A shorter time would free memory sooner, and wake an idle engine more often.
pub(super) const TIDY_DELAY: Duration = Duration::from_secs(1);

/// A look or a sort may come early by one part in this many of the wait for it. A greater part would
/// leave more time to sort and share more wake-ups, and would sort more timers that are cancelled later.
const LEEWAY: u32 = 4;

/// The most by which sort times are rounded. All segments that share a time are dealt with in one turn,
/// so a coarser step would save wake-ups, and make that turn longer.
const COARSEST_STEP: Duration = Duration::from_millis(1);

/// What the shard learns of a segment as it takes it from the inbox.
#[derive(Clone, Copy)]
pub(super) struct Urgency {
    /// No unsorted timer of the segment is due before this.
    pub(super) earliest: Moment,
    /// When the segment got its last timer. Never, while it may get more.
    pub(super) closed_at: Moment,
}

impl Urgency {
    /// From when the segment is nearly due. An open segment is small, and waits until its earliest
    /// deadline. A full segment may be due together with ten thousand others, and so gets the [`LEEWAY`].
    pub(super) fn sort_time(self) -> Moment {
        let way = self.earliest.since(self.closed_at);
        let leeway = way / LEEWAY;
        round_down(self.closed_at.after(way - leeway), leeway.min(COARSEST_STEP)).min(self.earliest)
    }

    pub(super) fn first_look(self) -> Moment {
        self.next_look(self.closed_at)
    }

    /// The looks come at about doubling ages, so that an idle engine stays quiet.
    pub(super) fn next_look(self, now: Moment) -> Moment {
        let wait = now.since(self.closed_at).max(TIDY_DELAY);
        round_down(now.after(wait), wait / LEEWAY).min(self.sort_time())
    }
}

/// A round moment, up to `leeway` before `moment`, so that neighbouring segments share a wake-up.
fn round_down(moment: Moment, leeway: Duration) -> Moment {
    let step = 1 << (leeway.as_micros() as u64).max(1).ilog2();
    if moment == Moment::NEVER {
        moment
    } else {
        Moment::from_micros(moment.micros() / step * step)
    }
}
