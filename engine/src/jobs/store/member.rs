//! One job as the store's thread sees it: what to write next, and what to make of the answer.

use super::clock::{Present, between};
use super::mirror::{Mirror, Phase};
use super::operation::Operation;
use super::record::{Record, Work};
use super::triggers::{Known, Triggers};
use super::{Change, Row, times};
use crate::jobs::abort::Alarm;
use crate::jobs::job::Job;
use crate::jobs::lock;
use crate::jobs::outcome::JobOutcome;
use crate::jobs::timeline::{Start, is_same_definition};
use crate::trigger::{RunOptions, later};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub(super) struct Member {
    job: Job,
    mirror: Arc<Mutex<Mirror>>,
    triggers: Triggers,
    starts_paused: bool,
    /// `None` while the table has no such row.
    seen: Option<Seen>,
    /// The last change that was sent. It is kept after an error, since it may have been made.
    sent: Option<Sent>,
    held: Option<Held>,
    /// Since when the store has refused changes although the row stayed the same.
    refused_since: Option<Instant>,
    /// When to [`propose`](Self::propose) again, if nothing happens before.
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
}

/// What follows if a change was made.
struct Sent {
    version: i64,
    /// How many of the mirror's operations it includes.
    operations: usize,
    /// It ends an attempt whose lease was lost, by this replica or another.
    has_lost_lease: bool,
    /// The deadline of the run that it claims.
    claim: Option<(SystemTime, RunOptions)>,
    /// Set if it takes or renews a lease.
    leased_at: Option<Present>,
}

struct Held {
    token: u64,
    renew_at: Instant,
    /// Tells the body of the lease's end, even if this thread is stuck in a call then.
    _alarm: Alarm,
}

impl Member {
    pub(super) fn new(job: Job, mirror: Arc<Mutex<Mirror>>, declared: Known, paused: bool) -> Self {
        let (triggers, look_at) = (Triggers::new(declared), Some(Instant::now()));
        let (seen, sent, held, refused_since) = (None, None, None, None);
        Self {
            job,
            mirror,
            triggers,
            starts_paused: paused,
            seen,
            sent,
            held,
            refused_since,
            look_at,
        }
    }

    pub(super) fn job(&self) -> &Job {
        &self.job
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
        self.look_at = Some(now + refused_for.max(Duration::from_millis(5)));
    }

    /// Whether it has operations that wait for the end of such a pause.
    pub(super) fn is_held_up(&self) -> bool {
        self.refused_since.is_some() && self.has_operations()
    }

    pub(super) fn lock_error(&self, lease: Duration) -> Option<String> {
        let is_locked = self.refused_since?.elapsed() >= lease / 3;
        is_locked.then(|| format!("the row of {:?} is locked", self.job.name()))
    }

    /// The next change of the row, if one is needed now or it `must_write`.
    pub(super) fn propose(&mut self, present: Present, must_write: bool) -> Option<Change> {
        self.look_at = None;
        let now = present.now.earliest;
        let mut mirror = lock(&self.mirror);
        let operations: Vec<Operation> = mirror.operations.iter().cloned().collect();
        let (declared, is_live) = (mirror.new_declaration.take(), !mirror.is_closed);
        drop(mirror);
        if let Some(declared) = declared {
            self.triggers.declared = declared;
        }
        let before = match &self.seen {
            Some(Seen { record: Some(record), .. }) => record.clone(),
            Some(Seen { record: None, .. }) => {
                let error = "its row is damaged, and deleting that starts the job afresh";
                self.set_obstacle(Some(JobOutcome::StoreFailed(error.to_owned())));
                return None;
            }
            None => Record::new(&self.triggers.declared.text, self.starts_paused, now),
        };

        let mut record = before.clone();
        let mut sent = Sent {
            version: RandomState::new().hash_one(()) as i64,
            operations: operations.len(),
            has_lost_lease: operations.iter().any(|operation| operation.is_fenced_out_by(&record)),
            claim: None,
            leased_at: None,
        };
        operations.iter().for_each(|operation| operation.apply(&mut record, now));
        if is_live {
            self.contest(&mut record, present);
        }
        self.renew(&mut record, &mut sent, present);
        let planned = self.plan_and_claim(&mut record, &mut sent, present);
        let is_needed = record != before || !operations.is_empty() || self.seen.is_none();
        self.refused_since.take_if(|_| !is_needed);
        let locked = self.lock_error(present.lease).map(JobOutcome::StoreFailed);
        self.set_obstacle(planned.err().or(locked));
        if !is_needed && !must_write {
            return None;
        }
        let change = Change {
            row: Row::encode(self.job.name(), sent.version, &record),
            replaces: self.seen.as_ref().map(|seen| seen.version),
            not_before: sent.claim.map_or(UNIX_EPOCH, |(deadline, _)| deadline),
        };
        (self.sent, self.look_at) = (Some(sent), Some(present.now.instant));
        Some(change)
    }

