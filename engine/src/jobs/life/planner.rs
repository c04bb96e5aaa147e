//! Asks a trigger about a record's history.

use super::record::{Last, Slot};
use super::time::{Present, before, between};
use crate::clock::Clock;
use crate::jobs::error::JobErrorKind;
use crate::trigger::{Due, History, LastRun, Plan, RunOptions, Trigger, WallClock, When, later};
use std::mem;
use std::time::{Duration, SystemTime};

/// A walk through missed times stops here, so that one job cannot hold up the others. A fixed rate
/// never gets that far.
const MAX_STEPS: u32 = 100_000;

/// A trigger that has been found valid.
pub(in crate::jobs) struct NewTrigger {
    pub(in crate::jobs) planner: Planner,
    pub(in crate::jobs) text: Option<String>,
}

pub(in crate::jobs) struct Planner {
    plan: Plan<Box<dyn Trigger>>,
    /// What the trigger has answered when it was checked.
    first: Option<Due>,
    /// Whether its last answer was a time on the wall clock.
    is_on_wall_clock: bool,
    /// Whether it may be asked about runs that did not happen. Without a text it may count its calls.
    may_be_probed: bool,
}

impl NewTrigger {
    pub(in crate::jobs) fn check(
        trigger: Box<dyn Trigger>,
        clock: &Clock,
    ) -> Result<Self, JobErrorKind> {
        let (text, mut plan) = (trigger.text(), Plan::new(trigger));
        let first = plan.first_unless_expired(clock)?;
        let is_on_wall_clock = first.and_then(Due::wall_time).is_some();
        Ok(Self {
            planner: Planner { plan, first, is_on_wall_clock, may_be_probed: text.is_some() },
            text,
        })
    }
}

impl Planner {
    pub(in crate::jobs) fn options(&self) -> RunOptions {
        self.plan.options()
    }

    pub(in crate::jobs) fn is_on_wall_clock(&self) -> bool {
        self.is_on_wall_clock
    }

    /// The first run, on the engine's own clock, so that a new trigger is not asked twice.
    pub(super) fn first(&self, present: Present) -> Option<Slot> {
        self.first.map(|due| slot_of(due, present))
    }

    /// The time after which no run is due.
    pub(super) fn end(&self) -> Option<SystemTime> {
        self.plan.end()
    }

    /// How far the clock may be put back before the trigger has to choose again.
    pub(super) fn tolerated_step(&self) -> Duration {
        self.plan.tolerated_step()
    }

    pub(super) fn asker(&mut self, runs: u64, present: Present) -> Asker<'_> {
        Asker { planner: self, runs, present }
    }
}

pub(super) struct Asker<'a> {
    planner: &'a mut Planner,
    runs: u64,
    present: Present,
}

