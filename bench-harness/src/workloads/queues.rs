//! Single-threaded queues of values by deadline, and caches with expiry.
//!
//! Time is made up, so no figure includes a wait. `DelayQueue` reads tokio's clock itself, so its
//! items only count as due once that clock has passed them.

mod contenders;

pub use contenders::{Cache, DelayedCache, Nexus, Queue, Sorted};

use crate::measure::{Cost, Stopwatch, resident, sleep_until};
use fastrand::Rng;
use std::time::{Duration, Instant};

/// Between 10 and 60 s after `start`, to the microsecond.
fn timeout(start: Instant, random: &mut Rng) -> Instant {
    start + Duration::from_micros(random.u64(10_000_000..60_000_000))
}

/// After every [`timeout`], and after that of each earlier `step`.
fn later(start: Instant, step: usize) -> Instant {
    start + Duration::from_micros(60_000_000 + 10 * step as u64)
}

/// `DelayQueue` needs a tokio runtime around it. All get one.
fn on_tokio<R>(work: impl Future<Output = R>) -> R {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    // Or tokio would make `DelayQueue` yield after every 128 items.
    runtime.expect("a runtime").block_on(tokio::task::unconstrained(work))
}

/// A queue of `live` timeouts, whose values are their positions among the keys.
fn filled<Q: Queue>(live: usize, start: Instant, random: &mut Rng) -> (Q, Vec<Option<Q::Key>>) {
    let mut queue = Q::new(start);
    let keys = (0..live).map(|n| Some(queue.insert(n as u64, timeout(start, random)))).collect();
    (queue, keys)
}

fn remove_all<Q: Queue>(mut queue: Q, keys: Vec<Option<Q::Key>>) {
    for (n, key) in keys.into_iter().enumerate() {
        assert_eq!(queue.remove(key.expect("a key")), n as u64);
    }
    assert!(queue.is_empty());
}

/// Removes a random one of `live` items and inserts another, `pairs` times.
pub fn churn<Q: Queue>(live: usize, pairs: usize) -> Cost {
    on_tokio(async {
        let (start, mut random) = (Instant::now(), Rng::with_seed(1));
        let (mut queue, mut keys) = filled::<Q>(live, start, &mut random);
        let plan: Vec<_> =
            (0..pairs).map(|_| (random.usize(..live), timeout(start, &mut random))).collect();
        let stopwatch = Stopwatch::start();
        for &(victim, deadline) in &plan {
            let key = &mut keys[victim];
            let value = queue.remove(key.take().expect("a key"));
            *key = Some(queue.insert(value, deadline));
        }
        let cost = stopwatch.read();
        remove_all(queue, keys);
        cost
    })
}

/// Resets a random one of `live` items to later than it was, `count` times.
pub fn resets<Q: Queue>(live: usize, count: usize) -> Cost {
    on_tokio(async {
        let (start, mut random) = (Instant::now(), Rng::with_seed(1));
        let (mut queue, mut keys) = filled::<Q>(live, start, &mut random);
        let plan: Vec<_> =
            (0..count).map(|step| (random.usize(..live), later(start, step))).collect();
        let stopwatch = Stopwatch::start();
        for &(victim, deadline) in &plan {
            let key = &mut keys[victim];
            *key = Some(queue.reset(key.take().expect("a key"), deadline));
        }
        let cost = stopwatch.read();
        remove_all(queue, keys);
        cost
    })
}

/// Takes out `count` items that were inserted in random order and are spread over `spread`. The
/// real clock has passed them all by then, and the queue is told of it a millisecond at a time.
pub fn expiry<Q: Queue>(count: usize, spread: Duration) -> Cost {
    const STEP: Duration = Duration::from_millis(1);
    on_tokio(async {
        let (start, mut random) = (Instant::now(), Rng::with_seed(1));
        let mut queue = Q::new(start);
        for value in 0..count as u64 {
            let offset = Duration::from_nanos(random.u64(..spread.as_nanos() as u64));
            queue.insert_detached(value, start + STEP + offset);
        }
        let end = start + spread + 3 * STEP;
        sleep_until(end);
        // Lets tokio's driver catch up, so that the sleep inside `DelayQueue` is ready at once.
        tokio::time::sleep(STEP).await;

        let (stopwatch, mut now, mut sum) = (Stopwatch::start(), start, 0);
        while now < end {
            now += STEP;
            queue.expire(now, |value| sum += value);
        }
        let cost = stopwatch.read();
        assert!(queue.is_empty());
        assert_eq!(sum, (0..count as u64).sum::<u64>());
        cost
    })
}

