//! `TimerQueue` and `TimerMap`, as a user sees them.

mod awaiting;
mod map;
mod model;
mod queue;
mod subject;

use std::iter;
use std::time::{Duration, Instant};

const NANO: Duration = Duration::from_nanos(1);
const SECOND: Duration = Duration::from_secs(1);
const YEAR: Duration = Duration::from_secs(365 * 86_400);

fn pop_all<T>(queue: &mut shardwheel::TimerQueue<T>, now: Instant) -> Vec<T> {
    iter::from_fn(|| queue.pop_expired(now)).collect()
}