impl Asker<'_> {
    /// The next run, with `now` as the present.
    pub(super) fn ask(&mut self, last: Option<Last>, now: SystemTime) -> Option<Slot> {
        let due = self.call(last, now, false)?;
        self.planner.is_on_wall_clock = due.wall_time().is_some();
        Some(slot_of(due, self.present))
    }

    /// Leaves out `missed` and every later run that starts by `end`. Returns the last that was left out,
    /// how many they were, and the run after them. The trigger sees `now` as the present.
    pub(super) fn pass(
        &mut self,
        missed: Slot,
        end: SystemTime,
        now: SystemTime,
    ) -> (Last, u64, Option<Slot>) {
        let (mut slot, mut passed, mut pace) = (missed, 0u64, Pace::default());
        let mut last = Last::on_time(missed.scheduled);
        for _ in 0..MAX_STEPS {
            passed = passed.saturating_add(1);
            let next = self.ask(Some(last), now);
            // A trigger that does not move on has no later time to offer.
            let Some(next) = next.filter(|it| it.start <= end && it.scheduled != slot.scheduled)
            else {
                return (last, passed, next);
            };
            let (leap, periods) = self.leap(&mut pace, last.scheduled, next.scheduled, end);
            passed = passed.saturating_add(periods).saturating_add(next.skipped);
            (slot, last) = (next, Last::on_time(later(next.scheduled, leap)));
        }
        (Last::on_time(end), passed, self.ask(Some(Last::on_time(end)), now))
    }

    /// The last run up to `end`, and how many runs after `from` that is.
    pub(super) fn walk(&mut self, from: Slot, end: SystemTime) -> (Slot, u64) {
        let (mut last, mut passed, mut pace) = (from, 0u64, Pace::default());
        for _ in 0..MAX_STEPS {
            let Some(slot) = self.probe(last.scheduled).filter(|it| it.scheduled <= end) else {
                break;
            };
            let period = between(last.scheduled, slot.scheduled);
            let (leap, periods) = self.leap(&mut pace, last.scheduled, slot.scheduled, end);
            (last, passed) = (slot, passed.saturating_add(1));
            // The trigger has to confirm where a leap lands, since it may have ended before.
            let before_landing = leap.checked_sub(period).map(|way| later(slot.scheduled, way));
            if let Some(landed) = before_landing.and_then(|time| self.probe(time)) {
                (last, passed) = (landed, passed.saturating_add(periods));
            }
        }
        (last, passed)
    }

    /// What would follow a run at `time` that took no time.
    pub(super) fn probe(&mut self, time: SystemTime) -> Option<Slot> {
        let due = self
            .planner
            .may_be_probed
            .then(|| self.call(Some(Last::on_time(time)), time, true))??;
        Some(slot_of(due, self.present)).filter(|slot| slot.scheduled > time)
    }

    /// How far and over how many periods a steady rate may leap from `time`, which follows `previous`.
    fn leap(
        &self,
        pace: &mut Pace,
        previous: SystemTime,
        time: SystemTime,
        end: SystemTime,
    ) -> (Duration, u64) {
        let (period, behind) = (between(previous, time), between(time, end));
        if !pace.becomes_steady(period) || period.is_zero() || self.planner.is_on_wall_clock {
            return (Duration::ZERO, 0);
        }
        let rest = Duration::from_nanos((behind.as_nanos() % period.as_nanos()) as u64);
        (behind - rest, (behind.as_nanos() / period.as_nanos()) as u64)
    }

    fn call(&mut self, last: Option<Last>, now: SystemTime, is_probe: bool) -> Option<Due> {
        // Whatever a clock does, the trigger never sees a present before its last run.
        let now = last.map_or(now, |last| now.max(later(last.scheduled, last.jitter)));
        let instant_of = |time| self.present.instant_of(time);
        let history = History {
            runs: self.runs,
            last_run: last.and_then(|last| {
                let started = instant_of(before(last.started?, last.jitter));
                Some(LastRun { scheduled: instant_of(last.scheduled), started })
            }),
            last_wall_time: last.map(|last| last.scheduled),
            wall_lag: last.map_or(Duration::ZERO, |last| last.jitter),
            is_probe,
        };
        self.planner.plan.next_after(history, instant_of(now), WallClock::At(now))
    }
}

fn slot_of(due: Due, present: Present) -> Slot {
    let scheduled = match due.scheduled {
        When::AtWall(time) => time,
        When::At(instant) => present.time_of(instant),
    };
    let (start, window) = (later(scheduled, due.delay()), due.window());
    Slot { scheduled, start, window, skipped: due.skipped, counts: true }
}

/// Spots a fixed rate among missed runs, so that a long absence of a quick job costs no long walk.
#[derive(Default)]
struct Pace {
    period: Duration,
    /// How many runs in a row have kept that period.
    streak: u32,
}

impl Pace {
    /// With fewer runs, a trigger that only seems regular would be leapt over.
    const STEADY: u32 = 1000;

    fn becomes_steady(&mut self, period: Duration) -> bool {
        let is_kept = mem::replace(&mut self.period, period) == period;
        self.streak = if is_kept { self.streak + 1 } else { 0 };
        self.streak == Self::STEADY
    }
}
