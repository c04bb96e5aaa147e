//! The stored form of a record. A change needs a new schema version.

use super::integer::Integer;
use super::notes::{self, storable};
use crate::jobs::life::{Attempt, Last, Lease, Next, Record, Slot, Token};
use crate::jobs::outcome::JobOutcome;
use crate::jobs::status::{JobRun, Tally};
use crate::trigger::SplitMix64;
use std::collections::VecDeque;
use std::time::SystemTime;

/// One job in a [`Store`](super::Store), which keeps the values as they are. No text has a NUL in it.
///
#[doc = include_str!("columns.md")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The primary key, of at most 1,024 bytes.
    pub name: String,
    /// A number that is different after each change.
    pub version: i64,
    /// The values of the [`TEXT_COLUMNS`](Self::TEXT_COLUMNS), in their order.
    pub texts: Vec<Option<String>>,
    /// The values of the [`INTEGER_COLUMNS`](Self::INTEGER_COLUMNS), in their order.
    pub integers: Vec<Option<i64>>,
    /// Further text, which a store should keep but may leave out. Without it the status lacks the
    /// replica of a run, the panic of a trigger and the overrun of a time limit.
    pub notes: Option<String>,
}

impl Row {
    /// The version of the schema. A store records it, and refuses a database with another.
    pub const SCHEMA: i64 = 1;

    /// The names of the columns that hold text.
    pub const TEXT_COLUMNS: &[&str] =
        &["declared_trigger", "current_trigger", "phase", "last_outcome", "last_message"];

    /// The names of the columns that hold integers of 64 bits.
    #[rustfmt::skip]
    pub const INTEGER_COLUMNS: &[&str] = &[
        "contested_at", "paused", "resumed_at", "queued_runs",
        "next_scheduled", "next_start", "next_window", "next_skipped", "next_counts",
        "trigger_runs", "previous_scheduled", "previous_started", "previous_jitter",
        "retry_scheduled", "retry_skipped", "retry_attempt", "retry_failures", "retry_manual",
        "retry_at",
        "run_scheduled", "run_skipped", "run_attempt", "run_failures", "run_manual",
        "running_since", "lease_until", "token",
        "last_scheduled", "last_attempt", "last_started", "last_lateness", "last_duration",
        "last_success", "runs", "failures", "consecutive_failures",
    ];

    /// A row as it was read.
    pub fn new(
        name: String,
        version: i64,
        texts: Vec<Option<String>>,
        integers: Vec<Option<i64>>,
    ) -> Self {
        Self { name, version, texts, integers, notes: None }
    }

    /// The same row with the [`notes`](Self::notes) that were read.
    #[must_use]
    pub fn with_notes(self, notes: Option<String>) -> Self {
        Self { notes, ..self }
    }

    pub(super) fn new_version() -> i64 {
        SplitMix64::unseeded().next() as i64
    }

    pub(super) fn encode(name: &str, version: i64, record: &Record) -> Self {
        let (texts, integers) = (Self::TEXT_COLUMNS.len(), Self::INTEGER_COLUMNS.len());
        let mut row = Self::new(name.to_owned(), version, vec![None; texts], vec![None; integers]);
        row.set_text("declared_trigger", record.declared.as_deref().unwrap_or_default());
        row.set("contested_at", record.contested_at);
        row.set_text("current_trigger", record.trigger.as_deref().unwrap_or_default());
        row.set("paused", record.is_paused);
        row.set("resumed_at", record.resumed_at);
        row.set("queued_runs", record.requests);
        row.set("trigger_runs", record.trigger_runs);
        row.set("token", record.token.0);
        row.set_next(record.next);
        if let Some(last) = record.last {
            row.set("previous_scheduled", last.scheduled);
            row.set("previous_started", last.started);
            row.set("previous_jitter", last.jitter);
        }
        if let Some((attempt, at)) = record.follow_up {
            row.set_attempt(RETRY, attempt);
            row.set("retry_at", at);
        }
        if let Some(lease) = &record.lease {
            row.set_attempt(RUN, lease.attempt);
            row.set("running_since", lease.since);
            row.set("lease_until", lease.until);
        }
        row.set_tally(&record.tally);
        row.with_notes(Some(notes::encode(version, record)))
    }

    /// `None` if the row is not one that [`encode`](Self::encode) wrote.
    pub(super) fn decode(&self) -> Option<Record> {
        let last = self.group("previous_scheduled", |scheduled| {
            let (started, jitter) = (self.get("previous_started"), self.get("previous_jitter")?);
            Some(Last { scheduled, started, jitter })
        });
        let lease = self.group("lease_until", |until| {
            let (attempt, since) = (self.attempt(RUN)?, self.get("running_since"));
            Some(Lease {
                attempt,
                since,
                until,
                renewed_at: None,
                replica: None,
                losses: 0,
                has_overrun: false,
            })
        });
        let mut record = Record {
            declared: Some(self.text("declared_trigger")?.to_owned()),
            contested_at: self.get("contested_at"),
            trigger: Some(self.text("current_trigger")?.to_owned()),
            trigger_error: None,
            is_paused: self.get("paused")?,
            resumed_at: self.get("resumed_at"),
            requests: self.get("queued_runs")?,
            requested_at: VecDeque::new(),
            next: self.next()?,
            planned_at: None,
            trigger_runs: self.get("trigger_runs")?,
            last: last?,
            follow_up: self.group("retry_at", |at| Some((self.attempt(RETRY)?, at)))?,
            token: Token(self.get("token")?),
            lease: lease?,
            tally: self.tally()?,
        };
        notes::decode(self.notes.as_deref(), self.version, &mut record);
        Some(record)
    }