    /// Nobody can tell an old replica that restarts from a rollback, so the last one to start has its
    /// way. This mends the row if that replica then goes away.
    fn contest(&self, record: &mut Record, present: Present) {
        let (own, now) = (&self.triggers.declared.text, present.now.earliest);
        let is_unanswered = self.seen.as_ref().is_some_and(|seen| {
            stood_for_a_lease_at(seen.contest_since, present) <= present.now.instant
        });
        if is_same_definition(&record.declared, own)
            || record.contested_at.is_some() && is_unanswered
        {
            record.declare(own, now);
        } else {
            record.contested_at.get_or_insert(now);
        }
    }

    fn renew(&mut self, record: &mut Record, sent: &mut Sent, present: Present) {
        let Some(held) = &self.held else { return };
        let Some(lease) = record.lease_of(held.token) else { return };
        if held.renew_at <= present.now.instant {
            lease.until = later(present.now.latest, present.lease);
            sent.leased_at = Some(present);
        } else {
            self.look_at = Some(held.renew_at);
        }
    }

    fn plan_and_claim(
        &mut self,
        record: &mut Record,
        sent: &mut Sent,
        present: Present,
    ) -> Result<(), JobOutcome> {
        let (now, connected) = (present.now.earliest, present.connected.earliest);
        let trigger = self.triggers.get(&record.trigger, self.job.scheduler());
        let options = trigger.ask(|plan| {
            times::plan_next(record, plan);
            plan.options()
        })?;
        let Some((mut work, mut deadline)) = record.work(now, connected) else { return Ok(()) };

        let mut ready_at = present.now.instant_of(deadline);
        if let (Work::Takeover(lease), Some(seen)) = (work, &self.seen) {
            if lease.since.is_some() {
                ready_at = ready_at.max(stood_for_a_lease_at(seen.lease_since, present));
            }
        }
        if deadline > now || ready_at > present.now.instant {
            self.look_at = Some(self.look_at.map_or(ready_at, |at| at.min(ready_at)));
            return Ok(());
        }
        if let Work::Scheduled(slot) = &mut work {
            // A new rate counts from the old trigger's last run, but owes no run for each time since.
            let is_new_trigger = record.trigger_runs == 0 && record.last.is_some();
            if slot.start < connected || is_new_trigger {
                *slot =
                    trigger.ask(|plan| times::catch_up(*slot, record.trigger_runs, plan, now))?;
                deadline = slot.start.min(now);
            }
        }
        let mut mirror = lock(&self.mirror);
        // An operation that has come meanwhile may be a pause.
        let is_current = mirror.operations.len() == sent.operations;
        if matches!(mirror.phase, Phase::Idle) && !mirror.is_closed && is_current {
            sent.has_lost_lease |= record.expire_lease(now);
            if record.holds_takeover() {
                return Ok(());
            }
            mirror.phase = Phase::Claiming;
            record.claim(work, now, later(present.now.latest, present.lease));
            (sent.claim, sent.leased_at) = (Some((deadline, options)), Some(present));
        }
        Ok(())
    }

