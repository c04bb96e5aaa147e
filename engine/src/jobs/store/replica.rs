//! This process's connection to a store.

use super::link::{Link, MemberId};
use super::member::Member;
use super::mirror::{Mirror, RunPhase};
use super::stored::{Stored, is_storable, storable_text};
use super::sync::SyncJobs;
use super::table::Store;
use super::worker::Worker;
use crate::api::Scheduler;
use crate::jobs::error::JobErrorKind;
use crate::jobs::job::Job;
use crate::jobs::life::{NewTrigger, Operation, Record};
use crate::jobs::limit::{Limit, Permit};
use crate::jobs::timeline::Definition;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Instant, SystemTime};

const MAX_NAME: usize = 1024;

/// Its thread ends once this is dropped and its jobs have stopped.
pub(in crate::jobs) struct Replica {
    link: Arc<Link>,
    new_members: Sender<(MemberId, Member)>,
}

/// Hands a new job to the store's thread, once the engine has accepted it.
pub(in crate::jobs) struct Enrolment<'a> {
    replica: &'a Replica,
    stored: Stored,
    definition: Definition,
    permit: Permit,
}

impl Replica {
    pub(in crate::jobs) fn start(store: Box<dyn Store>, scheduler: &Scheduler) -> Self {
        let (replica, worker) = Self::with_clock(store, scheduler, Box::new(Instant::now));
        let thread = thread::Builder::new().name("shardwheel-store".into());
        crate::unpinned(|| thread.spawn(|| worker.run())).expect("cannot start the store's thread");
        replica
    }

    pub(super) fn with_clock(
        store: Box<dyn Store>,
        scheduler: &Scheduler,
        clock: Box<dyn Fn() -> Instant + Send + Sync>,
    ) -> (Self, Worker) {
        let (link, (new_members, members)) = (Arc::new(Link::new(clock)), mpsc::channel());
        let worker = Worker::new(store, Arc::clone(&link), members, scheduler.clone());
        (Self { link, new_members }, worker)
    }

    pub(in crate::jobs) fn check(&self, name: &str, new: &NewTrigger) -> Result<(), JobErrorKind> {
        if !is_storable(name, MAX_NAME) {
            return Err(JobErrorKind::UnstorableName);
        }
        storable_text(new).map(drop)
    }

    /// For a trigger that has passed [`check`](Self::check).
    pub(in crate::jobs) fn timeline(
        &self,
        definition: Definition,
        limit: Option<&Arc<Limit>>,
    ) -> (Stored, Enrolment<'_>) {
        let text = &definition.trigger.text;
        let mirror = Mirror {
            record: Record::new(text.clone(), definition.is_paused, SystemTime::now()),
            operations: [(Operation::Declare(text.clone()), self.link.now())].into(),
            new_declaration: None,
            start_within: definition.start_within,
            phase: RunPhase::Idle,
            lease_end: None,
            obstacle: None,
            has_been_read: false,
            is_closed: false,
        };
        let (link, id, declared) =
            (Arc::clone(&self.link), self.link.new_id(), text.clone().unwrap_or_default());
        let stored =
            Stored { link: Arc::clone(&link), id, mirror: Arc::new(Mutex::new(mirror)), declared };
        let permit = Permit::new(limit, move || link.touch(id));
        (stored.clone(), Enrolment { replica: self, stored, definition, permit })
    }

    pub(in crate::jobs) fn sync(&self) -> SyncJobs {
        self.link.sync()
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.link.close();
    }
}

impl Enrolment<'_> {
    pub(in crate::jobs) fn complete(self, job: &Job) {
        let Stored { link, id, mirror, .. } = self.stored;
        link.add(id, job);
        _ = self
            .replica
            .new_members
            .send((id, Member::new(job.clone(), mirror, self.definition, self.permit)));
        link.touch(id);
    }
}