/// Inserts `count` keys, refreshes as many random ones, and removes them all in another order.
pub fn cache<C: Cache>(count: usize) -> Cost {
    on_tokio(async {
        let (start, mut random) = (Instant::now(), Rng::with_seed(1));
        let mut leaving: Vec<u64> = (0..count as u64).collect();
        random.shuffle(&mut leaving);
        let (mut cache, stopwatch) = (C::default(), Stopwatch::start());
        for key in 0..count as u64 {
            cache.insert(key, !key, timeout(start, &mut random));
        }
        for step in 0..count {
            assert!(cache.refresh(random.u64(..count as u64), later(start, step)));
        }
        for key in leaving {
            assert_eq!(cache.remove(key), Some(!key));
        }
        stopwatch.read()
    })
}

/// Resident bytes for each of `live` items, without their keys. Needs a fresh process.
pub fn bytes_per_item<Q: Queue>(live: usize) -> f64 {
    on_tokio(async {
        let (start, mut random, before) = (Instant::now(), Rng::with_seed(1), resident());
        let mut queue = Q::new(start);
        (0..live as u64).for_each(|n| queue.insert_detached(n, timeout(start, &mut random)));
        let bytes = (resident() - before) / live as f64;
        assert!(!queue.is_empty());
        bytes
    })
}

/// Resident bytes for each of `live` keys. Needs a fresh process.
pub fn bytes_per_key<C: Cache>(live: usize) -> f64 {
    on_tokio(async {
        let (start, mut random, before) = (Instant::now(), Rng::with_seed(1), resident());
        let mut cache = C::default();
        (0..live as u64).for_each(|key| cache.insert(key, !key, timeout(start, &mut random)));
        let bytes = (resident() - before) / live as f64;
        assert!((0..live as u64).all(|key| cache.remove(key) == Some(!key)));
        bytes
    })
}

/// The longest call while a `TimerQueue` takes in `count` equal deadlines, and a loop that follows
/// `next_deadline` takes them out again. Also how often that loop wakes.
pub fn longest_call(count: usize) -> (Duration, usize) {
    fn timed<R>(longest: &mut Duration, call: impl FnOnce() -> R) -> R {
        let (before, result) = (Instant::now(), call());
        *longest = before.elapsed().max(*longest);
        result
    }
    let deadline = Instant::now() + Duration::from_secs(30);
    let (mut queue, mut longest) = (shardwheel::TimerQueue::new(), Duration::ZERO);
    (0..count).for_each(|value| _ = timed(&mut longest, || queue.insert(value, deadline)));
    let (mut wakeups, mut expired) = (0, 0);
    while let Some(now) = timed(&mut longest, || queue.next_deadline()) {
        wakeups += 1;
        while timed(&mut longest, || queue.pop_expired(now)).is_some() {
            expired += 1;
        }
    }
    assert_eq!(expired, count);
    (longest, wakeups)
}

#[cfg(test)]
mod tests {
    use super::*;
    use shardwheel::{TimerMap, TimerQueue};
    use tokio_util::time::DelayQueue;

    fn accounts_for_every_item<Q: Queue>() {
        churn::<Q>(100, 1_000);
        resets::<Q>(100, 1_000);
        expiry::<Q>(1_000, Duration::from_millis(5));
    }

    #[test]
    fn every_contender_accounts_for_every_item() {
        accounts_for_every_item::<TimerQueue<u64>>();
        accounts_for_every_item::<DelayQueue<u64>>();
        accounts_for_every_item::<Nexus>();
        accounts_for_every_item::<Sorted>();
        cache::<TimerMap<u64, u64>>(1_000);
        cache::<DelayedCache>(1_000);
        assert_eq!(longest_call(1_000).1, 1);
    }
}
