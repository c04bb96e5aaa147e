//! One job as the store's thread sees it: what to write next, and what to make of the answer.

mod observe;
mod propose;

pub(super) use propose::Draft;

use super::mirror::{Mirror, RunPhase};
use super::triggers::Triggers;
use crate::jobs::abort::DeadlineCheck;
use crate::jobs::job::Job;
use crate::jobs::life::{Record, Token};
use crate::jobs::limit::Permit;
use crate::jobs::lock;
use crate::jobs::outcome::JobOutcome;
use crate::jobs::timeline::{Definition, Start};
use std::mem;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// The first pause after a change that was refused. A shorter one would only poll a locked row.
const FIRST_BACK_OFF: Duration = Duration::from_millis(5);

pub(super) struct Member {
    job: Job,
    mirror: Arc<Mutex<Mirror>>,
    triggers: Triggers,
    replica: Arc<str>,
    starts_paused: bool,
    permit: Permit,
    /// `None` while the table has no such row.
    seen: Option<Seen>,
    /// The last change that was sent. It is kept after an error, since it may have been made.
    sent: Option<Sent>,
    tenure: Option<Tenure>,
    /// Since when the store has refused changes although the row stayed the same.
    refused_since: Option<Instant>,
    /// How far the database's clock was seen to go back, until the record has been told.
    pub(super) put_back: Duration,
    /// When to make a [draft](Self::draft) again, if nothing happens before.
    pub(super) look_at: Option<Instant>,
}

struct Seen {
    version: i64,
    /// `None` if the row is damaged.
    record: Option<Record>,
    /// Since when the lease has been the same. It must stand still for its whole length on this
    /// replica's monotonic clock, so that no wall clock that jumps or differs can cut it short.
    lease_since: Instant,
    /// The same for the contest of the declaration.
    contest_since: Instant,
    /// When to read the row again, to learn the run after another replica's. `None` until that is known.
    reread_at: Option<Option<Instant>>,
}

/// What follows if a change was made.
struct Sent {
    version: i64,
    /// How many of the mirror's operations it includes.
    operations: usize,
    /// What the hook is to hear of.
    failures: Vec<JobOutcome>,
    claim: Option<Start>,
    /// Set if it takes or renews a lease.
    leased: Option<(Token, Instant)>,
}

/// This replica's hold on a lease.
struct Tenure {
    token: Token,
    renew_at: Instant,
    /// Tells the body of the lease's end, even if this thread is stuck in a call then.
    alarm: DeadlineCheck,
}

impl Member {
    pub(super) fn new(
        job: Job,
        mirror: Arc<Mutex<Mirror>>,
        definition: Definition,
        permit: Permit,
    ) -> Self {
        Self {
            job,
            mirror,
            triggers: Triggers::new(definition.trigger),
            replica: definition.replica,
            starts_paused: definition.is_paused,
            permit,
            seen: None,
            sent: None,
            tenure: None,
            refused_since: None,
            put_back: Duration::ZERO,
            look_at: None,
        }
    }

    pub(super) fn name(&self) -> &str {
        self.job.name()
    }

    /// Whether the job has stopped, and has nothing left to save.
    pub(super) fn is_done(&self) -> bool {
        let state = self.job.state();
        state.is_stopped() && state.is_idle()
    }

    pub(super) fn has_operations(&self) -> bool {
        !lock(&self.mirror).operations.is_empty()
    }

    /// The row is locked, or its time has not come. The pauses double, until a load cuts them short.
    pub(super) fn back_off(&mut self, now: Instant) {
        let refused_for = now - *self.refused_since.get_or_insert(now);
        self.look_at = Some(now + refused_for.max(FIRST_BACK_OFF));
    }

    /// Whether it has operations that wait for the end of such a pause.
    pub(super) fn is_held_up(&self) -> bool {
        self.refused_since.is_some() && self.has_operations()
    }

    pub(super) fn lock_error(&self, now: Instant, lease: Duration) -> Option<String> {
        let is_locked = now - self.refused_since? >= lease / 3;
        is_locked.then(|| format!("the row of {:?} is locked", self.name()))
    }

    /// Whether another replica has not renewed its lease in time.
    pub(super) fn sees_a_silent_holder(&self, now: Instant, lease: Duration) -> bool {
        let is_running = |seen: &Seen| seen.record.as_ref().and_then(Record::running).is_some();
        let seen = self.seen.as_ref().filter(|seen| self.tenure.is_none() && is_running(seen));
        seen.is_some_and(|seen| now - seen.lease_since >= lease / 3)
    }

    /// Nobody could write for a while, so the other replicas count this one's lease anew.
    pub(super) fn extend_lease(&mut self, now: Instant, length: Duration) {
        let mut mirror = lock(&self.mirror);
        let Some(tenure) = self.tenure.as_mut().filter(|_| mirror.has_lease(now)) else { return };
        mirror.lease_end = mirror.lease_end.max(Some(now + length));
        let left = mirror.lease_end.map_or(length, |end| end - now);
        drop(mirror);
        tenure.alarm = DeadlineCheck::after(left, &self.job);
    }

    /// The store has answered or failed, so a stop need not wait for it any longer.
    pub(super) fn end_claiming(&self) {
        let mut mirror = lock(&self.mirror);
        if let RunPhase::Claiming = mirror.phase {
            mirror.phase = RunPhase::Idle;
        }
        let is_closed = mirror.is_closed;
        drop(mirror);
        if is_closed {
            self.job.wake_waiters();
        }
    }

    fn set_obstacle(&self, obstacle: Option<JobOutcome>) {
        let previous = mem::replace(&mut lock(&self.mirror).obstacle, obstacle.clone());
        if let Some(new) = obstacle.filter(|new| previous.as_ref() != Some(new)) {
            self.job.report_later(new);
        }
    }

    fn look_by(&mut self, instant: Instant) {
        self.look_at = Some(self.look_at.map_or(instant, |at| at.min(instant)));
    }
}
