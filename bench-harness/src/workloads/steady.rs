//! Timeouts as servers use them. Each workload runs for a fixed time, so that a fast contender
//! reaches its steady state too, and pays for the work that it puts off.

use super::churn::cancel_all;
use super::window::{Audit, Delays, Step, Window};
use crate::contenders::Contender;
use crate::measure::{Stopwatch, median, rest, sleep_until, thread_cpu_time};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// Operations between two looks at the clock or at another thread.
pub(super) const BATCH: usize = 256;

/// The shape of [`pairs`]. The live timers are divided among the producers.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// Timers pending at any time.
    pub live: usize,
    /// Threads that cancel and schedule.
    pub producers: usize,
    /// Their delays.
    pub delays: Delays,
    /// Which timer goes.
    pub step: Step,
    /// How long the first timers are left alone.
    pub age: Duration,
    /// How long the producers run before the measurement.
    pub warm_up: Duration,
    /// How long the measurement is.
    pub duration: Duration,
}

impl Load {
    /// The oldest of `live` long timeouts is replaced, for a second after a warm-up.
    pub fn oldest(live: usize, producers: usize) -> Self {
        Self {
            live,
            producers,
            delays: Delays::LONG,
            step: Step::Oldest,
            age: Duration::ZERO,
            warm_up: Duration::from_millis(200),
            duration: Duration::from_secs(1),
        }
    }

    /// The same for less time, which is enough where the timers are replaced many times over.
    pub fn brief(live: usize, producers: usize) -> Self {
        let (warm_up, duration) = (Duration::from_millis(100), Duration::from_millis(400));
        Self { warm_up, duration, ..Self::oldest(live, producers) }
    }
}

/// Wall and CPU nanoseconds for one cancel and one schedule, with the producers going flat out.
pub fn pairs<C: Contender>(load: Load) -> [f64; 2] {
    let (contender, audit) = (&C::start(), Audit::open());
    let (gate, stop, done) =
        (Barrier::new(load.producers + 1), AtomicBool::new(false), AtomicUsize::new(0));
    let produce = &|seed| {
        let mut window = Window::fill(contender, load.live / load.producers, load.delays, seed);
        gate.wait();
        gate.wait();
        loop {
            (0..BATCH).for_each(|_| window.step(load.step));
            done.fetch_add(BATCH, Relaxed);
            if stop.load(Relaxed) {
                return window;
            }
        }
    };
    let (stopwatch, before, windows) = thread::scope(|scope| {
        let spawn = |seed| scope.spawn(move || contender.enter(|| produce(seed)));
        let producers: Vec<_> = (0..load.producers as u64).map(spawn).collect();
        gate.wait();
        thread::sleep(load.age);
        gate.wait();
        thread::sleep(load.warm_up);
        let (stopwatch, before) = (Stopwatch::start(), done.load(Relaxed));
        thread::sleep(load.duration);
        stop.store(true, Relaxed);
        let windows = producers.into_iter().map(|producer| producer.join().expect("a producer"));
        (stopwatch, before, windows.collect::<Vec<_>>())
    });
    let close = || windows.into_iter().map(Window::close).sum();
    // Short timeouts would fire during the rest, so they are cancelled before it.
    let (cost, missed) = if load.delays == Delays::LONG {
        (stopwatch.read_after_rest(), close())
    } else {
        let missed = close();
        (stopwatch.read_after_rest(), missed)
    };
    audit.close(contender, missed);
    cost.per(done.into_inner() - before)
}

/// Wall and CPU nanoseconds for a long timeout that one thread sets and another cancels.
pub fn handed_over<C: Contender>(duration: Duration) -> [f64; 2] {
    let (contender, mut random) = (&C::start(), fastrand::Rng::with_seed(1));
    let (send, batches) = mpsc::sync_channel::<Vec<C::Timer>>(16);
    let (end, stopwatch, mut pairs) = (Instant::now() + duration, Stopwatch::start(), 0);
    thread::scope(|scope| {
        scope.spawn(|| contender.enter(|| cancel_all(contender, batches.into_iter().flatten())));
        contender.enter(|| {
            while Instant::now() < end {
                let batch = (0..BATCH).map(|_| contender.schedule(Delays::LONG.draw(&mut random)));
                assert!(send.send(batch.collect()).is_ok(), "the canceller has failed");
                pairs += BATCH;
            }
            drop(send);
        });
    });
    stopwatch.read_after_rest().per(pairs)
}

