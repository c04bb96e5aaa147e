//! A thread that does nothing but poll its timers.

use super::lateness::Samples;
use crate::contenders::Polled;
use crate::measure::{Stopwatch, sleep_until};
use hdrhistogram::Histogram;
use std::thread;
use std::time::{Duration, Instant};

/// How late the loop runs `count` tasks, which another thread sets one a millisecond, with delays
/// of 1 to 50 ms.
pub fn lateness<P: Polled>(count: usize) -> Histogram<u64> {
    let ((mut polled, handle), (samples, finished)) = (P::with_handle(), Samples::new(count));
    thread::spawn(move || {
        let (start, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
        for id in 0..count {
            sleep_until(start + Duration::from_millis(id as u64));
            let delay = Duration::from_nanos(random.u64(1_000_000..50_000_000));
            let (due, samples) = (Instant::now() + delay, samples.clone());
            P::run_at(&handle, due, move || _ = samples.note(id, due));
        }
    });
    let mut ran = 0;
    while ran < count {
        ran += polled.poll();
    }
    finished.wait()
}

/// Nanoseconds for each of `polls` polls, while a thousand timers are pending and none is due.
pub fn idle_poll<P: Polled>(polls: usize) -> f64 {
    let ((mut polled, handle), far) = (P::with_handle(), Instant::now() + Duration::from_secs(600));
    (0..1_000).for_each(|millis| P::run_at(&handle, far + Duration::from_millis(millis), || ()));
    let stopwatch = Stopwatch::start();
    assert_eq!((0..polls).map(|_| polled.poll()).sum::<usize>(), 0, "a task ran early");
    stopwatch.read().per(polls)[0]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contenders::PolledHeap;

    #[test]
    fn a_polled_heap_runs_each_task_when_it_is_due() {
        assert_eq!(lateness::<PolledHeap>(20).len(), 20);
        idle_poll::<PolledHeap>(100);
    }

    #[test]
    fn a_driver_runs_each_task_when_it_is_due() {
        assert_eq!(lateness::<shardwheel::Driver>(20).len(), 20);
        idle_poll::<shardwheel::Driver>(100);
    }
}
