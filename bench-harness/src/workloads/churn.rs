//! Timeouts that never fire: set, moved and cancelled.

use super::histogram;
use super::window::Delays;
use crate::contenders::Contender;
use crate::measure::{Cost, Stopwatch, rest};
use hdrhistogram::Histogram;
use std::collections::VecDeque;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

/// The size of a churn. Timers and pairs are divided among the producers.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// Timers pending at any time.
    pub live: usize,
    /// Threads that cancel and schedule.
    pub producers: usize,
    /// Cancel-and-schedule pairs that are timed.
    pub pairs: usize,
}

/// Looks on while a producer makes each call.
trait Observer: Default + Send {
    fn call<R>(&mut self, call: impl FnOnce() -> R) -> R;
}

impl Observer for () {
    #[inline]
    fn call<R>(&mut self, call: impl FnOnce() -> R) -> R {
        call()
    }
}

struct CallTimes(Histogram<u64>);

impl Default for CallTimes {
    fn default() -> Self {
        Self(histogram())
    }
}

impl Observer for CallTimes {
    #[inline]
    fn call<R>(&mut self, call: impl FnOnce() -> R) -> R {
        let start = Instant::now();
        let result = call();
        self.0.saturating_record(start.elapsed().as_nanos() as u64);
        result
    }
}

/// Each producer cancels its oldest timer and schedules a new one, over and over.
pub fn pairs<C: Contender>(load: Load) -> Cost {
    churn::<C, ()>(load).0
}

/// The same, with every single call timed.
pub fn call_times<C: Contender>(load: Load) -> Histogram<u64> {
    churn::<C, CallTimes>(load).1.into_iter().fold(histogram(), |all, times| all + times.0)
}

fn churn<C: Contender, O: Observer>(load: Load) -> (Cost, Vec<O>) {
    let (contender, gate) = (&C::start(), &Barrier::new(load.producers + 1));
    let (live, pairs) = (load.live / load.producers, load.pairs / load.producers);
    let produce = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut timers =
            (0..live).map(|_| contender.schedule(Delays::LONG.draw(&mut random))).collect();
        replace_oldest(contender, &mut timers, &mut random, pairs / 4, &mut ()); // Warm up.
        let mut observer = O::default();
        gate.wait();
        gate.wait();
        replace_oldest(contender, &mut timers, &mut random, pairs, &mut observer);
        (observer, timers)
    };
    let (cost, results) = thread::scope(|scope| {
        let spawn = |seed| scope.spawn(move || contender.enter(|| produce(seed)));
        let producers: Vec<_> = (0..load.producers as u64).map(spawn).collect();
        gate.wait();
        rest();
        let stopwatch = Stopwatch::start();
        gate.wait();
        let results: Vec<_> =
            producers.into_iter().map(|p| p.join().expect("a producer")).collect();
        assert!(contender.pending().is_none_or(|pending| pending == live * load.producers));
        (stopwatch.read_after_rest(), results)
    });
    let (observers, timers): (_, Vec<_>) = results.into_iter().unzip();
    cancel_all(contender, timers.into_iter().flatten());
    (cost, observers)
}

#[inline(never)]
fn replace_oldest<C: Contender>(
    contender: &C,
    timers: &mut VecDeque<C::Timer>,
    random: &mut fastrand::Rng,
    pairs: usize,
    observer: &mut impl Observer,
) {
    for _ in 0..pairs {
        let (oldest, delay) =
            (timers.pop_front().expect("a live timer"), Delays::LONG.draw(random));
        assert!(observer.call(|| contender.cancel(oldest)), "a timeout fired");
        timers.push_back(observer.call(|| contender.schedule(delay)));
    }
}

/// Pushes a random one of `live` idle timeouts back to 30 s from now, `count` times.
pub fn resets<C: Contender>(live: usize, count: usize) -> Cost {
    const IDLE: Duration = Duration::from_secs(30);
    let (contender, mut random) = (C::start(), fastrand::Rng::with_seed(1));
    contender.enter(|| {
        let mut timers: Vec<_> = (0..live).map(|_| contender.schedule(IDLE)).collect();
        rest();
        let stopwatch = Stopwatch::start();
        for _ in 0..count {
            assert!(contender.reset(&mut timers[random.usize(..live)], IDLE), "a timeout fired");
        }
        assert!(contender.pending().is_none_or(|pending| pending == live));
        let cost = stopwatch.read_after_rest();
        cancel_all(&contender, timers);
        cost
    })
}

pub(super) fn cancel_all<C: Contender>(contender: &C, timers: impl IntoIterator<Item = C::Timer>) {
    assert!(timers.into_iter().all(|timer| contender.cancel(timer)), "a timeout fired");
    assert!(contender.pending().is_none_or(|pending| pending == 0), "a timer was left behind");
}
