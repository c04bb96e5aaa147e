//! Programs with very many threads. Each of these needs a fresh process to mean anything.

use super::window::{Audit, Delays};
use crate::contenders::Contender;
use crate::measure::{median, sleeps_of_threads_but};
use std::sync::{RwLock, mpsc};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

const CALLER: &str = "caller";

fn spawn_caller<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    contender: &'scope impl Contender,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    let thread = thread::Builder::new().name(CALLER.to_owned()).stack_size(256 << 10);
    thread.spawn_scoped(scope, || contender.enter(work)).expect("start a thread")
}

/// Wake-ups a second of the contender's own threads, while each of `threads` again and again sets
/// a timeout of `limit`, waits for 5 to 15% of that, and cancels it.
pub fn cancelling<C: Contender>(threads: u64, limit: Duration) -> f64 {
    let (contender, audit) = (&C::start(), Audit::open());
    // The first deadlines must have passed before the count begins.
    let (warm_up, watch) = (limit.mul_f64(1.2), limit.mul_f64(1.5));
    let end = Instant::now() + warm_up + watch + limit / 5;
    let call = move |seed| {
        let (mut random, mut missed) = (fastrand::Rng::with_seed(seed), 0);
        while Instant::now() < end {
            let timeout = contender.schedule(limit);
            thread::sleep(limit.mul_f64(0.05 + 0.1 * random.f64()));
            missed += usize::from(!contender.cancel(timeout));
        }
        missed
    };
    thread::scope(|scope| {
        let spawn = |seed| spawn_caller(scope, contender, move || call(seed));
        let callers: Vec<_> = (0..threads).map(spawn).collect();
        thread::sleep(warm_up);
        let (before, start) = (sleeps_of_threads_but(CALLER), Instant::now());
        thread::sleep(watch);
        let (after, watched) = (sleeps_of_threads_but(CALLER), start.elapsed());
        let missed = callers.into_iter().map(|caller| caller.join().expect("a caller")).sum();
        audit.close(contender, missed);
        let since = |(id, sleeps): (&String, &u64)| sleeps - before.get(id).unwrap_or(&0);
        after.iter().map(since).sum::<u64>() as f64 / watched.as_secs_f64()
    })
}

/// The median microseconds that a new thread's first `schedule` takes: at first, while `others`
/// threads that have set a timer live, and once they have ended.
pub fn first_call<C: Contender>(others: usize) -> [f64; 3] {
    const SAMPLES: usize = 51;
    let contender = &C::start();
    let timed_call = || {
        let (delay, start) = (Delays::LONG.draw(&mut fastrand::Rng::with_seed(1)), Instant::now());
        let (timer, took) = (contender.schedule(delay), start.elapsed());
        assert!(contender.cancel(timer), "a timeout fired");
        took.as_secs_f64() * 1e6
    };
    // Threads call one after another, and stay so that none can take over another's state.
    let crowd = |count: usize| {
        let ((report, reports), gate) = (mpsc::channel(), RwLock::new(()));
        thread::scope(|scope| {
            let _closed = gate.write();
            let call = |_| {
                let (report, gate) = (report.clone(), &gate);
                spawn_caller(scope, contender, move || {
                    report.send(timed_call()).expect("awaited");
                    drop(gate.read());
                });
                reports.recv().expect("the call's time")
            };
            (0..count).map(call).collect::<Vec<_>>()
        })
    };
    let at_first = median(crowd(SAMPLES));
    let among_others = median(crowd(others + SAMPLES).split_off(others));
    [at_first, among_others, median(crowd(SAMPLES))]
}
