//! Operating the jobs of a store from outside.

use super::row::Row;
use super::table::{Change, Store, StoreError};
use super::{text, triggers};
use crate::clock::Clock;
use crate::jobs::life::{NewTrigger, Operation, Present, Record};
use crate::jobs::lock;
use crate::jobs::status::{JobState, JobStatus, Tally};
use std::error::Error;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fmt, thread};

/// How long a change is tried while its row is locked, or while replicas keep changing it first.
const PATIENCE: Duration = Duration::from_secs(10);

/// The pause between two tries at a row that is locked.
const PAUSE: Duration = Duration::from_millis(20);

const DAMAGED: &str = "its row is damaged, and forgetting the job starts it afresh";

/// Lists and operates the jobs in a store. It declares no job, and runs none.
///
/// Its methods block until the store has the change. The replicas act on that within 2 s.
///
/// ```
/// use shardwheel::store::{Client, ClientError, Store};
///
/// fn pause_the_failing(store: impl Store) -> Result<(), ClientError> {
///     let client = Client::new(store);
///     for job in client.list()? {
///         if job.consecutive_failures >= 10 {
///             client.pause(&job.name)?;
///         }
///     }
///     Ok(())
/// }
/// ```
pub struct Client(Mutex<Box<dyn Store>>);

/// A [`Client`] could not do what it was asked. Unless the store failed in the middle of it, nothing
/// has changed.
#[derive(Clone, Debug)]
pub struct ClientError {
    kind: ClientErrorKind,
    message: String,
}

/// The cause of a [`ClientError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClientErrorKind {
    /// The store has no job with that name.
    UnknownJob,
    /// The text is not that of a trigger which could run.
    InvalidTrigger,
    /// The job has no run to abandon.
    NotRunning,
    /// The store could not be used, or the job's row is locked or damaged.
    Store,
}

impl Client {
    /// A client of `store`, which is not used yet.
    pub fn new(store: impl Store) -> Self {
        Self(Mutex::new(Box::new(store)))
    }

    /// The status of every job, in the order of their names.
    ///
    /// # Errors
    /// If the store cannot be used.
    pub fn list(&self) -> Result<Vec<JobStatus>, ClientError> {
        let snapshot = lock(&self.0).load()?;
        let mut jobs: Vec<_> = snapshot.rows.iter().map(|row| status(row, snapshot.now)).collect();
        jobs.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(jobs)
    }

    /// As [`Job::pause`](crate::Job::pause).
    ///
    /// # Errors
    /// If there is no such job, or the store cannot be used.
    pub fn pause(&self, name: &str) -> Result<(), ClientError> {
        self.apply(name, |_| Ok(Operation::Pause))
    }

    /// As [`Job::resume`](crate::Job::resume).
    ///
    /// # Errors
    /// If there is no such job, or the store cannot be used.
    pub fn resume(&self, name: &str) -> Result<(), ClientError> {
        self.apply(name, |_| Ok(Operation::Resume))
    }

    /// As [`Job::run_now`](crate::Job::run_now). A replica makes the run.
    ///
    /// # Errors
    /// If there is no such job, or the store cannot be used.
    pub fn run_now(&self, name: &str) -> Result<(), ClientError> {
        self.apply(name, |_| Ok(Operation::RunNow))
    }

    /// As [`Job::reschedule`](crate::Job::reschedule), with the [text](crate::Trigger::text) of a
    /// built-in trigger or of the one that the program declares. Letter case and spaces do not matter.
    ///
    /// # Errors
    /// If there is no such job, the trigger cannot be read or could never run, or the store cannot be used.
    pub fn reschedule(&self, name: &str, trigger: &str) -> Result<(), ClientError> {
        self.apply(name, |record| {
            if record.declared.as_deref() == Some(trigger.trim()) {
                return Ok(Operation::Reschedule(record.declared.clone()));
            }
            let check =
                |parsed| NewTrigger::check(parsed, &Clock::Exact).map_err(|kind| kind.to_string());
            let text = text::parse(trigger).and_then(check).and_then(|new| {
                let text = new.text.filter(|text| text::parse_exact(text).is_some());
                text.ok_or_else(|| "replicas could not read it back".to_owned())
            });
            text.map(|text| Operation::Reschedule(Some(text))).map_err(|cause| {
                let message = format!("cannot use the trigger {}: {cause}", quoted(trigger));
                ClientError { kind: ClientErrorKind::InvalidTrigger, message }
            })
        })
    }

