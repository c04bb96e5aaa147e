//! What a program, an operator or a run can do to a record.

use super::attempt::{Attempt, End, Token};
use super::record::{Last, Lease, Next, Record, Slot};
use super::time::between;
use crate::jobs::outcome::JobOutcome;
use crate::jobs::status::JobRun;
use crate::trigger::{Request, later};
use std::mem;
use std::time::{Duration, SystemTime};

/// A run that was cut short waits this long, so that a runtime that drops every future cannot spin.
const HANDOVER_PAUSE: Duration = Duration::from_secs(1);

/// A run is given up when so many attempts in a row have lost their lease, because its body may be what
/// kills the replicas. With fewer, two unrelated crashes would drop a run.
const MOST_LOSSES: u32 = 3;

/// Only so many waiting calls of `run_now` keep their time. The runs of the others count as on time.
const TIMED_REQUESTS: u64 = 64;

#[derive(Clone)]
pub(in crate::jobs) enum Operation {
    /// The program defines the job with this trigger. An operator's choice stands until that changes.
    Declare(Option<String>),
    Reschedule(Option<String>),
    Pause,
    Resume,
    RunNow,
    /// Gives back a claim whose attempt never began, with its slot if it was the trigger's run.
    Release(Token, Option<Slot>),
    /// The attempt goes on past its time limit.
    Overrun(Token),
    Finish(Token, End),
    /// The holder of the lease has been silent for too long.
    Expire,
    /// Gives up the run, whoever has it.
    Abandon,
}

/// Whether two triggers' texts define the same job. A first delay is often worked out at each start of
/// the program, so it makes no difference. A trigger without a text is like no other.
pub(in crate::jobs) fn is_same_definition(one: Option<&str>, other: Option<&str>) -> bool {
    let is_lasting = |part: &&str| !part.starts_with("first after ");
    one.zip(other).is_some_and(|(one, other)| {
        one == other || one.split("; ").filter(is_lasting).eq(other.split("; ").filter(is_lasting))
    })
}

impl Record {
    /// Returns whether another trigger is in force now.
    pub(in crate::jobs) fn apply(&mut self, operation: &Operation, now: SystemTime) -> bool {
        match operation {
            Operation::Declare(trigger) => return self.declare(trigger, now),
            Operation::Reschedule(trigger) => return self.reschedule(trigger, now),
            Operation::Pause => self.is_paused = true,
            Operation::Resume if mem::take(&mut self.is_paused) => self.resumed_at = Some(now),
            Operation::Resume => {}
            Operation::RunNow => self.request(now),
            Operation::Release(token, slot) => self.release(*token, *slot, now),
            Operation::Overrun(token) => self.overrun(*token),
            Operation::Finish(token, end) => self.finish(*token, end, now),
            Operation::Expire => self.expire(now),
            Operation::Abandon => self.abandon(now),
        }
        false
    }

    /// A changed definition replaces the trigger in force. A rate counts on from the last run.
    fn declare(&mut self, trigger: &Option<String>, now: SystemTime) -> bool {
        let is_same =
            |known: &Option<String>| is_same_definition(known.as_deref(), trigger.as_deref());
        self.contested_at = None;
        if is_same(&self.declared) {
            return false;
        }
        self.declared.clone_from(trigger);
        if trigger.is_none() {
            // Such a trigger may keep its own count, so it cannot go on from another's run.
            return self.reschedule(trigger, now);
        }
        if is_same(&self.trigger) {
            return false;
        }
        let (next, is_paused) = (self.next, self.is_paused);
        self.change_trigger(trigger, now);
        match next {
            Next::AfterRun => self.next = next,
            // A run whose time has come is still owed.
            Next::At(slot) if !is_paused && slot.start <= now => {
                (self.next, self.planned_at) =
                    (Next::At(Slot { counts: false, ..slot }), Some(now));
            }
            _ => {}
        }
        true
    }

    fn reschedule(&mut self, trigger: &Option<String>, now: SystemTime) -> bool {
        let is_new = trigger.is_none() || self.trigger != *trigger || self.next == Next::Never;
        if is_new {
            self.change_trigger(trigger, now);
            self.last = self.last.map(|last| Last { started: None, ..last });
        }
        is_new
    }

