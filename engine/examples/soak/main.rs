//! Mixes every operation from many threads, on one engine after another, and accounts for each timer.
//!
//! ```sh
//! cargo run --release --example soak -- --operations 100000000 --seed 7
//! ```
//!
//! The seed fixes what each thread chooses, not how the threads interleave. At the first timer that is
//! early, lost, doubled or leaked, the process says so and aborts.

mod ledger;
mod mixer;

use clap::Parser;
use ledger::{Ledger, check};
use shardwheel::{Engine, Pinning};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, RwLock};
use std::thread;
use std::time::Duration;

/// Mixes every operation from many threads, and accounts for each timer.
#[derive(Parser)]
struct Arguments {
    /// How many operations to make, at least.
    #[arg(long, default_value_t = 10_000_000)]
    operations: u64,
    /// Seeds every choice.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many threads make them.
    #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u64).range(1..=1_000))]
    threads: u64,
}

#[derive(Debug, Default)]
struct Totals {
    operations: u64,
    engines: u64,
    scheduled: u64,
    runs: u64,
    cancelled: u64,
    panicked: u64,
    refused: u64,
}

fn main() {
    let totals = soak(Arguments::parse());
    println!("Nothing early, lost, doubled or leaked in {} operations.", totals.operations);
    println!("{totals:#?}");
}

fn soak(Arguments { operations, seed, threads }: Arguments) -> Totals {
    let (mut random, mut totals) = (fastrand::Rng::with_seed(seed), Totals::default());
    let (mut engine, ledger) = start(&mut random);
    let (current, done) = (&RwLock::new(Some(ledger)), &AtomicU64::new(0));
    thread::scope(|scope| {
        for mut random in (0..threads).map(|_| random.fork()) {
            scope.spawn(move || {
                while let Some(ledger) = { current.read().unwrap().clone() } {
                    done.fetch_add(mixer::round(&ledger, &mut random), Relaxed);
                }
            });
        }
        loop {
            let turnover = operations.min(done.load(Relaxed) + random.u64(1..100_000));
            wait_for("the threads to get on", || done.load(Relaxed) >= turnover);
            let (next_engine, next_ledger) =
                (turnover < operations).then(|| start(&mut random)).unzip();
            // The threads are in the middle of their rounds on the old engine.
            let ledger = std::mem::replace(&mut *current.write().unwrap(), next_ledger);
            stop(
                engine,
                ledger.expect("only the last is followed by none"),
                &mut random,
                &mut totals,
            );
            let Some(next_engine) = next_engine else { break };
            engine = next_engine;
        }
    });
    Totals { operations: done.load(Relaxed), ..totals }
}

fn start(random: &mut fastrand::Rng) -> (Engine, Arc<Ledger>) {
    let builder = Engine::builder().keep_alive(Duration::from_millis(2));
    let builder = match random.u8(..7) {
        0 => builder.max_threads(1),
        1 => builder.workers(5).keep_alive(Duration::ZERO),
        2 => builder.capacity(200),
        3 => builder.resolution(Duration::from_micros(250)),
        4 => builder.spin(Duration::from_micros(20)).around_task(|run| run()),
        _ => builder,
    };
    let builder = builder.pinning(if random.bool() { Pinning::Auto } else { Pinning::Off });
    let engine = builder.continue_periodic_after_shutdown(random.bool()).build().unwrap();
    let ledger = Ledger::new(engine.scheduler());
    (engine, ledger)
}

fn stop(engine: Engine, ledger: Arc<Ledger>, random: &mut fastrand::Rng, totals: &mut Totals) {
    ledger.announce_stop();
    match random.u8(..4) {
        0 => {
            engine.shutdown();
            engine.await_termination(Duration::from_millis(1));
            drop(engine);
        }
        1 => {
            drop(engine.shutdown_now());
            wait_for("the engine to terminate", || engine.is_terminated());
        }
        2 => _ = engine.shutdown_timeout(Duration::ZERO),
        _ => drop(engine),
    }
    wait_for("every closure and result to be dropped", || Arc::strong_count(&ledger) == 1);
    wait_for("the threads to end", || ledger.scheduler.stats().threads == 0);
    let stats = ledger.audit();
    totals.engines += 1;
    totals.scheduled += stats.scheduled;
    totals.runs += stats.completed + stats.panicked;
    totals.cancelled += stats.cancelled;
    totals.panicked += stats.panicked;
    totals.refused += stats.refused;
}

/// Counts naps and not the time, so that stopping the process does not use up its patience.
fn wait_for(what: &str, condition: impl Fn() -> bool) {
    for naps in 0.. {
        if condition() {
            break;
        }
        check(naps < 120_000, format_args!("waited in vain for {what}"));
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_short_soak_accounts_for_every_timer() {
    let totals = soak(Arguments { operations: 600_000, seed: 1, threads: 6 });
    let Totals { engines, runs, cancelled, panicked, .. } = totals;
    assert!([engines, runs, cancelled, panicked].iter().all(|&count| count > 2), "{totals:?}");
}
