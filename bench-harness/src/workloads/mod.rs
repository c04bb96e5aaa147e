//! What is measured. Sizes come from the caller.

pub mod busy_loop;
pub mod callers;
pub mod churn;
pub mod fire;
pub mod flood;
pub mod footprint;
pub mod futures;
pub mod http;
pub mod lateness;
pub mod offered;
pub mod pool;
pub mod queues;
pub mod quic;
pub mod replies;
pub mod sleeps;
pub mod slow_tasks;
pub mod steady;
pub mod window;

use hdrhistogram::Histogram;

/// An empty histogram of nanoseconds, to three significant digits.
pub fn histogram() -> Histogram<u64> {
    Histogram::new_with_bounds(1, 600_000_000_000, 3).expect("valid bounds")
}

/// A percentile of such a histogram, in microseconds.
pub fn micros_at(histogram: &Histogram<u64>, percentile: f64) -> f64 {
    histogram.value_at_percentile(percentile) as f64 / 1e3
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contenders::{Contender, LockedHeap, Pool, Sleeps, Tokio};
    use crate::measure::cores;
    use std::time::Duration;

    fn accounts_for_every_timer<C: Contender>() {
        let load = churn::Load { live: 100, producers: 3, pairs: 3_000 };
        churn::pairs::<C>(load);
        assert_eq!(churn::call_times::<C>(load).len(), 6_000);
        churn::resets::<C>(100, 1_000);
        fire::burst::<C>(2_000, Duration::from_millis(5));
        fire::burst_counted_per_thread::<C>(2_000, Duration::ZERO);
        let load = lateness::Load::new(2_000, Duration::from_millis(20));
        assert_eq!(lateness::open_loop(&C::start(), load).lateness.len(), 40);

        // With delays so short that many fire.
        let (delays, duration) = (window::Delays::millis(0, 1), Duration::from_millis(10));
        let (step, load) = (window::Step::Random, steady::Load::oldest(1_000, 2));
        steady::pairs::<C>(steady::Load { delays, step, warm_up: duration, duration, ..load });
        steady::dropped_early::<C>(10_000, delays, duration);
        steady::handed_over::<C>(duration);
        steady::between_work::<C>(100, Duration::from_micros(20), duration);
        steady::earlier_resets::<C>(duration);
        flood::run::<C>(flood::Flood::Short, duration);
        callers::cancelling::<C>(8, duration);
        callers::first_call::<C>(20);
    }

    fn accounts_for_every_task<P: Pool>() {
        use offered::{Kinds, Task, Work};
        let (pool, duration) = (P::leak(), Duration::from_millis(10));
        let length = Duration::from_micros(50);
        for (work, kinds) in [(Work::Computing, Kinds::One), (Work::Blocking, Kinds::Hundred)] {
            let load = offered::Load {
                task: Task { work, length, kinds },
                percent: 75,
                duration,
                has_stalls: true,
            };
            assert!(offered::run(pool, load).len().abs_diff(150 * cores() as u64) <= 1);
        }
        offered::probe_beside_kinds(pool, 2, 4 * length);
        pool::beside_server(pool, 4, duration);
        pool::batch(pool, 4, length);
        pool::chain(pool, 100);
        pool::heartbeat(pool, 1_000, duration);
        flood::starved_and_firing::<P>(duration);
    }

    #[test]
    fn every_pool_accounts_for_every_task() {
        accounts_for_every_task::<shardwheel::Engine>();
        accounts_for_every_task::<LockedHeap>();
    }

    #[test]
    fn every_contender_accounts_for_every_timer() {
        accounts_for_every_timer::<shardwheel::Engine>();
        accounts_for_every_timer::<Sleeps>();
        accounts_for_every_timer::<LockedHeap>();
        accounts_for_every_timer::<Tokio>();
    }
}
