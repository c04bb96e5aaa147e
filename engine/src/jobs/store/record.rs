//! What a row says about its job, and the rules by which that changes. All times are the database's.

use super::clock::between;
use crate::jobs::outcome::JobOutcome;
use crate::jobs::status::{JobRun, JobState, JobStatus, Tally};
use crate::jobs::timeline::{Attempt, End, is_same_definition};
use crate::trigger::{Request, later};
use std::time::{Duration, SystemTime};

/// A run that was cut short waits this long, so that a runtime that drops every future cannot spin.
const HANDOVER_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq)]
pub(super) struct Record {
    /// The text of the trigger that the program defines the job with.
    pub(super) declared: String,
    /// Set by a replica that defines another, and cleared by one that defines this. If it stays set,
    /// the replicas that declared this one are gone.
    pub(super) contested_at: Option<SystemTime>,
    /// The text of the trigger in force.
    pub(super) trigger: String,
    pub(super) is_paused: bool,
    /// Set until the runs that were missed in a pause have been passed over.
    pub(super) resumed_at: Option<SystemTime>,
    pub(super) requests: u64,
    pub(super) next: Next,
    pub(super) trigger_runs: u64,
    pub(super) last: Option<Last>,
    /// A retry, or another run outside the schedule. The next scheduled run replaces it.
    pub(super) follow_up: Option<(Attempt, SystemTime)>,
    /// Each claim raises it. Only the replica that has it may renew or end the lease.
    pub(super) token: u64,
    pub(super) lease: Option<Lease>,
    pub(super) tally: Tally,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Next {
    At(Slot),
    /// The first attempt at the trigger's run is in progress.
    AfterRun,
    /// The trigger is to be asked, with this time as the present.
    Ask(SystemTime),
    Never,
}

/// A run that the trigger has asked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slot {
    pub(super) scheduled: SystemTime,
    /// With jitter.
    pub(super) start: SystemTime,
    /// The longest that the jitter could have been.
    pub(super) window: Duration,
    pub(super) skipped: u64,
    /// Whether it counts among the runs of the trigger in force.
    pub(super) counts: bool,
}

/// The last scheduled run.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Last {
    pub(super) scheduled: SystemTime,
    /// `None` after a `reschedule`, whose trigger is to begin afresh.
    pub(super) started: Option<SystemTime>,
    pub(super) jitter: Duration,
}

/// An attempt that has not been seen to its end. From `until` on, another replica may make the next.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Lease {
    pub(super) attempt: Attempt,
    /// `None` once its replica has given it up, or has been found silent.
    pub(super) since: Option<SystemTime>,
    pub(super) until: SystemTime,
}

/// What may be claimed next.
#[derive(Clone, Copy)]
pub(super) enum Work {
    Takeover(Lease),
    Manual,
    Scheduled(Slot),
    FollowUp(Attempt),
}

impl Slot {
    pub(super) fn exactly(time: SystemTime) -> Self {
        Self { scheduled: time, start: time, window: Duration::ZERO, skipped: 0, counts: false }
    }

    /// A start from before the replica was `connected` gets its share of jitter again, so that the jobs
    /// do not all begin together.
    fn start_after(self, connected: SystemTime) -> SystemTime {
        if self.start >= connected || self.window.is_zero() {
            return self.start;
        }
        let share = between(self.scheduled, self.start).div_duration_f64(self.window).min(1.0);
        later(connected, self.window.min(between(self.start, connected)).mul_f64(share))
    }
}

impl Last {
    pub(super) fn on_time(scheduled: SystemTime) -> Self {
        Self { scheduled, started: Some(scheduled), jitter: Duration::ZERO }
    }
}

impl Record {
    pub(super) fn new(trigger: &str, is_paused: bool, now: SystemTime) -> Self {
        Self {
            declared: trigger.to_owned(),
            contested_at: None,
            trigger: trigger.to_owned(),
            is_paused,
            resumed_at: None,
            requests: 0,
            next: Next::Ask(now),
            trigger_runs: 0,
            last: None,
            follow_up: None,
            token: 0,
            lease: None,
            tally: Tally::default(),
        }
    }

    pub(super) fn resume(&mut self, now: SystemTime) {
        if std::mem::take(&mut self.is_paused) {
            self.resumed_at = Some(now);
        }
    }

    /// A changed definition replaces the trigger in force. A rate counts on from the last run.
    pub(super) fn declare(&mut self, trigger: &str, now: SystemTime) {
        self.contested_at = None;
        if !is_same_definition(&self.declared, trigger) {
            trigger.clone_into(&mut self.declared);
            if !is_same_definition(&self.trigger, trigger) {
                self.change_trigger(trigger, now);
            }
        }
    }

    pub(super) fn reschedule(&mut self, trigger: &str, now: SystemTime) {
        if self.trigger != trigger || self.next == Next::Never {
            self.change_trigger(trigger, now);
            self.last = self.last.map(|last| Last { started: None, ..last });
            if self.next == Next::AfterRun {
                self.next = Next::Ask(now);
            }
        }
    }

    /// A run whose time has come is still owed.
    fn change_trigger(&mut self, trigger: &str, now: SystemTime) {
        trigger.clone_into(&mut self.trigger);
        self.trigger_runs = 0;
        self.last = self.last.map(|last| Last { jitter: Duration::ZERO, ..last });
        self.next = match self.next {
            Next::AfterRun => Next::AfterRun,
            Next::At(slot) if !self.is_paused && slot.start <= now => {
                Next::At(Slot { counts: false, ..slot })
            }
            Next::At(slot) if !self.is_paused && slot.scheduled <= now => {
                self.follow_up = Some((Attempt::first(slot.scheduled, slot.skipped), slot.start));
                self.last = Some(Last::on_time(slot.scheduled));
                Next::Ask(now)
            }
            _ => Next::Ask(now),
        };
    }

