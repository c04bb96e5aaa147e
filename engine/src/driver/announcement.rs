//! How an event loop goes to sleep, so that it hears of every timer that is set meanwhile.
//!
//! The loop's *alarm clock* is set by two parties: by the loop, for its next turn, and by a producer
//! that has an earlier timer, for now. The later setting replaces the former. So the loop sets it
//! *before* it announces its sleep, and a producer only after it has seen an announcement. A slow
//! producer may still ring for an older sleep, but that only brings a turn forward, and each turn
//! sets the clock anew.

use crate::clock::Moment;
use crate::shard::Parker;

/// Sets the alarm clock for the time that `due` tells, and returns that time. From then on, a timer
/// that needs an earlier turn has the parker's notifier called.
pub(crate) fn announce(
    parker: &Parker,
    due: impl Fn() -> Moment,
    set_alarm_clock: impl Fn(Moment),
) -> Moment {
    let until = due();
    set_alarm_clock(until);
    parker.announce(until);
    let second_look = due();
    if second_look < until {
        // This setting may replace that of a producer, whose deadline may be earlier still. So it is for
        // the present, and not for the time that the second look has found.
        set_alarm_clock(Moment::ZERO);
    }
    until.min(second_look)
}
