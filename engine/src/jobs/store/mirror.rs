//! The timeline of a job in a store: its row as last seen, and what has yet to be saved.

use super::link::{Link, MemberId};
use super::member::Member;
use super::operation::Operation;
use super::record::Record;
use super::triggers::Known;
use super::worker::Worker;
use super::{Store, SyncJobs, text};
use crate::api::Scheduler;
use crate::jobs::error::JobErrorKind;
use crate::jobs::job::Job;
use crate::jobs::lock;
use crate::jobs::outcome::JobOutcome;
use crate::jobs::status::JobStatus;
use crate::jobs::timeline::{End, NewTrigger, Origin, Start, Timeline, is_same_definition};
use crate::trigger::{Due, FixedDelay, Plan};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};
use std::{mem, thread};

const MAX_NAME: usize = 1024;

/// This process's connection to a store. Its thread ends once this is dropped and its jobs have stopped.
pub(in crate::jobs) struct Replica(Arc<Link>);

impl Replica {
    pub(in crate::jobs) fn start(store: Box<dyn Store>, scheduler: &Scheduler) -> Self {
        let link = Arc::new(Link::default());
        let worker = Worker::new(store, Arc::clone(&link), scheduler.clone());
        let thread = thread::Builder::new().name("shardwheel-store".into());
        crate::unpinned(|| thread.spawn(|| worker.run())).expect("cannot start the store's thread");
        Self(link)
    }

    pub(in crate::jobs) fn check(&self, name: &str, new: &NewTrigger) -> Result<(), JobErrorKind> {
        if !is_storable(name, MAX_NAME) {
            return Err(JobErrorKind::UnstorableName);
        }
        text_of(new).map(drop)
    }

    /// For a trigger that has passed [`check`](Self::check).
    pub(in crate::jobs) fn timeline(
        &self,
        new: NewTrigger,
        is_paused: bool,
    ) -> (Stored, Enrolment) {
        let text = new.text.unwrap_or_default();
        let mirror = Mirror {
            record: Record::new(&text, is_paused, SystemTime::now()),
            operations: [Operation::Declare(text.clone())].into(),
            new_declaration: None,
            phase: Phase::Idle,
            token: 0,
            lease_end: None,
            obstacle: None,
            has_been_read: false,
            is_closed: false,
        };
        let (link, id) = (Arc::clone(&self.0), self.0.new_id());
        let stored =
            Stored { link, id, mirror: Arc::new(Mutex::new(mirror)), declared: text.clone() };
        (stored.clone(), Enrolment { stored, declared: Known::new(text, new.plan), is_paused })
    }