    /// What comes next and from when, for a replica that has been `connected` since then.
    pub(super) fn work(
        &self,
        now: SystemTime,
        connected: SystemTime,
    ) -> Option<(Work, SystemTime)> {
        if let Some(lease) = self.lease {
            return (!self.holds_takeover()).then_some((Work::Takeover(lease), lease.until));
        }
        if self.requests > 0 {
            return Some((Work::Manual, now));
        }
        let scheduled =
            self.slot().map(|slot| (Work::Scheduled(slot), slot.start_after(connected)));
        match self.live_follow_up() {
            // A run that is owed has no later attempt to stand for it, so it is never passed over.
            Some((attempt, at))
                if attempt.number == 1 || scheduled.is_none_or(|(_, at)| now < at) =>
            {
                Some((Work::FollowUp(attempt), at))
            }
            _ => scheduled,
        }
    }

    /// Whether a pause keeps an attempt that was cut short from being made again.
    pub(super) fn holds_takeover(&self) -> bool {
        self.is_paused
            && self.lease.is_some_and(|lease| lease.since.is_none() && !lease.attempt.is_manual)
    }

    /// Ends a lease that has run out, and counts its attempt as failed. False if none was held.
    pub(super) fn expire_lease(&mut self, now: SystemTime) -> bool {
        let Some(lease) = &mut self.lease else { return false };
        let Some(started) = lease.since.take() else { return false };
        self.token += 1;
        self.tally.record(JobRun {
            scheduled: lease.attempt.scheduled,
            attempt: lease.attempt.number,
            started,
            lateness: between(lease.attempt.scheduled, started),
            duration: between(started, now),
            outcome: JobOutcome::LeaseLost,
        });
        true
    }

    pub(super) fn claim(&mut self, work: Work, now: SystemTime, until: SystemTime) {
        let attempt = match work {
            Work::Takeover(Lease { attempt, .. }) => {
                // Nobody knows when the lost attempt ended. Counting from its start misses no time.
                if self.next == Next::AfterRun && attempt.number > 0 {
                    self.next = Next::Ask(self.last.and_then(|last| last.started).unwrap_or(now));
                }
                attempt.taken_over()
            }
            Work::Manual => {
                self.requests -= 1;
                Attempt::manual(now)
            }
            Work::Scheduled(Slot { scheduled, window, skipped, counts, .. }) => {
                let jitter = between(scheduled, now).min(window);
                self.last = Some(Last { scheduled, started: Some(now), jitter });
                self.trigger_runs += u64::from(counts);
                (self.next, self.follow_up) = (Next::AfterRun, None);
                Attempt::first(scheduled, skipped)
            }
            Work::FollowUp(attempt) => {
                self.follow_up = None;
                attempt
            }
        };
        self.token += 1;
        self.lease = Some(Lease { attempt, since: Some(now), until });
    }

    /// The lease, if `token` still holds it.
    pub(super) fn lease_of(&mut self, token: u64) -> Option<&mut Lease> {
        self.lease.as_mut().filter(|lease| self.token == token && lease.since.is_some())
    }

    /// Gives back a claim whose attempt never began.
    pub(super) fn release(&mut self, token: u64, now: SystemTime) {
        if let Some(lease) = self.lease_of(token) {
            lease.attempt.number = lease.attempt.number.saturating_sub(1);
            (lease.since, lease.until) = (None, now);
        }
    }

    pub(super) fn finish(&mut self, token: u64, end: &End, ended: SystemTime) {
        let Some(&mut lease) = self.lease_of(token) else { return };
        self.tally.record(JobRun { started: lease.since.unwrap_or(ended), ..end.run.clone() });
        self.lease = None;
        match end.request {
            Request::Stop => (self.next, self.follow_up) = (Next::Never, None),
            Request::NextIn(delay) if self.next == Next::AfterRun => {
                self.next = Next::At(Slot::exactly(later(ended, delay)));
            }
            Request::None if end.was_cut_short => {
                self.lease =
                    Some(Lease { since: None, until: later(ended, HANDOVER_PAUSE), ..lease });
            }
            _ => {
                let follow_up =
                    end.follow_up(ended).map(|(next, pause)| (next, later(ended, pause)));
                self.follow_up = self.follow_up.or(follow_up);
            }
        }
        if self.next == Next::AfterRun {
            self.next = Next::Ask(ended);
        }
    }

    pub(super) fn status(&self, name: &str) -> JobStatus {
        let given_up = self.lease.filter(|lease| lease.since.is_none() && !self.holds_takeover());
        JobStatus {
            trigger: Some(self.trigger.clone()),
            next_run: self.slot().map(|slot| slot.start),
            next_retry: given_up
                .map(|lease| lease.until)
                .or(self.live_follow_up().map(|(_, at)| at)),
            queued_runs: self.requests,
            running_since: self.lease.and_then(|lease| lease.since),
            ..self.tally.status(name, JobState::of(self.is_paused, self.next == Next::Never))
        }
    }

    fn slot(&self) -> Option<Slot> {
        match self.next {
            Next::At(slot) if !self.is_paused && self.resumed_at.is_none() => Some(slot),
            _ => None,
        }
    }

    /// The follow-up, unless a pause holds it or the schedule comes first.
    fn live_follow_up(&self) -> Option<(Attempt, SystemTime)> {
        self.follow_up.filter(|&(attempt, at)| {
            (attempt.is_manual || !self.is_paused) && self.slot().is_none_or(|next| at < next.start)
        })
    }
}
