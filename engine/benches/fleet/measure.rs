use crate::replica::Load;
use crate::server::Server;
use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, thread};

const PATIENCE: Duration = Duration::from_secs(300);

pub fn all(duration: Duration) -> Result<()> {
    let server = Server::new("").context("PostgreSQL is not installed")?;
    println!("Three replicas with 1,000 jobs, on a local PostgreSQL with its default settings.");
    lateness(&server, Load::Even, "50 a second, evenly spread", duration)?;
    lateness(&server, Load::Together, "50 at each full second", duration)?;
    takeover(&server)?;
    idle(&server, duration / 2)
}

fn lateness(server: &Server, load: Load, title: &str, duration: Duration) -> Result<()> {
    let fleet = Fleet::start(&server.create_database(), load, 3)?;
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
