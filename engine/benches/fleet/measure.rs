use crate::replica::Load;
use crate::server::Server;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, thread};

const PATIENCE: Duration = Duration::from_secs(300);

pub fn all(duration: Duration) -> Result<()> {
    let server = Server::new("").context("PostgreSQL is not installed")?;
    println!("Three replicas with 1,000 jobs, on a local PostgreSQL with its default settings.");
    for is_pooled in [false, true] {
        let how = if is_pooled { "through PgBouncer" } else { "directly" };
        for (load, what) in
            [(Load::Even, "50 a second, evenly spread"), (Load::Together, "50 at each full second")]
        {
            let direct = Some(server.create_database());
            let database =
                direct.and_then(|it| if is_pooled { server.pooled(&it, 3) } else { Some(it) });
            database
                .map(|it| lateness(&it, load, &format!("{how}, {what}"), duration))
                .transpose()?;
        }
    }
    spread(&server.create_database(), "PostgreSQL", duration)?;
    spread(&server.folder().join("jobs.db").display().to_string(), "SQLite", duration)?;
    footprint(&server, duration)?;
    takeover(&server)?;
    idle(&server, duration / 2)
}

fn lateness(database: &str, load: Load, title: &str, duration: Duration) -> Result<()> {
    let fleet = Fleet::start(database, load, 3)?;
    // What fell due while the replicas were starting is left out.
    thread::sleep(Duration::from_secs(1));
    fleet.runs.try_iter().for_each(drop);
    thread::sleep(duration);
    let lines = fleet.runs.try_iter().map(|(_, line)| line.parse::<u64>().context(line));
    let mut micros = lines.collect::<Result<Vec<_>>>()?;
    ensure!(!micros.is_empty(), "nothing ran");
    micros.sort_unstable();
    let rank = |percent: usize| micros[(micros.len() * percent).div_ceil(100) - 1] as f64 / 1000.0;
    let (runs, median, p99, max) = (micros.len(), rank(50), rank(99), rank(100));
    println!(
        "Lateness, {title}: median {median:.1} ms, p99 {p99:.1} ms, max {max:.1} ms ({runs} runs)"
    );
    Ok(())
}

/// How many of twelve jobs that are due together the busiest replica takes.
fn spread(database: &str, kind: &str, duration: Duration) -> Result<()> {
    let fleet = Fleet::start(database, Load::Twelve, 3)?;
    thread::sleep(duration);
    let mut rounds = BTreeMap::<String, [usize; 3]>::new();
    fleet.runs.try_iter().for_each(|(replica, time)| rounds.entry(time).or_default()[replica] += 1);
    let whole = rounds.values().filter(|runs| runs.iter().sum::<usize>() == 12);
    let mut most: Vec<_> = whole.filter_map(|runs| runs.iter().max().copied()).collect();
    ensure!(!most.is_empty(), "no round was whole");
    most.sort_unstable();
    let (rounds, over) = (most.len(), most.iter().filter(|&&runs| runs > 8).count());
    println!(
        "Twelve jobs each second on {kind}: the busiest replica takes {} in the median, and over 8 in {over} of {rounds} rounds",
        most[rounds / 2]
    );
    Ok(())
}

/// Each replica reports on itself when it is sent a line.
fn footprint(server: &Server, duration: Duration) -> Result<()> {
    let mut fleet = Fleet::start(&server.create_database(), Load::Many, 3)?;
    thread::sleep(duration);
    writeln!(fleet.children[0].stdin.as_mut().context("no pipe")?)?;
    let report = fleet.runs.recv_timeout(PATIENCE)?.1;
    println!("A replica with 10,000 jobs, of which 50 are due each second: {report}");
    Ok(())
}

/// The replica dies with nearly all of its lease left, which is the worst case.
fn takeover(server: &Server) -> Result<()> {
    let mut fleet = Fleet::start(&server.create_database(), Load::Stuck, 3)?;
    let (owner, _) = fleet.runs.recv_timeout(PATIENCE)?;
    fleet.children[owner].kill()?;
    let killed = Instant::now();
    fleet.runs.recv_timeout(PATIENCE)?;
    println!("Takeover after kill -9: {:.1} s", killed.elapsed().as_secs_f64());
    Ok(())
}

fn idle(server: &Server, duration: Duration) -> Result<()> {
    let database = server.create_database();
    server.log_queries(&database);
    let _fleet = Fleet::start(&database, Load::Idle, 1)?;
    let (before, start) = (server.logged_queries(), Instant::now());
    thread::sleep(duration);
    let rate = (server.logged_queries() - before) as f64 / start.elapsed().as_secs_f64();
    println!("One idle replica, by the server's log: {rate:.2} queries a second");
    Ok(())
}

struct Fleet {
    children: Vec<Child>,
    /// The replica's number, and its line.
    runs: Receiver<(usize, String)>,
}

impl Fleet {
    fn start(database: &str, load: Load, replicas: usize) -> Result<Self> {
        let ((ran, runs), (ready, readiness)) = (mpsc::channel(), mpsc::channel());
        let mut fleet = Self { children: Vec::new(), runs };
        for replica in 0..replicas {
            let mut command = Command::new(env::current_exe()?);
            command.args([
                "--replica",
                &format!("{load:?}").to_lowercase(),
                "--database",
                database,
            ]);
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            let lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
            fleet.children.push(child);
            let (ran, ready) = (ran.clone(), ready.clone());
            thread::spawn(move || {
                for line in lines.map_while(Result::ok) {
                    let _ = if line == "ready" { &ready } else { &ran }.send((replica, line));
                }
            });
        }
        drop(ready);
        (0..replicas).try_for_each(|_| readiness.recv_timeout(PATIENCE).map(drop))?;
        Ok(fleet)
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        for child in &mut self.children {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
