//! Two cron jobs that block, on one thread and on the default engine.
//!
//! ```sh
//! cargo run --example slow_cron_jobs --features cron
//! ```
//!
//! Each job feeds a bounded queue and then blocks for up to 10 s. On one thread, as under Spring's
//! default scheduler, each holds up the other. On the default engine both start on time.

use anyhow::Result;
use clap::Parser;
use shardwheel::{Builder, Cron, Engine, Scheduler, wait_interrupted};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

const JOBS: [&str; 2] = ["3/10 * * * * ?", "0/20 * * * * ?"];

/// Prints how late two slow cron jobs start, on one thread and on the default engine.
#[derive(Parser)]
struct Arguments {
    /// How many runs to print, at about one every 3 s.
    #[arg(default_value_t = 20)]
    runs: usize,
}

struct Run {
    engine: &'static str,
    job: &'static str,
    lateness: Duration,
}

fn engines() -> [(&'static str, Builder); 2] {
    [("one thread", Engine::builder().max_threads(1)), ("default", Engine::builder())]
}

fn start_jobs(
    scheduler: &Scheduler,
    engine: &'static str,
    queue: &SyncSender<Run>,
    block: impl FnMut() + Clone + Send + 'static,
) -> Result<()> {
    for job in JOBS {
        let (queue, mut block) = (queue.clone(), block.clone());
        let timer = scheduler.schedule_cron(Cron::parse(job)?, move |tick| {
            match queue.send(Run { engine, job, lateness: tick.lateness() }) {
                Ok(()) => block(),
                Err(_) => tick.stop(),
            }
        });
        timer?.detach();
    }
    Ok(())
}

fn main() -> Result<()> {
    let Arguments { runs } = Arguments::parse();
    let (queue, reports) = sync_channel(8);
    let mut running = Vec::new();
    for (name, builder) in engines() {
        let (engine, mut random) = (builder.build()?, fastrand::Rng::with_seed(4));
        // Unlike `thread::sleep`, this ends when the engine is dropped.
        let block = move || _ = wait_interrupted(Duration::from_millis(random.u64(..=10_000)));
        start_jobs(&engine, name, &queue, block)?;
        running.push(engine);
    }
    for Run { engine, job, lateness } in reports.into_iter().take(runs) {
        println!("{engine:<10}  {job}  {:>9.3} ms late", lateness.as_secs_f64() * 1e3);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::UNIX_EPOCH;

    /// A wait in virtual time would let the other job in. So each job here steps the wall
    /// clock instead: time passes, and the one thread is not free meanwhile.
    #[test]
    fn on_one_thread_a_job_waits_for_the_other() {
        let engine = std::sync::Arc::new(Engine::builder().build_virtual(UNIX_EPOCH).unwrap());
        let ((queue, reports), clock) = (sync_channel(8), std::sync::Arc::downgrade(&engine));
        let block = move || {
            let engine = clock.upgrade().unwrap();
            engine.set_wall_clock(engine.wall_now() + Duration::from_secs(9));
        };
        start_jobs(&engine, "one thread", &queue, block).unwrap();
        engine.advance(Duration::from_secs(4));
        let runs: Vec<_> = reports.try_iter().map(|r| (r.job, r.lateness.as_secs())).collect();
        assert_eq!(runs[..3], [(JOBS[0], 0), (JOBS[0], 0), (JOBS[1], 2)]);
    }

    #[test]
    fn on_the_default_engine_a_job_starts_while_the_other_blocks() {
        let ((queue, reports), engine) = (sync_channel(8), Engine::new().unwrap());
        let block = || _ = wait_interrupted(Duration::MAX);
        start_jobs(&engine, "default", &queue, block).unwrap();
        let next = || reports.recv_timeout(Duration::from_secs(60)).unwrap().job;
        assert_ne!(next(), next());
    }
}
