//! What the store's thread and all other threads tell each other.

use super::sync::{Reply, SyncJobs};
use super::table::StoreError;
use crate::jobs::job::Job;
use crate::jobs::lock;
use crate::jobs::outcome::JobOutcome;
use crate::os;
use std::collections::{HashMap, HashSet, VecDeque};
use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Instant;

/// Not the name, which a removed job may share with its successor until its run is saved.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct MemberId(u64);

/// Its lock is taken after those of a job and its mirror, never before.
pub(super) struct Link {
    /// Real time, whatever the engine's is.
    clock: Box<dyn Fn() -> Instant + Send + Sync>,
    /// What [`os::forks`] said in the process that has the store's thread.
    forks: usize,
    inner: Mutex<Inner>,
    changed: Condvar,
}

#[derive(Default)]
struct Inner {
    news: News,
    has_news: bool,
    ids: u64,
    /// Every job, and whether it has heard of the outage.
    jobs: HashMap<MemberId, (Job, bool)>,
    outage: Option<StoreError>,
    /// The store's thread is stuck in a call, so it cannot answer a `sync`.
    is_stalled: bool,
    /// The calls of `sync` that wait, by their number.
    replies: VecDeque<(u64, Reply)>,
}

#[derive(Default)]
pub(super) struct News {
    pub(super) touched: HashSet<MemberId>,
    /// How many calls of `sync` there have been in all.
    pub(super) syncs: u64,
    /// No job can be added any more.
    pub(super) is_closed: bool,
}

impl Link {
    pub(super) fn new(clock: Box<dyn Fn() -> Instant + Send + Sync>) -> Self {
        Self { clock, forks: os::forks(), inner: Mutex::default(), changed: Condvar::new() }
    }

    pub(super) fn now(&self) -> Instant {
        (self.clock)()
    }

    pub(super) fn new_id(&self) -> MemberId {
        let mut inner = lock(&self.inner);
        inner.ids += 1;
        MemberId(inner.ids)
    }

    pub(super) fn add(&self, id: MemberId, job: &Job) {
        lock(&self.inner).jobs.insert(id, (job.clone(), false));
    }

    pub(super) fn touch(&self, id: MemberId) {
        self.notify().map(|mut inner| inner.news.touched.insert(id)).ok();
    }

    pub(super) fn sync(&self) -> SyncJobs {
        let reply = Reply::default();
        let mut inner = match self.notify() {
            Ok(inner) => inner,
            Err(error) => {
                reply.send(Err(error));
                return reply.future();
            }
        };
        if let Some(error) = inner.outage.clone().filter(|_| inner.is_stalled) {
            reply.send(Err(error));
            return reply.future();
        }
        inner.news.syncs += 1;
        let number = inner.news.syncs;
        inner.replies.push_back((number, reply.clone()));
        reply.future()
    }

    pub(super) fn close(&self) {
        self.notify().map(|mut inner| inner.news.is_closed = true).ok();
    }

    pub(super) fn outage(&self) -> Option<StoreError> {
        self.lock().map_or_else(Some, |inner| inner.outage.clone())
    }

    fn notify(&self) -> Result<MutexGuard<'_, Inner>, StoreError> {
        let mut inner = self.lock()?;
        inner.has_news = true;
        self.changed.notify_one();
        Ok(inner)
    }

    /// A child of `fork` has no thread for the store, and that thread may have held the lock.
    fn lock(&self) -> Result<MutexGuard<'_, Inner>, StoreError> {
        let inherited = "the store belongs to the process that this one was forked from, so make new `Jobs` here";
        if self.forks == os::forks() {
            Ok(lock(&self.inner))
        } else {
            Err(StoreError::new(inherited))
        }
    }
}

/// The side of the store's thread.
impl Link {
    /// Returns when there is news, or at the deadline.
    pub(super) fn wait(&self, deadline: Option<Instant>) {
        let (inner, is_quiet) = (lock(&self.inner), |inner: &mut Inner| !inner.has_news);
        match deadline {
            Some(deadline) => {
                drop(self.changed.wait_timeout_while(inner, deadline - self.now(), is_quiet))
            }
            None => drop(self.changed.wait_while(inner, is_quiet)),
        }
    }

    pub(super) fn take_news(&self) -> News {
        let mut inner = lock(&self.inner);
        inner.has_news = false;
        let News { syncs, is_closed, .. } = inner.news;
        mem::replace(&mut inner.news, News { syncs, is_closed, ..News::default() })
    }

    pub(super) fn remove(&self, id: MemberId) {
        let _dropped_outside_the_lock = lock(&self.inner).jobs.remove(&id);
    }

    /// A call has failed.
    pub(super) fn fail(&self, error: &StoreError) {
        self.report(error, false);
    }

    /// A call has not returned. Another thread says so.
    pub(super) fn stall(&self, error: &StoreError) {
        self.report(error, true);
    }

    /// The store works, but cannot take all that the calls of `sync` wait for.
    pub(super) fn fail_syncs(&self, error: &StoreError) {
        let replies = mem::take(&mut lock(&self.inner).replies);
        replies.iter().for_each(|(_, reply)| reply.send(Err(error.clone())));
    }

    /// Each job hears of an outage once, however long it lasts.
    fn report(&self, error: &StoreError, is_stalled: bool) {
        let mut inner = lock(&self.inner);
        (inner.outage, inner.is_stalled) = (Some(error.clone()), is_stalled);
        let replies = mem::take(&mut inner.replies);
        let jobs = inner.jobs.values_mut();
        let unaware: Vec<_> = jobs
            .filter_map(|(job, has_heard)| (!mem::replace(has_heard, true)).then(|| job.clone()))
            .collect();
        drop(inner);
        unaware.iter().for_each(|job| job.report_later(JobOutcome::StoreFailed(error.to_string())));
        replies.iter().for_each(|(_, reply)| reply.send(Err(error.clone())));
    }

    /// The store works, and has all that the first `syncs` calls of `sync` wait for.
    pub(super) fn succeed(&self, syncs: u64) {
        let mut inner = lock(&self.inner);
        if inner.outage.take().is_some() {
            inner.jobs.values_mut().for_each(|(_, has_heard)| *has_heard = false);
        }
        let answered = inner.replies.partition_point(|(number, _)| *number <= syncs);
        let replies: Vec<_> = inner.replies.drain(..answered).collect();
        drop(inner);
        replies.iter().for_each(|(_, reply)| reply.send(Ok(())));
    }
}
