//! Replica processes, and all that they have printed.

use crate::PATIENCE;
use crate::database::Database;
use crate::replica::ADDRESS;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

#[derive(Clone, Debug)]
pub struct Event {
    pub replica: usize,
    pub kind: String,
    pub job: String,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Start {
    pub replica: usize,
    pub scheduled: u64,
    pub attempt: u64,
    pub skipped: u64,
}

pub struct Fleet<'a> {
    database: &'a Database<'a>,
    children: Vec<Child>,
    channel: (Sender<Event>, Receiver<Event>),
    pub events: Vec<Event>,
}

impl<'a> Fleet<'a> {
    pub fn new(database: &'a Database<'a>) -> Self {
        Self { database, children: Vec::new(), channel: mpsc::channel(), events: Vec::new() }
    }

    /// Starts a replica whose wall clock is `skew` seconds ahead, and returns its number.
    pub fn start(&mut self, skew: i64, jobs: &[&str]) -> usize {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "replica::main", "--ignored", "--nocapture"]);
        command.env(ADDRESS, &self.database.address).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut child, replica) = (command.spawn().unwrap(), self.children.len());
        let (output, events) =
            (BufReader::new(child.stdout.take().unwrap()), self.channel.0.clone());
        thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                let Some(line) = line.strip_prefix('@') else { continue };
                let mut words = line.splitn(3, ' ').map(str::to_owned);
                let [kind, job, detail] = [(); 3].map(|()| words.next().unwrap_or_default());
                let _ = events.send(Event { replica, kind, job, detail });
            }
        });
        self.children.push(child);
        self.tell(replica, &skew.to_string());
        jobs.iter().for_each(|job| self.tell(replica, &format!("add {job}")));
        replica
    }

    pub fn tell(&mut self, replica: usize, command: &str) {
        writeln!(self.children[replica].stdin.as_mut().unwrap(), "{command}").unwrap();
    }

    /// With SIGKILL.
    pub fn kill(&mut self, replica: usize) {
        self.children[replica].kill().unwrap();
        self.children[replica].wait().unwrap();
    }

    pub fn freeze(&self, replica: usize) {
        self.database.between_transactions(|| {
            kill(self.pid(replica), Signal::SIGSTOP).unwrap();
            waitpid(self.pid(replica), Some(WaitPidFlag::WUNTRACED)).unwrap();
        });
    }

    pub fn thaw(&self, replica: usize) {
        kill(self.pid(replica), Signal::SIGCONT).unwrap();
    }

    #[track_caller]
    pub fn until<T>(&mut self, look: impl Fn(&Self) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.events.extend(self.channel.1.try_iter());
            if let Some(found) = look(self) {
                return found;
            }
            match self.channel.1.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(event) if Instant::now() < deadline => self.events.push(event),
                _ => panic!("it never came true: {:#?}", self.events),
            }
        }
    }

    /// The detail of the first such event.
    #[track_caller]
    pub fn event(&mut self, replica: usize, kind: &str, job: &str) -> String {
        self.until(|fleet| {
            let mut events = fleet.events.iter();
            let event = events.find(|it| it.replica == replica && it.kind == kind && it.job == job);
            event.map(|event| event.detail.clone())
        })
    }

    #[track_caller]
    pub fn nth_start(&mut self, job: &str, index: usize) -> Start {
        self.until(|fleet| fleet.starts(job).get(index).copied())
    }

    #[track_caller]
    pub fn more_starts(&mut self, job: &str, count: usize) {
        let so_far = self.until(|fleet| Some(fleet.starts(job).len()));
        self.nth_start(job, so_far + count - 1);
    }

    pub fn starts(&self, job: &str) -> Vec<Start> {
        let starts = self.events.iter().filter(|event| event.kind == "start" && event.job == job);
        let read = |event: &Event| {
            let numbers: Vec<u64> = event.detail.split(' ').map(|n| n.parse().unwrap()).collect();
            let (scheduled, attempt, skipped) = (numbers[0], numbers[1], numbers[2]);
            Start { replica: event.replica, scheduled, attempt, skipped }
        };
        starts.map(read).collect()
    }

    /// Checks that every time of a job was either run or counted as skipped, and that no attempt was
    /// made twice. Returns how many attempts were not the first.
    #[track_caller]
    pub fn check_times(&mut self, job: &str, period: Duration) -> usize {
        let end = self.starts(job).iter().map(|start| start.scheduled).max().unwrap();
        // The lines of different replicas may arrive out of order.
        self.more_starts(job, 2);
        let mut attempts = BTreeMap::new();
        for start in self.starts(job).into_iter().filter(|start| start.scheduled <= end) {
            let twin = attempts.insert((start.scheduled, start.attempt), start);
            assert_eq!(twin, None, "{start:?} ran twice");
        }
        let mut times: Vec<_> = attempts.values().collect();
        times.dedup_by_key(|start| start.scheduled);
        for pair in times.windows(2) {
            let expected = (pair[1].skipped + 1) * period.as_nanos() as u64;
            assert_eq!(pair[1].scheduled - pair[0].scheduled, expected, "{pair:?}");
        }
        attempts.values().filter(|start| start.attempt > 1).count()
    }

    fn pid(&self, replica: usize) -> Pid {
        Pid::from_raw(self.children[replica].id() as i32)
    }
}

impl Drop for Fleet<'_> {
    fn drop(&mut self) {
        (0..self.children.len()).for_each(|replica| self.kill(replica));
    }
}