    /// A run that only waits out its jitter still happens.
    fn change_trigger(&mut self, trigger: &Option<String>, now: SystemTime) {
        if let Some(slot) = self.slot().filter(|slot| (slot.scheduled..slot.start).contains(&now)) {
            self.follow_up = Some((Attempt::first(slot.scheduled, slot.skipped), slot.start));
            self.last = Some(Last::on_time(slot.scheduled));
        }
        self.last = self.last.map(|last| Last { jitter: Duration::ZERO, ..last });
        (self.trigger, self.trigger_error) = (trigger.clone(), None);
        (self.trigger_runs, self.next) = (0, Next::Ask(now));
    }

    fn request(&mut self, now: SystemTime) {
        if self.requests < TIMED_REQUESTS && self.requests == self.requested_at.len() as u64 {
            self.requested_at.push_back(now);
        }
        self.requests += 1;
    }

    fn release(&mut self, token: Token, slot: Option<Slot>, now: SystemTime) {
        let slot = slot.filter(|_| self.next == Next::AfterRun);
        let Some(lease) = self.lease_of(token) else { return };
        if let Some(slot) = slot {
            self.trigger_runs = self.trigger_runs.saturating_sub(slot.counts.into());
            (self.lease, self.next) = (None, Next::At(slot));
        } else {
            lease.attempt.number = lease.attempt.number.saturating_sub(1);
            (lease.since, lease.until) = (None, now);
        }
    }

    fn overrun(&mut self, token: Token) {
        if self.lease_of(token).is_some_and(|lease| !mem::replace(&mut lease.has_overrun, true)) {
            self.tally.count_failure();
        }
    }

    fn finish(&mut self, token: Token, end: &End, now: SystemTime) {
        let Some(lease) = self.lease_of(token).cloned() else { return };
        self.tally.record(end.run.clone(), end.has_overrun);
        self.lease = None;
        match end.request {
            Request::Stop => (self.next, self.follow_up) = (Next::Never, None),
            Request::NextIn(delay) if self.next == Next::AfterRun => {
                (self.next, self.planned_at) =
                    (Next::At(Slot::exactly(later(now, delay))), Some(now));
                self.resumed_at = None;
            }
            Request::None if end.was_cut_short => {
                let until = later(now, HANDOVER_PAUSE);
                self.lease = Some(Lease { since: None, until, losses: 0, ..lease });
            }
            _ => {
                let follow_up = end.follow_up(now).map(|(next, pause)| (next, later(now, pause)));
                self.follow_up = self.follow_up.or(follow_up);
            }
        }
        self.ask_after_the_run(now);
    }

    fn expire(&mut self, now: SystemTime) {
        let Some(lease) = self.fail_the_attempt(JobOutcome::LeaseLost, now) else { return };
        lease.losses += 1;
        if lease.losses >= MOST_LOSSES {
            self.lease = None;
            self.ask_after_the_run(now);
        }
    }

    fn abandon(&mut self, now: SystemTime) {
        self.fail_the_attempt(JobOutcome::Failed("an operator has abandoned the run".into()), now);
        self.lease = None;
        self.ask_after_the_run(now);
    }

    /// Ends the attempt in progress without its replica, whose own result is then ignored.
    fn fail_the_attempt(&mut self, outcome: JobOutcome, now: SystemTime) -> Option<&mut Lease> {
        let lease = self.lease.as_mut()?;
        let (Attempt { scheduled, number, .. }, started) = (lease.attempt, lease.since.take()?);
        let (lateness, duration) = (between(scheduled, started), between(started, now));
        let run = JobRun { scheduled, attempt: number, started, lateness, duration, outcome };
        self.tally.record(run, lease.has_overrun);
        self.token.0 += 1;
        Some(lease)
    }

    fn ask_after_the_run(&mut self, now: SystemTime) {
        if self.next == Next::AfterRun {
            // After a pause within the run, none of the times that the run has missed is made up for.
            (self.next, self.resumed_at) = (Next::Ask(now), self.resumed_at.and(Some(now)));
        }
    }
}