    fn set_obstacle(&self, obstacle: Option<JobOutcome>) {
        let previous = std::mem::replace(&mut lock(&self.mirror).obstacle, obstacle.clone());
        if let Some(new) = obstacle.filter(|new| previous.as_ref() != Some(new)) {
            self.job.report_later(new);
        }
    }

    /// Takes in the row as the store has it, which is also how a change is found to have been made.
    pub(super) fn observe(&mut self, row: Option<&Row>, present: Present) {
        let instant = present.now.instant;
        self.look_at = Some(instant);
        if row.map(|row| row.version) == self.seen.as_ref().map(|seen| seen.version) {
            return self.end_claiming();
        }
        self.refused_since = None;
        let made =
            self.sent.take().filter(|sent| row.is_some_and(|row| row.version == sent.version));
        let mut record = row.and_then(Row::decode);
        self.seen = row.map(|row| {
            let old = self.seen.as_ref().and_then(|seen| Some((seen, seen.record.as_ref()?)));
            let both = old.zip(record.as_ref());
            let same_lease = both.filter(|((_, old), new)| old.lease == new.lease);
            let same_contest = both.filter(|((_, old), new)| old.contested_at == new.contested_at);
            Seen {
                version: row.version,
                record: record.clone(),
                lease_since: same_lease.map_or(instant, |((seen, _), _)| seen.lease_since),
                contest_since: same_contest.map_or(instant, |((seen, _), _)| seen.contest_since),
            }
        });
        self.held
            .take_if(|held| record.as_mut().and_then(|new| new.lease_of(held.token)).is_none());
        self.update_mirror(record, made, present);
    }

    fn update_mirror(&mut self, record: Option<Record>, made: Option<Sent>, present: Present) {
        let scheduler_now = self.job.scheduler().now();
        let mut mirror = lock(&self.mirror);
        mirror.has_been_read = true;
        if let Some(record) = record {
            mirror.record = record;
        }
        if self.held.is_none() {
            mirror.lease_end = None;
        }
        mirror.operations.drain(..made.as_ref().map_or(0, |made| made.operations));
        let (token, lease) = (mirror.record.token, mirror.record.lease);
        let leased_at = made.as_ref().and_then(|made| made.leased_at).map(|at| at.now.instant);
        if let Some(leased_at) = leased_at {
            (mirror.token, mirror.lease_end) = (token, Some(leased_at + present.lease));
        }
        let claim = made.as_ref().and_then(|made| made.claim).zip(lease);
        if let Some(((deadline, options), lease)) = claim {
            let lateness = between(deadline, present.now.earliest);
            let deadline = scheduler_now.checked_sub(lateness).unwrap_or(scheduler_now);
            mirror.phase = Phase::Claimed(Start { attempt: lease.attempt, deadline, options });
            if mirror.is_closed {
                mirror.release();
            }
        }
        drop(mirror);

        if let Some(leased_at) = leased_at {
            let left = (leased_at + present.lease).saturating_duration_since(Instant::now());
            let renew_at = leased_at + present.lease / 3;
            self.held = Some(Held { token, renew_at, _alarm: Alarm::after(left, &self.job) });
        }
        if made.is_some_and(|made| made.has_lost_lease) {
            self.job.report_later(JobOutcome::LeaseLost);
        }
        if claim.is_some() {
            self.job.wake_task();
        }
        self.job.check_deadlines();
        self.end_claiming();
    }

    /// The store has answered or failed, so a stop need not wait for it any longer.
    pub(super) fn end_claiming(&self) {
        let mut mirror = lock(&self.mirror);
        if let Phase::Claiming = mirror.phase {
            mirror.phase = Phase::Idle;
        }
        let is_closed = mirror.is_closed;
        drop(mirror);
        if is_closed {
            self.job.wake_waiters();
        }
    }
}

/// An outage does not count, so that the others get a whole lease to be heard after it.
fn stood_for_a_lease_at(since: Instant, present: Present) -> Instant {
    since.max(present.connected.instant) + present.lease
}
