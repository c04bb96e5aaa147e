//! Many threads at once, with every timer accounted for.

use shardwheel::{Builder, Engine, Pinning, Timer, TimerHandle};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

const PRODUCERS: usize = 6;
const EACH: usize = 20_000;

#[derive(Default)]
struct Record {
    runs: AtomicU8,
    cancels: AtomicU8,
    drops: AtomicU8,
}

/// Lives in a task's closure.
struct Witness(Arc<[Record]>, usize);

impl Drop for Witness {
    fn drop(&mut self) {
        self.0[self.1].drops.fetch_add(1, Relaxed);
    }
}

/// Each timer's handle is passed on, so that another thread races its owner and its deadline.
type Exchange = Mutex<Option<(usize, TimerHandle)>>;

/// Returns the timers, each with the earliest time at which it may start.
fn produce(
    engine: &Engine,
    records: &Arc<[Record]>,
    exchange: &Exchange,
    producer: usize,
) -> Vec<(Timer<Instant>, Instant)> {
    let mut random = fastrand::Rng::with_seed(producer as u64);
    let cancel = |id: usize, handle: &TimerHandle| {
        if handle.cancel() {
            assert_eq!(records[id].drops.load(Relaxed), 1, "the closure outlived its cancel");
            records[id].cancels.fetch_add(1, Relaxed);
        }
    };
    let one = |id| {
        // The short ones are sorted at once, and the long ones mostly stay in their cells.
        let longest = random.choice([1, 50, 3_000, 300_000]).unwrap();
        let mut delay = || Duration::from_micros(random.u64(..longest));
        let (first, second, witness) = (delay(), delay(), Witness(Arc::clone(records), id));
        let mut earliest = Instant::now() + first;
        let task = move || {
            witness.0[witness.1].runs.fetch_add(1, Relaxed);
            Instant::now()
        };
        let timer = engine.schedule(first, task).unwrap();
        if random.bool() {
            let other = exchange.lock().unwrap().replace((id, timer.handle()));
            other.inspect(|(id, handle)| cancel(*id, handle));
        }
        let before_reset = Instant::now();
        match random.u8(..4) {
            0 => cancel(id, &timer.handle()),
            1 if timer.reset(second) => earliest = before_reset + second,
            _ => {}
        }
        (timer, earliest)
    };
    (producer * EACH..(producer + 1) * EACH).map(one).collect()
}

fn stress(builder: Builder) {
    let (engine, exchange) = (builder.build().unwrap(), Exchange::default());
    let records: Arc<[Record]> = (0..PRODUCERS * EACH).map(|_| Record::default()).collect();
    let timers: Vec<_> = thread::scope(|scope| {
        let (engine, records, exchange) = (&engine, &records, &exchange);
        let spawn = |number| scope.spawn(move || produce(engine, records, exchange, number));
        let producers: Vec<_> = (0..PRODUCERS).map(spawn).collect();
        producers.into_iter().flat_map(|producer| producer.join().unwrap()).collect()
    });

    let mut ran = 0;
    for ((timer, earliest), record) in timers.into_iter().zip(&*records) {
        let started = timer.join_timeout(Duration::from_secs(60)).expect("lost").ok();
        assert!(started.is_none_or(|started| started >= earliest), "early");
        let counts = [&record.runs, &record.cancels, &record.drops].map(|n| n.load(Relaxed));
        assert_eq!(counts, if started.is_some() { [1, 0, 1] } else { [0, 1, 1] });
        ran += u64::from(started.is_some());
    }
    let (stats, scheduled) = (engine.stats(), records.len() as u64);
    assert_eq!((stats.scheduled, stats.pending), (scheduled, 0));
    assert_eq!((stats.completed, stats.cancelled), (ran, scheduled - ran));
}

#[test]
fn with_the_defaults() {
    stress(Engine::builder());
}

#[test]
fn with_pinned_workers() {
    stress(Engine::builder().pinning(Pinning::Auto));
}

#[test]
fn with_one_thread() {
    stress(Engine::builder().max_threads(1));
}

#[test]
fn with_many_workers_a_capacity_and_a_coarse_resolution() {
    let capacity = PRODUCERS * EACH;
    stress(Engine::builder().workers(7).capacity(capacity).resolution(Duration::from_millis(1)));
}

#[test]
fn a_timer_that_is_reset_back_and_forth_under_strict_order_is_never_lost() {
    let engine = Engine::builder().max_threads(1).build().unwrap();
    let hour = Duration::from_secs(3600);
    for _ in 0..300 {
        let timer = engine.schedule(hour, || ()).unwrap();
        for _ in 0..1_000 {
            if !(timer.reset(Duration::ZERO) && timer.reset(hour)) {
                break;
            }
        }
        timer.reset(Duration::ZERO);
        timer.join_timeout(Duration::from_secs(60)).expect("lost").unwrap();
    }
}

#[test]
fn shutdown_now_hands_back_a_timer_that_is_being_reset() {
    for _ in 0..200 {
        let engine = Engine::new().unwrap();
        let mut deadline = Instant::now() + Duration::from_secs(3600);
        let timer = engine.schedule_at(deadline, || ()).unwrap();
        thread::scope(|scope| {
            let (started, has_started) = std::sync::mpsc::channel();
            scope.spawn(move || {
                started.send(()).unwrap();
                while timer.reset_at(deadline) {
                    deadline -= Duration::from_micros(1);
                }
            });
            has_started.recv().unwrap();
            assert_eq!(engine.shutdown_now().len(), 1);
        });
    }
}
