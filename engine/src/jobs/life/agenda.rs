//! What a job does next: choosing its next run, and claiming it.

use super::attempt::{Attempt, Token};
use super::planner::Planner;
use super::record::{Last, Lease, Next, Record, Slot};
use super::time::{Present, before, between};
use crate::Panic;
use crate::clock::Skew;
use crate::jobs::outcome::JobOutcome;
use crate::trigger::later;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, SystemTime};

/// How long after its trigger's end a missed run is still made up for. It covers a restart at that time.
const AFTER_THE_END: Duration = Duration::from_secs(60);

const NANOSECOND: Duration = Duration::from_nanos(1);

/// What may be claimed next.
#[derive(Clone, Copy)]
pub(in crate::jobs) enum Work {
    /// The next attempt at a run whose lease has run out or was given up.
    Takeover(Attempt),
    Manual(SystemTime),
    Scheduled(Slot),
    FollowUp(Attempt),
}

/// Who claims, and until when.
pub(in crate::jobs) struct Claimant<'a> {
    pub(in crate::jobs) token: Token,
    pub(in crate::jobs) replica: &'a str,
    pub(in crate::jobs) until: SystemTime,
}

impl Record {
    /// Takes a new trigger's first answer, if the trigger begins afresh.
    pub(in crate::jobs) fn begin(&mut self, planner: &Planner, present: Present) {
        // That answer knows nothing of a last run that a step back has left ahead.
        let is_over = |last: Last| last.started.is_none() && last.scheduled <= present.now;
        if matches!(self.next, Next::Ask(_)) && self.last.is_none_or(is_over) {
            self.set_next(planner.first(present), present.now);
        }
    }

    /// Brings the next run up to date. Returns the failure if the trigger panics, which ends it.
    pub(in crate::jobs) fn plan(
        &mut self,
        planner: &mut Planner,
        present: Present,
        start_within: Option<Duration>,
    ) -> Option<JobOutcome> {
        let plan = AssertUnwindSafe(|| {
            self.follow_correction(planner, present);
            self.ask(planner, present);
            self.pass_the_pause(planner, present);
            self.pass_missed_runs(planner, present, start_within);
        });
        let failure = JobOutcome::of_trigger_panic(&Panic(catch_unwind(plan).err()?).to_string());
        self.tally.count_failure();
        (self.next, self.trigger_error) = (Next::Never, Some(failure.to_string()));
        Some(failure)
    }

