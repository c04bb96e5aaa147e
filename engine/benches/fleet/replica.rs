//! A replica process, with default settings. It prints a line for each run, until its input closes.

use anyhow::Result;
use postgres::{Client, NoTls};
use shardwheel::store::Postgres;
use shardwheel::{Due, FixedRate, Jobs, Tick, Trigger, TriggerContext};
use std::io;
use std::time::{Duration, UNIX_EPOCH};

const JOBS: u64 = 1000;
/// With that many jobs, 50 are due each second.
const PERIOD_MS: u64 = 20_000;
const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Load {
    /// One job is due every 20 ms.
    Even,
    /// 50 are due on each full second, as with cron.
    Together,
    /// One run that never ends.
    Stuck,
    /// No job is due.
    Idle,
}

pub fn run(load: Load, database: String) -> Result<()> {
    let store = Postgres::new(move || Client::connect(&database, NoTls));
    let jobs = Jobs::new(shardwheel::global()).with_store(store);
    for index in 0..JOBS {
        let (name, offset) = (format!("job {index}"), index * PERIOD_MS / JOBS);
        match load {
            Load::Even => jobs.add(name, Offset(offset), print_lateness),
            Load::Together => jobs.add(name, Offset(offset / 1000 * 1000), print_lateness),
            Load::Stuck if index == 0 => {
                jobs.add(name, FixedRate::new(Duration::ZERO, DAY), |tick| {
                    print_lateness(tick);
                    shardwheel::wait_interrupted(DAY);
                })
            }
            Load::Stuck | Load::Idle => jobs.add(name, FixedRate::new(DAY, DAY), print_lateness),
        }?;
    }
    jobs.sync().wait()?;
    println!("ready");
    io::stdin().read_line(&mut String::new())?;
    Ok(())
}

/// In microseconds. The server is on this machine, so it has the same clock.
fn print_lateness(tick: &Tick) {
    match tick.scheduled_wall().elapsed() {
        Ok(late) => println!("{}", late.as_micros()),
        Err(early) => println!("early by {:?}", early.duration()),
    }
}

/// So many milliseconds into each period of the wall clock.
struct Offset(u64);

impl Trigger for Offset {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        let now = context.wall_now().duration_since(UNIX_EPOCH).ok()?.as_millis() as u64;
        let next = (now - self.0) / PERIOD_MS * PERIOD_MS + PERIOD_MS + self.0;
        Some(Due::at_wall(UNIX_EPOCH + Duration::from_millis(next)))
    }

    fn text(&self) -> Option<String> {
        Some(format!("{} ms into each period", self.0))
    }
}