    /// Gives up the job's run in progress, which counts as failed and is not made again. The schedule
    /// goes on.
    ///
    /// The body is told to stop. One that does not may then run beside the job's next run on another replica.
    ///
    /// # Errors
    /// If there is no such job, it has no run in progress, or the store cannot be used.
    pub fn abandon(&self, name: &str) -> Result<(), ClientError> {
        let mut run = None;
        self.apply(name, |record| {
            // A second try must not abandon a later run.
            let current = record.lease.as_ref().map(|lease| lease.attempt.scheduled);
            if current.is_some() && *run.get_or_insert(current) == current {
                return Ok(Operation::Abandon);
            }
            let message = format!("the job {} has no run to abandon", quoted(name));
            Err(ClientError { kind: ClientErrorKind::NotRunning, message })
        })
    }

    /// Deletes the job's row, with its status, its pause and its schedule.
    ///
    /// A replica that still has the job adds it afresh, and tells its run in progress to stop.
    ///
    /// # Errors
    /// If there is no such job, or the store cannot be used.
    pub fn forget(&self, name: &str) -> Result<(), ClientError> {
        let mut store = lock(&self.0);
        find(store.load()?.rows, name)?;
        Ok(store.delete(name)?)
    }

    fn apply(
        &self,
        name: &str,
        mut operation: impl FnMut(&Record) -> Result<Operation, ClientError>,
    ) -> Result<(), ClientError> {
        let (mut store, start) = (lock(&self.0), Instant::now());
        let fail = |cause| {
            Err(StoreError::new(format!("cannot change the job {}: {cause}", quoted(name))).into())
        };
        let mut snapshot = store.load()?;
        while start.elapsed() < PATIENCE {
            let row = find(snapshot.rows, name)?;
            let Some(mut record) = row.decode() else { return fail(DAMAGED) };
            record.apply(&operation(&record)?, snapshot.now);
            let version = Row::new_version();
            let (new, replaces) = (Row::encode(name, version, &record), Some(row.version));
            snapshot = store.save(&[Change { row: new, replaces, not_before: UNIX_EPOCH }])?;
            match snapshot.rows.first().map(|row| row.version) {
                Some(found) if found == version => return Ok(()),
                found if found == replaces => thread::sleep(PAUSE),
                _ => {}
            }
        }
        fail("its row is locked")
    }
}

fn find(rows: Vec<Row>, name: &str) -> Result<Row, ClientError> {
    let tidy = |name: &str| name.trim().to_lowercase();
    let similar = rows.iter().find(|row| tidy(&row.name) == tidy(name));
    let hint =
        similar.map(|row| format!(", but there is {}", quoted(&row.name))).unwrap_or_default();
    rows.into_iter().find(|row| row.name == name).ok_or_else(|| ClientError {
        kind: ClientErrorKind::UnknownJob,
        message: format!("there is no job {} in the store{hint}", quoted(name)),
    })
}

/// Enough of a text to know it by.
fn quoted(text: &str) -> String {
    const SHOWN: usize = 200;
    let start: String = text.chars().take(SHOWN).collect();
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}

fn status(row: &Row, now: SystemTime) -> JobStatus {
    let Some(mut record) = row.decode() else {
        return JobStatus {
            error: Some(DAMAGED.into()),
            ..Tally::default().status(&row.name, JobState::Active)
        };
    };
    // Only a replica saves the next run. Until one has, show what it is going to choose.
    let status = record.status(&row.name);
    if status.state == JobState::Active && status.next_run.is_none() {
        if let Some(Ok(mut planner)) = record.trigger.as_deref().map(triggers::read) {
            record.plan(&mut planner, Present::on_another_clock(now), None);
        }
    }
    record.status(&row.name)
}

impl ClientError {
    /// The cause.
    pub fn kind(&self) -> ClientErrorKind {
        self.kind
    }
}

impl From<StoreError> for ClientError {
    fn from(error: StoreError) -> Self {
        Self { kind: ClientErrorKind::Store, message: error.to_string() }
    }
}

impl fmt::Display for ClientError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for ClientError {}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}
