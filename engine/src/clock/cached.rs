//! A cheap upper bound on the present.
//!
//! `Instant::now` is half the cost of scheduling a timer. So a thread keeps its last reading plus
//! [`MARGIN`], and reuses that while the cycle counter shows the reading to be fresh. The counter is
//! never converted to time, so there is no calibration to drift.

use super::Moment;
use crate::cpu;
use std::cell::Cell;
use std::time::{Duration, Instant};

const MARGIN: Duration = Duration::from_micros(9);

/// 8.2 µs on a 1 GHz counter, and less on faster ones, which is within [`MARGIN`].
const FRESH_CYCLES: u64 = 8_192;

thread_local! {
    /// The cycle count until which the reading is fresh, and the reading with its margin.
    static READING: Cell<(u64, Moment)> = const { Cell::new((0, Moment::ZERO)) };
}

/// A moment that is not before the start of this call. Requires [`cpu::has_steady_cycles`].
#[inline]
pub(super) fn upper_bound() -> Moment {
    let (cycles, (fresh_until, bound)) = (cpu::cycles(), READING.get());
    // A counter that has gone backwards does not pass for fresh either.
    if fresh_until.wrapping_sub(cycles) < FRESH_CYCLES { bound } else { refresh(cycles) }
}

/// `cycles` was read first, so the age of the reading is overestimated, never under.
#[cold]
fn refresh(cycles: u64) -> Moment {
    let now = Moment::ceil(Instant::now());
    READING.set((cycles.wrapping_add(FRESH_CYCLES - 1), now.after(MARGIN)));
    now
}
