//! Random programs that mix both kinds of timer take the same course as on tokio's alone.

use crate::{alone, following};
use fastrand::Rng;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Tokio,
    Ours,
}

#[derive(Clone, Debug)]
enum Step {
    Sleep(Kind, Duration),
    /// Ours is a task, and tokio's is a sleep.
    Task(Kind, Duration),
    Timeout(Kind, Duration, Vec<Step>),
    Join(Vec<Step>, Vec<Step>),
    Spawn(Vec<Step>),
    /// A sleep that is made in `spawn_blocking`.
    Blocking(Kind, Duration),
}

/// With `Kind::Tokio` as `other`, the same seed gives the same program on tokio alone.
fn program(rng: &mut Rng, other: Kind, depth: u32) -> Vec<Step> {
    let step = |rng: &mut Rng| {
        let kind = if rng.u8(..4) == 0 { Kind::Tokio } else { other };
        // Spread widely, because tokio leaves the order of a tie between two tasks open.
        let time = Duration::from_nanos(rng.u64(1..600_000_000_000));
        let inner = |rng: &mut Rng| program(rng, other, depth - 1);
        match rng.u8(..if depth == 0 { 3 } else { 7 }) {
            0 => Step::Sleep(kind, time),
            1 => Step::Task(kind, time),
            2 => Step::Blocking(kind, time),
            3 => Step::Join(inner(rng), inner(rng)),
            4 => Step::Spawn(inner(rng)),
            _ => Step::Timeout(kind, 3 * time, inner(rng)),
        }
    };
    (0..rng.u8(1..4)).map(|_| step(rng)).collect()
}

type Boxed = Pin<Box<dyn Future<Output = ()> + Send>>;

fn sleep(kind: Kind, delay: Duration) -> Boxed {
    match kind {
        Kind::Tokio => Box::pin(tokio::time::sleep(delay)),
        Kind::Ours => Box::pin(shardwheel::time::sleep(delay)),
    }
}

/// When each step ended, and whether it was in time.
#[derive(Clone)]
struct Trace(Instant, Arc<Mutex<Vec<(Duration, bool)>>>);

fn run(steps: Vec<Step>, trace: Trace) -> Boxed {
    Box::pin(async move {
        let run = |steps| run(steps, trace.clone());
        for step in steps {
            let mut in_time = true;
            match step {
                Step::Sleep(kind, delay) | Step::Task(kind @ Kind::Tokio, delay) => {
                    sleep(kind, delay).await;
                }
                Step::Task(Kind::Ours, delay) => {
                    shardwheel::Scheduler::current().schedule(delay, || ()).unwrap().await.unwrap();
                }
                Step::Timeout(Kind::Tokio, limit, steps) => {
                    in_time = tokio::time::timeout(limit, run(steps)).await.is_ok();
                }
                Step::Timeout(Kind::Ours, limit, steps) => {
                    in_time = shardwheel::time::timeout(limit, run(steps)).await.is_ok();
                }
                Step::Join(left, right) => _ = tokio::join!(run(left), run(right)),
                Step::Spawn(steps) => tokio::spawn(run(steps)).await.unwrap(),
                Step::Blocking(kind, delay) => {
                    tokio::task::spawn_blocking(move || sleep(kind, delay)).await.unwrap().await;
                }
            }
            trace.1.lock().unwrap().push((trace.0.elapsed(), in_time));
        }
    })
}

async fn trace(seed: u64, other: Kind) -> Vec<(Duration, bool)> {
    let trace = Trace(Instant::now(), Arc::default());
    run(program(&mut Rng::with_seed(seed), other, 3), trace.clone()).await;
    tokio::time::sleep(1_000 * crate::HOUR).await; // For spawned tasks that a timeout left behind.
    let mut events = trace.1.lock().unwrap().clone();
    events.sort();
    events
}

#[test]
fn mixed_programs_run_as_on_tokio_alone() {
    let mut timeouts = 0;
    for seed in 0..300 {
        let expected = alone(trace(seed, Kind::Tokio));
        assert_eq!(following(trace(seed, Kind::Ours)), expected, "seed {seed}");
        timeouts += expected.iter().filter(|(_, in_time)| !in_time).count();
    }
    assert!(timeouts > 100, "only {timeouts} timeouts fired");
}
