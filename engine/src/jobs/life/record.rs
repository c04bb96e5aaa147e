//! All that is known about a job, apart from its code.

use super::attempt::{Attempt, Token};
use crate::jobs::status::{JobState, JobStatus, Tally};
use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

#[derive(Clone, PartialEq)]
pub(in crate::jobs) struct Record {
    /// The text of the trigger that the program defines the job with. In a store it always has one.
    pub(in crate::jobs) declared: Option<String>,
    /// Set by a replica that defines another, and cleared by one that defines this. If it stays set,
    /// the replicas that declared this one are gone.
    pub(in crate::jobs) contested_at: Option<SystemTime>,
    /// The text of the trigger in force.
    pub(in crate::jobs) trigger: Option<String>,
    /// Why that trigger has ended, if it panicked.
    pub(in crate::jobs) trigger_error: Option<String>,
    pub(in crate::jobs) is_paused: bool,
    /// Set until the runs that were missed in a pause have been passed over.
    pub(in crate::jobs) resumed_at: Option<SystemTime>,
    /// How many calls of `run_now` wait for their run.
    pub(in crate::jobs) requests: u64,
    /// The times of the first of those calls.
    pub(in crate::jobs) requested_at: VecDeque<SystemTime>,
    pub(in crate::jobs) next: Next,
    /// When the next run was chosen. If that lies ahead, the clock has been put back since.
    pub(in crate::jobs) planned_at: Option<SystemTime>,
    pub(in crate::jobs) trigger_runs: u64,
    pub(in crate::jobs) last: Option<Last>,
    /// A retry, or another run outside the schedule. The next scheduled run replaces it.
    pub(in crate::jobs) follow_up: Option<(Attempt, SystemTime)>,
    /// Of the last claim. Only whoever has it may renew or end the lease.
    pub(in crate::jobs) token: Token,
    pub(in crate::jobs) lease: Option<Lease>,
    pub(in crate::jobs) tally: Tally,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::jobs) enum Next {
    At(Slot),
    /// The first attempt at the trigger's run is in progress.
    AfterRun,
    /// The trigger is to be asked, with this time as the present.
    Ask(SystemTime),
    Never,
}

/// A run that the trigger has asked for.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::jobs) struct Slot {
    pub(in crate::jobs) scheduled: SystemTime,
    /// With jitter.
    pub(in crate::jobs) start: SystemTime,
    /// The longest that the jitter could have been.
    pub(in crate::jobs) window: Duration,
    pub(in crate::jobs) skipped: u64,
    /// Whether it counts among the runs of the trigger in force.
    pub(in crate::jobs) counts: bool,
}

/// The last scheduled run.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::jobs) struct Last {
    pub(in crate::jobs) scheduled: SystemTime,
    /// `None` after a `reschedule`, whose trigger is to begin afresh.
    pub(in crate::jobs) started: Option<SystemTime>,
    pub(in crate::jobs) jitter: Duration,
}

/// An attempt that has not been seen to its end. From `until` on, another replica may make the next.
#[derive(Clone, PartialEq)]
pub(in crate::jobs) struct Lease {
    pub(in crate::jobs) attempt: Attempt,
    /// `None` once its replica has given it up, or has been found silent.
    pub(in crate::jobs) since: Option<SystemTime>,
    pub(in crate::jobs) until: SystemTime,
    /// When `until` was set.
    pub(in crate::jobs) renewed_at: Option<SystemTime>,
    pub(in crate::jobs) replica: Option<String>,
    /// How many attempts at this run have lost their lease, one after another.
    pub(in crate::jobs) losses: u32,
    /// The attempt goes on past its time limit, and has been counted as failed.
    pub(in crate::jobs) has_overrun: bool,
}

impl Slot {
    pub(super) fn exactly(time: SystemTime) -> Self {
        Self { scheduled: time, start: time, window: Duration::ZERO, skipped: 0, counts: false }
    }
}

impl Last {
    pub(super) fn on_time(scheduled: SystemTime) -> Self {
        Self { scheduled, started: Some(scheduled), jitter: Duration::ZERO }
    }
}

impl Record {
    pub(in crate::jobs) fn new(trigger: Option<String>, is_paused: bool, now: SystemTime) -> Self {
        Self {
            declared: trigger.clone(),
            contested_at: None,
            trigger,
            trigger_error: None,
            is_paused,
            resumed_at: None,
            requests: 0,
            requested_at: VecDeque::new(),
            next: Next::Ask(now),
            planned_at: None,
            trigger_runs: 0,
            last: None,
            follow_up: None,
            token: Token::default(),
            lease: None,
            tally: Tally::default(),
        }
    }

    /// The lease, if `token` still holds it.
    pub(in crate::jobs) fn lease_of(&mut self, token: Token) -> Option<&mut Lease> {
        self.lease.as_mut().filter(|lease| self.token == token && lease.since.is_some())
    }

    /// The lease of the attempt in progress.
    pub(in crate::jobs) fn running(&self) -> Option<&Lease> {
        self.lease.as_ref().filter(|lease| lease.since.is_some())
    }

    pub(in crate::jobs) fn status(&self, name: &str) -> JobStatus {
        let (running, handover) = (self.running(), self.takeover().filter(|it| it.since.is_none()));
        let overrun = running.filter(|lease| lease.has_overrun);
        let overrun = overrun.map(|_| "a run is past its time limit, and has not ended".to_owned());
        JobStatus {
            trigger: self.trigger.clone(),
            next_run: self.slot().map(|slot| slot.start),
            next_retry: handover
                .map(|lease| lease.until)
                .or(self.live_follow_up().map(|(_, at)| at)),
            queued_runs: self.requests,
            running_since: running.and_then(|lease| lease.since),
            running_on: running.and_then(|lease| lease.replica.clone()),
            error: overrun.or_else(|| self.trigger_error.clone()),
            ..self.tally.status(name, JobState::of(self.is_paused, self.next == Next::Never))
        }
    }

    /// The lease, unless a pause keeps its attempt from being made again.
    pub(super) fn takeover(&self) -> Option<&Lease> {
        let is_held = |it: &Lease| self.is_paused && it.since.is_none() && !it.attempt.is_manual;
        self.lease.as_ref().filter(|lease| !is_held(lease))
    }

    pub(super) fn slot(&self) -> Option<Slot> {
        match self.next {
            Next::At(slot) if !self.is_paused && self.resumed_at.is_none() => Some(slot),
            _ => None,
        }
    }

    /// The follow-up, unless a pause holds it or the schedule comes first.
    pub(super) fn live_follow_up(&self) -> Option<(Attempt, SystemTime)> {
        self.follow_up.filter(|&(attempt, at)| {
            (attempt.is_manual || !self.is_paused) && self.slot().is_none_or(|next| at < next.start)
        })
    }
}
