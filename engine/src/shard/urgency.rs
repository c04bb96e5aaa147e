//! When a shard looks at a segment, and when it sorts it.
//!
//! A segment is sorted when it is nearly due or nearly empty. Until then its timers cost the shard
//! nothing, and a well-filled segment takes no more memory than a wheel would.

use crate::clock::Moment;
use std::time::Duration;

/// How long the memory of a cancelled timer may be kept for the shard's convenience. It is the age of
/// a full segment at the first look, and how soon a shard reads its notices if nothing else wakes it.
pub(super) const TIDY_DELAY: Duration = Duration::from_secs(1);

/// What the shard learns of a segment as it takes it from the inbox.
#[derive(Clone, Copy)]
pub(super) struct Urgency {
    /// No unsorted timer in it is due before this.
    pub(super) earliest: Moment,
    /// When it got its last timer. Never, while it may get more.
    pub(super) closed_at: Moment,
}

impl Urgency {
    /// From when it is nearly due. For an open segment, which is small, that is its earliest deadline.
    /// A full one may be due together with ten thousand others, so it keeps a quarter of the way or
    /// more in hand.
    pub(super) fn sort_time(self) -> Moment {
        // Rounded only finely, because all that share the moment are dealt with in one turn.
        let way = self.earliest.since(self.closed_at);
        round_down(self.closed_at.after(way * 3 / 4), (way / 4).min(Duration::from_millis(1)))
            .min(self.earliest)
    }

    pub(super) fn first_look(self) -> Moment {
        self.next_look(self.closed_at)
    }

    /// The looks come at about doubling ages, so that an idle engine stays quiet.
    pub(super) fn next_look(self, now: Moment) -> Moment {
        let wait = now.since(self.closed_at).max(TIDY_DELAY);
        round_down(now.after(wait), wait / 4).min(self.sort_time())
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
