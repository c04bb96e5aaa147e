//! What a step of the clock does to a record.
//!
//! A run is either for a time on the wall clock, which a step leaves as it is, or for the end of a delay,
//! which has to move with the clock.

use super::planner::Planner;
use super::record::{Last, Next, Record, Slot};
use super::time::{Present, before, between};
use crate::clock::Skew;
use crate::trigger::later;
use std::time::{Duration, SystemTime};

/// Replicas without a common clock may disagree by this much. With less, one would take another's times
/// for a step, and run them again. A smaller step back that no replica has seen delays a job by its size.
const MOST_DISAGREEMENT: Duration = Duration::from_secs(300);

impl Record {
    /// Moves the ends of delays, for a step whose size is known.
    pub(in crate::jobs) fn follow_step(
        &mut self,
        planner: &Planner,
        moved: impl Fn(SystemTime) -> SystemTime,
    ) {
        self.follow_up = self.follow_up.map(|(attempt, at)| (attempt, moved(at)));
        self.requested_at.iter_mut().for_each(|time| *time = moved(*time));
        self.move_schedule(planner, moved);
    }

    /// The same for a step back that nobody may have seen. It shows in times that should have passed, and
    /// is taken to be as small as they allow.
    pub(in crate::jobs) fn infer_step(&mut self, planner: &Planner, present: Present) {
        let now = present.now;
        let is_far_ahead = |time| present.proves_a_step(time, Skew::LEAST_CORRECTION);
        let started =
            self.last.and_then(|last| last.started).filter(|_| !planner.is_on_wall_clock());
        let ahead = self.planned_at.max(started).filter(|&time| is_far_ahead(time));
        if let Some(step) = ahead.map(|time| between(now, time)) {
            self.move_schedule(planner, |time| before(time, step));
        }
        let ended = self.tally.last_run.as_ref().map(|run| later(run.started, run.duration));
        if ended.is_some_and(is_far_ahead) {
            self.follow_up.iter_mut().filter(|(_, at)| *at > now).for_each(|(_, at)| *at = now);
        }
        self.resumed_at = self.resumed_at.map(|time| if is_far_ahead(time) { now } else { time });
        if matches!(self.next, Next::Ask(time) if is_far_ahead(time)) {
            self.next = Next::Ask(now);
        }
    }

    /// Has the trigger choose again, if it has gone by a wall clock that was wrong.
    pub(in crate::jobs) fn follow_correction(&mut self, planner: &Planner, present: Present) {
        let chosen_at = self.planned_at.max(self.last.and_then(|last| last.started));
        let was_wrong = |time| present.proves_a_step(time, planner.tolerated_step());
        if planner.is_on_wall_clock() && chosen_at.is_some_and(was_wrong) {
            let now = present.now;
            let is_owed = self.is_owed();
            self.planned_at = Some(now);
            self.resumed_at = self.resumed_at.and(Some(now));
            self.last = self
                .last
                .map(|last| Last { started: last.started.and(Some(now)), ..Last::on_time(now) });
            match &mut self.next {
                Next::At(slot) if is_owed => slot.start = slot.start.min(now),
                Next::At(Slot { counts: true, .. }) | Next::Ask(_) => self.next = Next::Ask(now),
                _ => {}
            }
        }
    }

    /// Whether the next run is an earlier trigger's, and was due when that trigger was replaced.
    fn is_owed(&self) -> bool {
        matches!(self.next, Next::At(slot) if !slot.counts && Some(slot.start) <= self.planned_at)
    }

    fn move_schedule(&mut self, planner: &Planner, moved: impl Fn(SystemTime) -> SystemTime) {
        // Any other run that does not count was asked for by `next_in`, and so follows a delay.
        let is_owed = self.is_owed();
        let is_delay = |slot: &Slot| !planner.is_on_wall_clock() || !slot.counts && !is_owed;
        if let Next::At(slot) = &mut self.next {
            if is_delay(slot) {
                (slot.scheduled, slot.start) = (moved(slot.scheduled), moved(slot.start));
                self.planned_at = self.planned_at.map(&moved);
            }
        } else if !planner.is_on_wall_clock() {
            self.planned_at = self.planned_at.map(&moved);
        }
        if let Some(last) = self.last.as_mut().filter(|_| !planner.is_on_wall_clock()) {
            (last.scheduled, last.started) = (moved(last.scheduled), last.started.map(&moved));
        }
    }
}

impl Present {
    /// Whether `time`, which should have passed, shows that the clock went back by more than `tolerated`.
    fn proves_a_step(self, time: SystemTime, tolerated: Duration) -> bool {
        let ahead = between(self.now, time);
        let is_certain = time <= self.peak || ahead > MOST_DISAGREEMENT;
        is_certain && ahead > tolerated || !ahead.is_zero() && self.put_back > tolerated
    }
}