    fn set_next(&mut self, next: Next) {
        let phase = match next {
            Next::At(slot) => {
                self.set("next_scheduled", slot.scheduled);
                self.set("next_start", slot.start);
                self.set("next_window", slot.window);
                self.set("next_skipped", slot.skipped);
                self.set("next_counts", slot.counts);
                "waiting"
            }
            Next::AfterRun => "running",
            Next::Ask(now) => {
                self.set("next_scheduled", now);
                "planning"
            }
            Next::Never => "finished",
        };
        self.set_text("phase", phase);
    }

    fn next(&self) -> Option<Next> {
        Some(match self.text("phase")? {
            "waiting" => Next::At(Slot {
                scheduled: self.get("next_scheduled")?,
                start: self.get("next_start")?,
                window: self.get("next_window")?,
                skipped: self.get("next_skipped")?,
                counts: self.get("next_counts")?,
            }),
            "running" => Next::AfterRun,
            "planning" => Next::Ask(self.get("next_scheduled")?),
            "finished" => Next::Never,
            _ => return None,
        })
    }

    fn set_attempt(&mut self, columns: [&str; 5], attempt: Attempt) {
        let [scheduled, skipped, number, failures, manual] = columns;
        self.set(scheduled, attempt.scheduled);
        self.set(skipped, attempt.skipped);
        self.set(number, attempt.number);
        self.set(failures, attempt.failures);
        self.set(manual, attempt.is_manual);
    }

    fn attempt(
        &self,
        [scheduled, skipped, number, failures, manual]: [&str; 5],
    ) -> Option<Attempt> {
        Some(Attempt {
            scheduled: self.get(scheduled)?,
            skipped: self.get(skipped)?,
            number: self.get(number)?,
            failures: self.get(failures)?,
            is_manual: self.get(manual)?,
        })
    }

    fn set_tally(&mut self, tally: &Tally) {
        self.set("last_success", tally.last_success);
        self.set("runs", tally.runs);
        self.set("failures", tally.failures);
        self.set("consecutive_failures", tally.consecutive_failures);
        let Some(run) = &tally.last_run else { return };
        self.set("last_scheduled", run.scheduled);
        self.set("last_attempt", run.attempt);
        self.set("last_started", run.started);
        self.set("last_lateness", run.lateness);
        self.set("last_duration", run.duration);
        let (outcome, message) = match &run.outcome {
            JobOutcome::Succeeded => ("succeeded", None),
            JobOutcome::Failed(text) | JobOutcome::StoreFailed(text) => ("failed", Some(text)),
            JobOutcome::Panicked(text) => ("panicked", Some(text)),
            JobOutcome::TimedOut => ("timed_out", None),
            JobOutcome::Cancelled => ("cancelled", None),
            JobOutcome::LeaseLost => ("lease_lost", None),
        };
        self.set_text("last_outcome", outcome);
        if let Some(message) = message {
            self.set_text("last_message", &storable(message));
        }
    }

    fn tally(&self) -> Option<Tally> {
        let message = || self.text("last_message").map(str::to_owned);
        let last_run = self.group("last_scheduled", |scheduled| {
            Some(JobRun {
                scheduled,
                attempt: self.get("last_attempt")?,
                started: self.get("last_started")?,
                lateness: self.get("last_lateness")?,
                duration: self.get("last_duration")?,
                outcome: match self.text("last_outcome")? {
                    "succeeded" => JobOutcome::Succeeded,
                    "failed" => JobOutcome::Failed(message()?),
                    "panicked" => JobOutcome::Panicked(message()?),
                    "timed_out" => JobOutcome::TimedOut,
                    "cancelled" => JobOutcome::Cancelled,
                    "lease_lost" => JobOutcome::LeaseLost,
                    _ => return None,
                },
            })
        });
        Some(Tally {
            last_run: last_run?,
            last_success: self.get("last_success"),
            runs: self.get("runs")?,
            failures: self.get("failures")?,
            consecutive_failures: self.get("consecutive_failures")?,
        })
    }

    /// Columns that are null together. The outer `None` is for a group with some missing.
    fn group<T>(&self, key: &str, read: impl FnOnce(SystemTime) -> Option<T>) -> Option<Option<T>> {
        self.get(key).map_or(Some(None), |time| read(time).map(Some))
    }

    fn get<T: Integer>(&self, column: &str) -> Option<T> {
        let stored = (*self.integers.get(index(Self::INTEGER_COLUMNS, column))?)?;
        T::from_stored(stored.try_into().ok()?)
    }

    fn set(&mut self, column: &str, value: impl Integer) {
        self.integers[index(Self::INTEGER_COLUMNS, column)] = value.to_stored();
    }

    fn text(&self, column: &str) -> Option<&str> {
        self.texts.get(index(Self::TEXT_COLUMNS, column))?.as_deref()
    }

    fn set_text(&mut self, column: &str, text: &str) {
        self.texts[index(Self::TEXT_COLUMNS, column)] = Some(text.to_owned());
    }
}

const RETRY: [&str; 5] =
    ["retry_scheduled", "retry_skipped", "retry_attempt", "retry_failures", "retry_manual"];
const RUN: [&str; 5] =
    ["run_scheduled", "run_skipped", "run_attempt", "run_failures", "run_manual"];

fn index(columns: &[&str], name: &str) -> usize {
    columns.iter().position(|&column| column == name).expect("the column is in the list")
}
