//! Tells threads that are stuck from threads that are merely busy.
//!
//! More threads help when the ones we have are blocked. When those are working through short tasks,
//! or waiting for a core, more threads only add to the crowd.

use super::roster::{Duty, Member, Post, Sighting};
use crate::clock::Moment;
use std::time::Duration;

/// A run that has computed for this long counts as stuck too, or it could delay others without end.
const LONG_RUN: Duration = Duration::from_millis(3);

/// Where some tasks have just blocked, those behind them are likely to. This many threads are called
/// for each, so that a hundred such tasks are under way after a few looks.
const SURGE: usize = 4;

/// Starting a thread takes some 50 µs, and the watchdog has wakers to attend to.
const MOST_AT_ONCE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Condition {
    /// An idle stand-in.
    Reserve,
    Able,
    JustBlocked,
    Stuck,
}

/// How many stand-ins to call so that `workers` threads make progress again.
pub(super) fn shortfall(members: &mut [Member], workers: usize, now: Moment) -> usize {
    let (mut able, mut surge) = (0, 0);
    for member in members {
        match examine(member, now) {
            Condition::Reserve => {}
            Condition::Able => able += 1,
            Condition::JustBlocked => surge += SURGE,
            // Long computations show one by one, so go by all of them: the threads double.
            Condition::Stuck => surge += 1,
        }
    }
    match workers.saturating_sub(able) {
        0 => 0,
        missing => missing.max(surge).min(MOST_AT_ONCE),
    }
}

/// A thread is only ever stuck in a run that an earlier look has seen too.
fn examine(member: &mut Member, now: Moment) -> Condition {
    let (Some(run), Some(probe)) = (member.seat.current_run(), member.seat.probe.get()) else {
        let is_reserve = member.post == Post::StandIn && member.seat.is(Duty::Idle);
        return if is_reserve { Condition::Reserve } else { Condition::Able };
    };
    let Some(sighting) = member.sighting.as_mut().filter(|sighting| sighting.run == run) else {
        member.sighting = Some(Sighting { run, at: now, cpu_time: probe.cpu_time(), stuck: false });
        return Condition::Able;
    };
    if sighting.stuck {
        return Condition::Stuck;
    }

    let used = probe.cpu_time().zip(sighting.cpu_time).map(|(now, then)| now.saturating_sub(then));
    let condition = match (probe.is_runnable(), used) {
        (Some(false), _) => Condition::JustBlocked,
        (Some(true), Some(used)) if used < LONG_RUN => Condition::Able,
        (Some(true), Some(_)) => Condition::Stuck,
        // The system does not say, so go by the clock.
        _ if now.since(sighting.at) < LONG_RUN => Condition::Able,
        _ => Condition::JustBlocked,
    };
    sighting.stuck = condition != Condition::Able;
    condition
}
