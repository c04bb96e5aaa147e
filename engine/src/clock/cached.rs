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
    static READING: Cell<Option<(u64, Moment)>> = const { Cell::new(None) };
}

/// A moment that is not before the start of this call. Requires [`cpu::has_steady_cycles`].
#[inline]
pub(super) fn upper_bound() -> Moment {
    let cycles = cpu::cycles();
    match READING.get() {
        // A counter that went backwards wraps to a huge age.
        Some((then, bound)) if cycles.wrapping_sub(then) < FRESH_CYCLES => bound,
        _ => refresh(cycles),
    }
}

/// `cycles` was read first, so the age of the reading is overestimated, never under.
#[cold]
fn refresh(cycles: u64) -> Moment {
    let now = Moment::ceil(Instant::now());
    READING.set(Some((cycles, now.after(MARGIN))));
    now
}
