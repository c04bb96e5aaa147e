//! A replica process, with default settings. It prints a line for each run, until its input closes.

use anyhow::Result;
use nix::sys::resource::{UsageWho, getrusage};
use nix::time::ClockId;
use postgres::{Client, NoTls};
use shardwheel::store::{Postgres, Sqlite};
use shardwheel::{Due, FixedRate, Jobs, Tick, Trigger, TriggerContext};
use std::io;
use std::time::{Duration, Instant, UNIX_EPOCH};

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
    /// Twelve jobs are due on each full second.
    Twelve,
    /// Ten times as many jobs, each a tenth as often.
    Many,
    /// One run that never ends.
    Stuck,
    /// No job is due.
    Idle,
}

pub fn run(load: Load, database: String) -> Result<()> {
    let jobs = Jobs::new(shardwheel::global());
    let jobs = match database.starts_with("host=") {
        true => jobs.with_store(Postgres::new(move || Client::connect(&database, NoTls))),
        false => jobs.with_store(Sqlite::open(database)?),
    };
    let count = match load {
        Load::Twelve => 12,
        Load::Many => 10 * JOBS,
        _ => JOBS,
    };
    for index in 0..count {
        let (name, offset) = (format!("job {index}"), index * PERIOD_MS / JOBS);
        match load {
            Load::Even => jobs.add(name, Offset(offset, PERIOD_MS), print_lateness),
            Load::Together => {
                jobs.add(name, Offset(offset / 1000 * 1000, PERIOD_MS), print_lateness)
            }
            Load::Twelve => {
                jobs.add(name, Offset(0, 1000), |tick| println!("{:?}", tick.scheduled_wall()))
            }
            Load::Many => jobs.add(name, Offset(offset, 10 * PERIOD_MS), |_| ()),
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
    let (start, before) = (Instant::now(), cpu_time()?);
    io::stdin().read_line(&mut String::new())?;
    let share = 100.0 * (cpu_time()? - before).div_duration_f64(start.elapsed());
    println!(
        "{share:.1}% of a core, and {} MiB at most",
        getrusage(UsageWho::RUSAGE_SELF)?.max_rss() / 1024
    );
    Ok(())
}

fn cpu_time() -> Result<Duration> {
    Ok(ClockId::CLOCK_PROCESS_CPUTIME_ID.now()?.into())
}

/// In microseconds. The server is on this machine, so it has the same clock.
fn print_lateness(tick: &Tick) {
    match tick.scheduled_wall().elapsed() {
        Ok(late) => println!("{}", late.as_micros()),
        Err(early) => println!("early by {:?}", early.duration()),
    }
}

/// So many milliseconds into each period of the wall clock, and that period.
struct Offset(u64, u64);

impl Trigger for Offset {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        let now = context.wall_now().duration_since(UNIX_EPOCH).ok()?.as_millis() as u64;
        let next = (now - self.0) / self.1 * self.1 + self.1 + self.0;
        Some(Due::at_wall(UNIX_EPOCH + Duration::from_millis(next)))
    }

    fn text(&self) -> Option<String> {
        Some(format!("{} ms into each period", self.0))
    }
}
