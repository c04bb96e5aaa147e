//! Asks a trigger about a row's history, on the database's clock.

use super::clock::{before, between};
use super::record::{Last, Next, Record, Slot};
use crate::jobs::schedule::Pace;
use crate::trigger::{History, LastRun, Plan, Trigger, WallClock, When, later};
use std::time::{Duration, Instant, SystemTime};

pub(super) type BoxedPlan = Plan<Box<dyn Trigger>>;

/// Counting missed times stops here, so that one job cannot hold up the others. A fixed rate never
/// gets that far.
const MAX_STEPS: u32 = 100_000;

#[derive(Clone, Copy)]
struct Answer {
    slot: Slot,
    is_on_wall_clock: bool,
}

/// Fills in the record's next run, if the trigger has to be asked for that.
pub(super) fn plan_next(record: &mut Record, plan: &mut BoxedPlan) {
    let mut trigger = Asker { plan, runs: record.trigger_runs };
    if let Next::Ask(now) = record.next {
        let mut answer = trigger.ask(record.last, now);
        // A calendar passes over the times that are gone in silence, so they are counted here.
        if let Some((Answer { slot, is_on_wall_clock: true }, last)) =
            answer.as_mut().zip(record.last).filter(|_| record.trigger_runs > 0)
        {
            let just_before = before(slot.scheduled, Duration::from_nanos(1));
            let (_, passed) = trigger.walk(Slot::exactly(last.scheduled), just_before);
            slot.skipped = slot.skipped.max(passed);
        }
        record.next = answer.map_or(Next::Never, |answer| Next::At(answer.slot));
    }
    if record.next == Next::AfterRun {
        return;
    }
    if let (Some(resumed), Next::At(slot)) = (record.resumed_at.take(), record.next) {
        if slot.start <= resumed {
            // Only a rate needs the last of its missed times. A calendar just counts from the resume.
            let scheduled = match trigger.after(slot.scheduled) {
                Some(Answer { is_on_wall_clock: false, .. }) => {
                    trigger.walk(Slot::exactly(slot.scheduled), resumed).0.scheduled
                }
                _ => resumed,
            };
            record.last = Some(Last::on_time(scheduled));
            let answer = trigger.ask(record.last, resumed);
            record.next = answer.map_or(Next::Never, |answer| Next::At(answer.slot));
        }
    }
}

/// The one run that makes up for `missed`, and for all later ones whose time to start is over.
pub(super) fn catch_up(missed: Slot, runs: u64, plan: &mut BoxedPlan, now: SystemTime) -> Slot {
    let (latest, passed) = Asker { plan, runs }.walk(missed, before(now, missed.window));
    Slot { skipped: missed.skipped.saturating_add(passed), ..latest }
}

struct Asker<'a> {
    plan: &'a mut BoxedPlan,
    runs: u64,
}

impl Asker<'_> {
    fn ask(&mut self, last: Option<Last>, now: SystemTime) -> Option<Answer> {
        /// Any instant can stand for `now`. This one has room before it on every system.
        const AHEAD: Duration = Duration::from_secs(100 * 365 * 86_400);
        let instant = Instant::now() + AHEAD;
        // Whatever a clock does, the trigger never sees a present before its last run.
        let now = last.map_or(now, |last| now.max(later(last.scheduled, last.jitter)));
        let instant_of = |time| instant - between(time, now).min(AHEAD);
        let history = History {
            runs: self.runs,
            last_run: last.and_then(|last| {
                let started = instant_of(before(last.started?, last.jitter));
                Some(LastRun { scheduled: instant_of(last.scheduled), started })
            }),
            last_wall_time: last.map(|last| last.scheduled),
            wall_lag: last.map_or(Duration::ZERO, |last| last.jitter),
        };
        let due = self.plan.next_after(history, instant, WallClock::At(now))?;
        let scheduled = match due.scheduled {
            When::AtWall(time) => time,
            When::At(at) if at < instant => before(now, instant - at),
            When::At(at) => later(now, at - instant),
        };
        let (start, window) = (later(scheduled, due.delay()), due.window());
        let slot = Slot { scheduled, start, window, skipped: due.skipped, counts: true };
        Some(Answer { slot, is_on_wall_clock: due.wall_time().is_some() })
    }

    /// What would follow a run at `time` that took no time.
    fn after(&mut self, time: SystemTime) -> Option<Answer> {
        self.ask(Some(Last::on_time(time)), time).filter(|next| next.slot.scheduled > time)
    }

    /// The last run up to `end`, and how many runs after `from` that is.
    fn walk(&mut self, from: Slot, end: SystemTime) -> (Slot, u64) {
        let (mut last, mut passed, mut pace) = (from, 0u64, Pace::default());
        for _ in 0..MAX_STEPS {
            let next = self.after(last.scheduled).filter(|next| next.slot.scheduled <= end);
            let Some(Answer { slot, is_on_wall_clock }) = next else { break };
            let period = between(last.scheduled, slot.scheduled);
            (last, passed) = (slot, passed.saturating_add(1));

            // The trigger has to confirm where a leap lands, since it may have ended before.
            let leap = pace.leap(period, between(slot.scheduled, end));
            if !is_on_wall_clock && !leap.is_zero() {
                if let Some(landed) = self.after(later(slot.scheduled, leap - period)) {
                    let periods = (leap.as_nanos() / period.as_nanos()) as u64;
                    (last, passed) = (landed.slot, passed.saturating_add(periods));
                }
            }
        }
        (last, passed)
    }
}
