//! The database's clock, as far as a replica knows it. The replica's own wall clock plays no part.

use crate::jobs::life::{Present, before, between};
use crate::trigger::later;
use std::time::{Duration, Instant, SystemTime};

/// Two readings that disagree by more than this show a step of the clock, and not its drift.
const LEAST_STEP: Duration = Duration::from_secs(1);

/// Bounds on what the database's clock showed at one instant.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) instant: Instant,
    /// Deadlines go by this, so that no run is early.
    pub(super) earliest: SystemTime,
    /// Leases count from this, so that none ends sooner in the database than here.
    pub(super) latest: SystemTime,
}

impl Bounds {
    /// From a call that was `sent`, read `time`, and has `returned`.
    pub(super) fn new(time: SystemTime, sent: Instant, returned: Instant) -> Self {
        Self { instant: returned, earliest: time, latest: later(time, returned - sent) }
    }

    pub(super) fn instant_of(self, time: SystemTime) -> Instant {
        Present::new(self.earliest, self.instant).instant_of(time)
    }

    /// For an instant that has passed.
    pub(super) fn time_of(self, instant: Instant) -> SystemTime {
        before(self.earliest, self.instant - instant)
    }

    fn at(self, instant: Instant) -> Self {
        let passed = instant - self.instant;
        Self { instant, earliest: later(self.earliest, passed), latest: later(self.latest, passed) }
    }
}

/// What a replica knows of time while it is in touch with the database.
#[derive(Clone, Copy)]
pub(super) struct Contact {
    pub(super) now: Bounds,
    pub(super) lease: Duration,
    /// Since when there has been no break.
    pub(super) since: Instant,
    /// The same on the database's clock.
    connected_at: SystemTime,
    /// The same, or else when that clock last jumped ahead.
    woke_at: SystemTime,
    /// The latest time that the clock has shown since then.
    peak: SystemTime,
    /// Whether the last answer has shown a step of that clock, and how far back it went.
    pub(super) has_stepped: bool,
    pub(super) put_back: Duration,
}

impl Contact {
    /// With the answer to a call. `last` is as of the answer before, unless a call has failed since.
    pub(super) fn new(now: Bounds, lease: Duration, last: Option<Self>) -> Self {
        let time = now.earliest;
        // A long silence is a break too: the process or the database stood still.
        let Some(last) = last.filter(|last| now.instant - last.now.instant < lease / 2) else {
            let (since, has_stepped, put_back) = (now.instant, false, Duration::ZERO);
            return Self {
                now,
                lease,
                since,
                connected_at: time,
                woke_at: time,
                peak: now.latest,
                has_stepped,
                put_back,
            };
        };
        let expected = last.now.at(now.instant);
        let (earliest, latest) = (time.max(expected.earliest), now.latest.min(expected.latest));
        let has_jumped = between(expected.latest, time) > LEAST_STEP;
        let put_back = between(now.latest, expected.earliest);
        Self {
            // The older reading narrows the new one, unless they disagree.
            now: if earliest <= latest { Bounds { earliest, latest, ..now } } else { now },
            connected_at: last.connected_at.min(time),
            woke_at: if has_jumped { time } else { last.woke_at.min(time) },
            peak: last.peak.max(expected.latest).max(now.latest),
            has_stepped: has_jumped || put_back > LEAST_STEP,
            put_back,
            ..last
        }
    }

    pub(super) fn at(self, instant: Instant) -> Self {
        Self { now: self.now.at(instant), ..self }
    }

    /// A jump ahead cannot be told from a replica that was suspended, so it counts as time that has
    /// passed. A calendar makes one run of that by itself, and a rate must be told to.
    pub(super) fn present(self, is_calendar: bool) -> Present {
        let down_until = if is_calendar { self.connected_at } else { self.woke_at };
        Present {
            down_until,
            woke_at: self.woke_at,
            peak: self.peak,
            ..Present::on_another_clock(self.now.earliest)
        }
    }

    /// When something that has not changed `since` will have stood for a lease. An outage does not count,
    /// so that the others get a whole lease to be heard after it.
    pub(super) fn a_lease_after(self, since: Instant) -> Instant {
        since.max(self.since) + self.lease
    }
}
