//! Timer futures in tasks on a multi-thread tokio runtime.

use super::histogram;
use crate::contenders::AsyncTimers;
use crate::measure::{Cost, Stopwatch};
use hdrhistogram::Histogram;
use std::future::{poll_fn, ready};
use std::hint::black_box;
use std::task::Poll;
use std::time::{Duration, Instant};

const LIMIT: Duration = Duration::from_secs(30);

/// Runs `count` copies of a task on a new runtime.
fn in_tasks<F>(
    timers: &impl AsyncTimers,
    count: usize,
    task: impl Fn() -> F,
) -> (Cost, Vec<F::Output>)
where
    F: Future<Output: Send> + Send + 'static,
{
    let runtime = timers.runtime();
    let stopwatch = Stopwatch::start();
    let tasks: Vec<_> = (0..count).map(|_| runtime.spawn(task())).collect();
    let outputs = tasks.into_iter().map(|task| runtime.block_on(task).expect("no panic")).collect();
    (stopwatch.read(), outputs)
}

fn pending_once() -> impl Future<Output = ()> {
    let mut polled = false;
    poll_fn(move |context| {
        if std::mem::replace(&mut polled, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}

/// `tasks` tasks each put a timeout around a future that is pending once, `rounds` times. The cost
/// of the same loops without the timeout is taken off.
pub fn timeout_pending_once(timers: &impl AsyncTimers, tasks: usize, rounds: usize) -> Cost {
    let (bare, _) = in_tasks(timers, tasks, || async move {
        for _ in 0..rounds {
            pending_once().await;
        }
    });
    let (timed, _) = in_tasks(timers, tasks, || {
        let timers = timers.clone();
        async move {
            for _ in 0..rounds {
                timers.timeout(LIMIT, pending_once()).await.expect("in time");
            }
        }
    });
    Cost { wall: timed.wall.saturating_sub(bare.wall), cpu: timed.cpu.saturating_sub(bare.cpu) }
}

/// `tasks` tasks each put a timeout around a ready future, `rounds` times.
pub fn timeout_ready(timers: &impl AsyncTimers, tasks: usize, rounds: usize) -> Cost {
    let task = || {
        let timers = timers.clone();
        async move {
            for round in 0..rounds {
                black_box(timers.timeout(LIMIT, ready(round))).await.expect("in time");
            }
        }
    };
    in_tasks(timers, tasks, task).0
}

/// `tasks` tasks each sleep `rounds` times. Also returns how late they woke.
pub fn sleep_loops(
    timers: &impl AsyncTimers,
    tasks: usize,
    rounds: usize,
    delay: Duration,
) -> (Cost, Histogram<u64>) {
    let (cost, samples) = in_tasks(timers, tasks, || {
        let timers = timers.clone();
        async move {
            let mut samples = Vec::with_capacity(rounds);
            for _ in 0..rounds {
                let start = Instant::now();
                timers.sleep(delay).await;
                samples.push(start.elapsed().checked_sub(delay).expect("not early"));
            }
            samples
        }
    });
    let mut lateness = histogram();
    samples.iter().flatten().for_each(|late| lateness.saturating_record(late.as_nanos() as u64));
    (cost, lateness)
}