/// CPU nanoseconds for a pair that comes once in each `gap`, between writes all over 256 KiB.
///
/// That is the time inside the two calls, less that of reading the clock, and all the CPU of the
/// contender's own threads.
pub fn between_work<C: Contender>(live: usize, gap: Duration, duration: Duration) -> f64 {
    /// A longer call has lost its core, and that time is not CPU time.
    const LONGEST: Duration = Duration::from_micros(100);
    let (contender, audit) = (&C::start(), Audit::open());
    let (mut memory, mut random) = (vec![0u8; 256 << 10], fastrand::Rng::with_seed(2));
    contender.enter(|| {
        let mut window = Window::fill(contender, live, Delays::LONG, 1);
        rest();
        let (mut in_calls, mut in_clock, mut pairs) = (Duration::ZERO, Duration::ZERO, 0);
        let (stopwatch, own_before) = (Stopwatch::start(), thread_cpu_time());
        let end = Instant::now() + duration;
        while Instant::now() < end {
            let (first, second) = (Instant::now(), Instant::now());
            window.step(Step::Oldest);
            in_calls += second.elapsed().min(LONGEST);
            in_clock += (second - first).min(LONGEST);
            pairs += 1;
            while first.elapsed() < gap {
                (0..64).for_each(|_| memory[random.usize(..256 << 10)] ^= 1);
                black_box(&mut memory);
            }
        }
        let all = stopwatch.read_after_rest().cpu;
        let others = all.saturating_sub(thread_cpu_time() - own_before);
        audit.close(contender, window.close());
        (in_calls.saturating_sub(in_clock) + others).as_nanos() as f64 / f64::from(pairs)
    })
}

/// Process CPU in percent of a core, while `rate` timeouts a second are set and each is cancelled
/// 3 ms later. They come in one batch per millisecond.
pub fn dropped_early<C: Contender>(rate: usize, delays: Delays, duration: Duration) -> f64 {
    let (contender, audit, batch) = (&C::start(), Audit::open(), rate / 1_000);
    contender.enter(|| {
        let mut window = Window::fill(contender, 3 * batch, delays, 1);
        let (start, stopwatch) = (Instant::now(), Stopwatch::start());
        for millis in 1..=duration.as_millis() as u64 {
            sleep_until(start + Duration::from_millis(millis));
            (0..batch).for_each(|_| window.step(Step::Oldest));
        }
        let missed = window.close();
        let cost = stopwatch.read_after_rest();
        audit.close(contender, missed);
        cost.cpu_percent()
    })
}

/// Wall and CPU nanoseconds to move a timer 100 µs earlier, starting an hour away. It is the only
/// one, so no other gives a sleeping thread a reason to wake sooner.
pub fn earlier_resets<C: Contender>(duration: Duration) -> [f64; 2] {
    let (contender, mut delay, mut resets) = (&C::start(), Duration::from_secs(3600), 0);
    contender.enter(|| {
        let mut timer = contender.schedule(delay);
        rest();
        let (end, stopwatch) = (Instant::now() + duration, Stopwatch::start());
        while Instant::now() < end && delay > Duration::from_secs(60) {
            for _ in 0..BATCH {
                delay -= Duration::from_micros(100);
                assert!(contender.reset(&mut timer, delay), "a timeout fired");
            }
            resets += BATCH;
        }
        let cost = stopwatch.read_after_rest();
        cancel_all(contender, [timer]);
        cost.per(resets)
    })
}

/// The same for a timer that has waited for 100 ms, and is then moved 2 µs earlier each time, from
/// 74 ms away to 14 ms away. The waiting is not counted.
pub fn earlier_resets_nearby<C: Contender>(timers: usize) -> [f64; 2] {
    const RESETS: u32 = 30_000;
    let contender = &C::start();
    let move_one = || {
        let mut timer = contender.schedule(Duration::from_millis(180));
        // Enough others to have it sorted meanwhile.
        (0..BATCH)
            .for_each(|_| _ = contender.cancel(contender.schedule(Duration::from_millis(135))));
        thread::sleep(Duration::from_millis(105));
        let stopwatch = Stopwatch::start();
        for step in 0..RESETS {
            contender.reset(&mut timer, Duration::from_micros(u64::from(74_000 - 2 * step)));
        }
        let cost = stopwatch.read();
        contender.cancel(timer);
        cost.per(RESETS as usize)
    };
    let costs: Vec<_> = contender.enter(|| (0..timers).map(|_| move_one()).collect());
    [0, 1].map(|figure| median(costs.iter().map(|cost| cost[figure])))
}
