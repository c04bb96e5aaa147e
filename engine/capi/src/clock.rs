//! Between the nanoseconds of `CLOCK_MONOTONIC` and std's `Instant`, which hides the same number.

use rustix::time::{ClockId, clock_gettime};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The deadline or the delay that never ends.
pub const SHARDWHEEL_NEVER: u64 = u64::MAX;

/// The present on `CLOCK_MONOTONIC`. Any thread may call this.
#[unsafe(no_mangle)]
pub extern "C" fn shardwheel_now() -> u64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// An instant, and two readings of the clock between which it lies.
struct Anchor {
    before: u64,
    instant: Instant,
    after: u64,
}

/// The closest of several tries, because any one may be interrupted.
static ANCHOR: LazyLock<Anchor> = LazyLock::new(|| {
    let read =
        |_| Anchor { before: shardwheel_now(), instant: Instant::now(), after: shardwheel_now() };
    (0..16).map(read).min_by_key(|anchor| anchor.after - anchor.before).expect("several tries")
});

/// Finds the anchor now, so that no later call waits for another thread to find it.
pub(crate) fn prepare() {
    LazyLock::force(&ANCHOR);
}

/// An instant that is not before `deadline`, so that no timer is early.
pub(crate) fn not_before(deadline: u64) -> Instant {
    ANCHOR.instant + Duration::from_nanos(deadline.saturating_sub(ANCHOR.before))
}

/// An instant that is not after `time`. `None` if that is before the first engine was built.
pub(crate) fn not_after(time: u64) -> Option<Instant> {
    Some(ANCHOR.instant + Duration::from_nanos(time.checked_sub(ANCHOR.after)?))
}

/// A time at which `instant` has passed, so that a loop which sleeps until then finds its timer due.
pub(crate) fn nanoseconds(instant: Instant) -> u64 {
    let since = instant.saturating_duration_since(ANCHOR.instant).as_nanos();
    u64::try_from(since).map_or(SHARDWHEEL_NEVER, |since| ANCHOR.after.saturating_add(since))
}
