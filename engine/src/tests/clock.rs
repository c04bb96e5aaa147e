use crate::clock::{Clock, Moment};
use std::time::{Duration, Instant};

#[test]
fn deadlines_round_up_and_readings_round_down_at_any_uptime() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10_000 {
        let bits = random.u32(1..63);
        let instant = Moment::ZERO.instant() + Duration::from_nanos(random.u64(..1 << bits));
        let (floor, ceil) = (Moment::floor(instant), Moment::ceil(instant));
        assert!(floor.instant() <= instant && instant <= ceil.instant());
        assert!(ceil.since(floor) <= Moment::UNIT);
    }
}

#[test]
fn huge_delays_saturate() {
    for clock in [Clock::Exact, Clock::cached()] {
        assert_eq!(clock.after(Duration::MAX), Moment::NEVER);
        assert_eq!(clock.after(Duration::from_secs(u64::MAX / 1_000_000)), Moment::NEVER);
        assert!(clock.after(Duration::from_secs(300 * 366 * 86_400)) < Moment::NEVER);
    }
}

#[test]
fn the_cached_clock_is_never_early() {
    let (clock, delay) = (Clock::cached(), Duration::from_secs(1));
    for _ in 0..1_000_000 {
        let before = Instant::now();
        assert!(clock.after(delay).instant() >= before + delay);
    }
}