    pub(in crate::jobs) fn sync(&self) -> SyncJobs {
        self.0.sync()
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// Hands a new job to the store's thread, once the engine has accepted it.
pub(in crate::jobs) struct Enrolment {
    stored: Stored,
    declared: Known,
    is_paused: bool,
}

impl Enrolment {
    pub(in crate::jobs) fn complete(self, job: &Job) {
        let Stored { link, id, mirror, .. } = self.stored;
        link.add(id, Member::new(job.clone(), mirror, self.declared, self.is_paused));
    }
}

/// What a job and the store's thread share. Its lock is taken after the job's, never before.
pub(super) struct Mirror {
    pub(super) record: Record,
    pub(super) operations: VecDeque<Operation>,
    pub(super) new_declaration: Option<Known>,
    pub(super) phase: Phase,
    /// Of this replica's last claim.
    pub(super) token: u64,
    /// Until when no other replica can take that claim over. `None` once it is gone.
    pub(super) lease_end: Option<Instant>,
    /// What keeps this replica from running this one job.
    pub(super) obstacle: Option<JobOutcome>,
    /// Until then the record is a guess.
    pub(super) has_been_read: bool,
    pub(super) is_closed: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Phase {
    Idle,
    /// A claim is on its way to the store.
    Claiming,
    /// The job's task has yet to start it.
    Claimed(Start),
    Running,
    /// The hooks are hearing of the run, and may still pause the job.
    Reporting,
}

impl Mirror {
    /// Gives back a claim that has not been started.
    pub(super) fn release(&mut self) {
        if let Phase::Claimed(_) = self.phase {
            self.phase = Phase::Idle;
            self.operations.push_back(Operation::Release { token: self.token });
        }
    }

    fn has_lease(&self) -> bool {
        self.lease_end.is_some_and(|end| Instant::now() < end)
    }

    /// The record as it will be, if no other replica changes it first.
    fn expected(&self) -> Record {
        let (mut record, now) = (self.record.clone(), SystemTime::now());
        self.operations.iter().for_each(|operation| operation.apply(&mut record, now));
        record
    }
}

#[derive(Clone)]
pub(in crate::jobs) struct Stored {
    link: Arc<Link>,
    id: MemberId,
    mirror: Arc<Mutex<Mirror>>,
    declared: String,
}

impl Stored {
    /// Changes the mirror, and has the store's thread act on it.
    fn update<R>(&self, change: impl FnOnce(&mut Mirror) -> R) -> R {
        let result = change(&mut lock(&self.mirror));
        self.link.touch(self.id);
        result
    }

    /// Even an operation that seems to change nothing is sent, because the mirror may be behind.
    fn send(&self, operation: Operation) {
        self.update(|mirror| mirror.operations.push_back(operation));
    }

    fn is_paused(&self) -> bool {
        lock(&self.mirror).expected().is_paused
    }
}

impl Timeline for Stored {
    fn next_start(&mut self) -> Option<Due> {
        let Phase::Claimed(start) = lock(&self.mirror).phase else { return None };
        Some(Due::at(start.deadline))
    }

    fn start(&mut self) -> Option<Start> {
        let mut mirror = lock(&self.mirror);
        let Phase::Claimed(start) = mirror.phase else { return None };
        if mirror.has_lease() {
            mirror.phase = Phase::Running;
            return Some(start);
        }
        drop(mirror);
        self.update(Mirror::release);
        None
    }

    fn end(&mut self, end: End) {
        let mut mirror = lock(&self.mirror);
        let finish = Operation::Finish { token: mirror.token, end, ended: Instant::now() };
        mirror.operations.push_back(finish);
        mirror.phase = Phase::Reporting;
    }

    fn settle(&mut self) {
        self.update(|mirror| mirror.phase = Phase::Idle);
    }

    fn pause(&mut self) -> bool {
        let was_paused = self.is_paused();
        self.send(Operation::Pause);
        !was_paused
    }

    fn resume(&mut self) -> bool {
        let was_paused = self.is_paused();
        self.send(Operation::Resume);
        was_paused
    }

    fn run_now(&mut self) {
        self.send(Operation::RunNow);
    }

    fn set_trigger(&mut self, new: &mut NewTrigger, origin: Origin) -> Result<(), JobErrorKind> {
        let text = text_of(new)?.to_owned();
        match origin {
            Origin::Rescheduled if text != self.declared && text::parse(&text).is_none() => {
                return Err(JobErrorKind::UnstorableTrigger);
            }
            Origin::Rescheduled => self.send(Operation::Reschedule(text)),
            Origin::Declared => {
                let unused = Box::new(FixedDelay::new(Duration::MAX, Duration::MAX));
                let plan = mem::replace(&mut new.plan, Plan::new(unused));
                let is_new =
                    !is_same_definition(&mem::replace(&mut self.declared, text.clone()), &text);
                self.update(|mirror| {
                    mirror.operations.extend(is_new.then(|| Operation::Declare(text.clone())));
                    mirror.new_declaration = Some(Known::new(text, plan));
                });
            }
        }
        Ok(())
    }

    fn status(&self, name: &str) -> JobStatus {
        let mirror = lock(&self.mirror);
        let outage = self.link.outage().map(|error| JobOutcome::StoreFailed(error.to_string()));
        let error = outage.as_ref().or(mirror.obstacle.as_ref()).map(JobOutcome::to_string);
        let unread =
            (!mirror.has_been_read).then(|| "has yet to be read from its store".to_owned());
        JobStatus { error: error.or(unread), ..mirror.expected().status(name) }
    }

    fn close(&mut self) {
        self.update(|mirror| {
            mirror.is_closed = true;
            mirror.release();
        });
    }

    fn has_leases(&self) -> bool {
        true
    }

    fn has_lost_lease(&self) -> bool {
        let mirror = lock(&self.mirror);
        matches!(mirror.phase, Phase::Running) && !mirror.has_lease()
    }

    /// A declaration does not count, since the next start makes it again.
    fn is_saved(&self) -> bool {
        let mirror = lock(&self.mirror);
        matches!(mirror.phase, Phase::Idle)
            && mirror.operations.iter().all(|operation| matches!(operation, Operation::Declare(_)))
    }
}

fn text_of(new: &NewTrigger) -> Result<&str, JobErrorKind> {
    let text = new.text.as_deref().filter(|text| is_storable(text, text::MAX_BYTES));
    text.ok_or(JobErrorKind::UnstorableTrigger)
}

fn is_storable(text: &str, limit: usize) -> bool {
    text.len() <= limit && !text.contains('\0')
}
