//! Cheap bounds on the present.
//!
//! `Instant::now` is half the cost of scheduling a timer. So a thread keeps its last reading plus
//! [`MARGIN`], and reuses that while the cycle counter shows the reading to be fresh. The counter is
//! never converted to time, so there is no calibration to drift. It only has to be fast enough.

use super::Moment;
use crate::cpu;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// For how long a reading is reused. A longer time would save more readings, and make timers later.
const FRESH_CYCLES: u64 = 8_192;

/// How long the [`FRESH_CYCLES`] take on a counter of 1 GHz, rounded up.
const MARGIN: Duration = Duration::from_micros(FRESH_CYCLES.div_ceil(1_000));

/// How often the counter is timed. More tries would outlast more interrupts, and delay a slow machine's start.
const TRIES: usize = 8;

thread_local! {
    /// The cycle count until which the reading is fresh, and the reading with its margin.
    static READING: Cell<(u64, Moment)> = const { Cell::new((0, Moment::ZERO)) };
}

pub(super) fn is_usable() -> bool {
    cpu::has_steady_cycles() && is_fast_enough(cpu::cycles, Instant::now)
}

/// Whether [`FRESH_CYCLES`] pass within [`MARGIN`]. An interrupt can only make the counter seem slower,
/// so one try that says so is proof. A clock too coarse to move in that time proves nothing.
fn is_fast_enough(cycles: impl Fn() -> u64, now: impl Fn() -> Instant) -> bool {
    (0..TRIES).any(|_| {
        let (start, first) = (now(), cycles());
        while cycles().wrapping_sub(first) < FRESH_CYCLES {}
        (Duration::from_nanos(1)..MARGIN).contains(&(now() - start))
    })
}

/// A moment that is not before the start of this call. Requires [`is_usable`].
#[inline]
pub(super) fn upper_bound() -> Moment {
    let (cycles, (fresh_until, bound)) = (cpu::cycles(), READING.get());
    // A counter that has gone backwards does not pass for fresh either.
    if fresh_until.wrapping_sub(cycles) < FRESH_CYCLES { bound } else { refresh(cycles) }
}

/// A moment that has passed, at most [`MARGIN`] ago. Requires [`is_usable`].
#[inline]
pub(super) fn lower_bound() -> Moment {
    upper_bound();
    // The reading was rounded up.
    READING.get().1.before(MARGIN + Moment::UNIT)
}

/// `cycles` was read first, so the age of the reading is overestimated, never under.
#[cold]
fn refresh(cycles: u64) -> Moment {
    let now = Moment::ceil(Instant::now());
    READING.set((cycles.wrapping_add(FRESH_CYCLES - 1), now.after(MARGIN)));
    now
}

#[test]
fn a_counter_under_about_a_gigahertz_is_not_used() {
    let is_used = |megahertz: u64| {
        let (start, nanos) = (Instant::now(), Cell::new(0));
        let read = || nanos.replace(nanos.get() + 10);
        is_fast_enough(|| read() * megahertz / 1_000, || start + Duration::from_nanos(read()))
    };
    assert_eq!([24, 806, 910, 1_000, 3_000].map(is_used), [false, false, false, true, true]);
}