    /// What comes next, and from when.
    pub(in crate::jobs) fn work(
        &self,
        planner: &Planner,
        present: Present,
        start_within: Option<Duration>,
    ) -> Option<(Work, SystemTime)> {
        let now = present.now;
        if self.lease.is_some() {
            let lease = self.takeover()?;
            // A clock that was ahead must not hold a lease for hours.
            let set_at =
                lease.since.map_or(Some(lease.until), |since| lease.renewed_at.or(Some(since)));
            let is_far_ahead = |time| between(now, time) > Skew::LEAST_CORRECTION;
            let until = if set_at.is_some_and(is_far_ahead) { now } else { lease.until };
            return Some((Work::Takeover(lease.attempt), until));
        }
        if self.requests > 0 {
            let requested = self.requested_at.front().map_or(now, |&time| time.min(now));
            return Some((Work::Manual(requested), requested));
        }
        let scheduled = self.slot().map(|slot| {
            let is_near_the_end =
                planner.end().is_some_and(|end| end < later(present.woke_at, slot.window));
            let may_wait = start_within.is_none() && !is_near_the_end;
            (
                Work::Scheduled(slot),
                if may_wait { slot.start_after(present.woke_at) } else { slot.start },
            )
        });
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

    pub(in crate::jobs) fn claim(
        &mut self,
        work: Work,
        now: SystemTime,
        by: Claimant<'_>,
    ) -> Attempt {
        let attempt = match work {
            Work::Takeover(attempt) => {
                // Nobody knows when the lost attempt ended. Counting from its start misses no time.
                if self.next == Next::AfterRun && attempt.number > 0 {
                    self.next = Next::Ask(self.last.and_then(|last| last.started).unwrap_or(now));
                }
                attempt.taken_over()
            }
            Work::Manual(requested) => {
                self.requests -= 1;
                self.requested_at.pop_front();
                Attempt::manual(requested)
            }
            Work::Scheduled(Slot { scheduled, window, skipped, counts, .. }) => {
                // A wait for the run before counts as jitter too, since that run's jitter may have caused it.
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
        self.token = by.token;
        self.lease = Some(Lease {
            attempt,
            since: Some(now),
            until: by.until,
            renewed_at: Some(now),
            replica: Some(by.replica.to_owned()),
            losses: self.lease.as_ref().map_or(0, |lost| lost.losses),
            has_overrun: false,
        });
        attempt
    }

    /// A guess at the run that follows the one in progress.
    pub(in crate::jobs) fn guess_next(
        &self,
        planner: &mut Planner,
        present: Present,
    ) -> Option<SystemTime> {
        let last = self.last.filter(|_| self.next == Next::AfterRun)?;
        let probe =
            AssertUnwindSafe(|| planner.asker(self.trigger_runs, present).probe(last.scheduled));
        Some(catch_unwind(probe).ok()??.scheduled)
    }

    fn ask(&mut self, planner: &mut Planner, present: Present) {
        let Next::Ask(asked_at) = self.next else { return };
        let mut next = planner.asker(self.trigger_runs, present).ask(self.last, asked_at);
        let last = self.last.filter(|last| last.started.is_some());
        if let Some((slot, last)) = next.as_mut().zip(last) {
            let is_calendar = planner.is_on_wall_clock();
            let mut trigger = planner.asker(self.trigger_runs, present);
            if self.trigger_runs == 0 {
                // A new rate counts from the old trigger's last run, but owes no run for each time since.
                *slot = slot.merged_with(trigger.walk(*slot, before(asked_at, slot.window)));
            } else if is_calendar {
                // A calendar passes over the times that are gone in silence, so they are counted here.
                let end = before(slot.scheduled, NANOSECOND);
                slot.skipped = slot.skipped.max(trigger.walk(Slot::exactly(last.scheduled), end).1);
            }
        }
        self.set_next(next, asked_at);
    }

    fn pass_the_pause(&mut self, planner: &mut Planner, present: Present) {
        let Some(resumed) = self.resumed_at.take_if(|_| self.next != Next::AfterRun) else {
            return;
        };
        let Next::At(missed) = self.next else { return };
        if missed.start <= resumed {
            let (last, _, next) =
                planner.asker(self.trigger_runs, present).pass(missed, resumed, resumed);
            self.last = Some(last);
            self.set_next(next.map(|slot| Slot { skipped: 0, ..slot }), resumed);
        }
    }

    fn pass_missed_runs(
        &mut self,
        planner: &mut Planner,
        present: Present,
        start_within: Option<Duration>,
    ) {
        let Present { now, woke_at, down_until, .. } = present;
        let Some((Work::Scheduled(mut slot), start)) = self.work(planner, present, start_within)
        else {
            return;
        };
        if slot.start < woke_at
            && planner.end().is_some_and(|end| later(end, AFTER_THE_END) < woke_at)
        {
            return self.set_next(None, now);
        }
        let is_calendar = planner.is_on_wall_clock();
        let mut trigger = planner.asker(self.trigger_runs, present);
        let too_late = start_within.map(|limit| before(now, limit));
        let is_too_late = |slot: Slot| too_late.is_some_and(|time| slot.start < time);
        // A calendar tells only of the times ahead, so the last one that has passed must be looked for.
        if start <= now && slot.start < down_until || is_calendar && is_too_late(slot) {
            slot = slot.merged_with(trigger.walk(slot, before(now, slot.window)));
            self.next = Next::At(slot);
        }
        if let Some(too_late) = too_late.filter(|_| is_too_late(slot)) {
            let (last, passed, next) = trigger.pass(slot, before(too_late, NANOSECOND), now);
            let skipped =
                |next: Slot| next.skipped.saturating_add(slot.skipped).saturating_add(passed);
            self.last = Some(last);
            self.set_next(next.map(|next| Slot { skipped: skipped(next), ..next }), now);
        }
    }

    fn set_next(&mut self, next: Option<Slot>, now: SystemTime) {
        (self.next, self.planned_at) = (next.map_or(Next::Never, Next::At), Some(now));
    }
}

impl Slot {
    /// The one run that makes up for this and for the `passed` after it, which end with `latest`.
    fn merged_with(self, (latest, passed): (Self, u64)) -> Self {
        Self { skipped: self.skipped.saturating_add(passed), ..latest }
    }

    /// A start from before `woke_at` gets its share of jitter again, so that the jobs do not all begin
    /// together.
    fn start_after(self, woke_at: SystemTime) -> SystemTime {
        if self.start >= woke_at || self.window.is_zero() {
            return self.start;
        }
        let share = between(self.scheduled, self.start).div_duration_f64(self.window).min(1.0);
        later(woke_at, self.window.min(between(self.start, woke_at)).mul_f64(share))
    }
}
