//! How a thread finds its [`Producer`] for an engine.
//!
//! A thread keeps one for each engine that it uses, and each keeps that engine's shards alive. Those
//! of an engine that has stopped are empty, and go when the thread ends or meets another engine.
//!
//! A task's handle has only the address of a shard, and may outlive it. If that address lies among
//! the shards of one of the thread's producers, all is well. Otherwise the thread pins the epoch
//! collector. An engine [`retire`]s its shards through that collector, and only after every task has
//! finished. So a thread that pins, and then sees the task unfinished, may follow the address.

use super::producer::Producer;
use super::{Shard, Shards};
use crate::clock::{Clock, Moment};
use crate::entry::{Entry, Home};
use crate::sync::{Arc, epoch, thread_local};
use std::cell::RefCell;
use std::ops::Deref;

thread_local! {
    static PRODUCERS: RefCell<Vec<Producer>> = const { RefCell::new(Vec::new()) };
}

/// Keeps an engine's shards alive, through a reference count that belongs to one thread.
#[derive(Clone)]
pub(crate) struct Handle(Arc<OwnLine>);

#[repr(align(128))]
struct OwnLine(Arc<Shards>);

impl Handle {
    pub(super) fn new(shards: Arc<Shards>) -> Self {
        Self(Arc::new(OwnLine(shards)))
    }
}

impl Deref for Handle {
    type Target = Shards;

    #[inline]
    fn deref(&self) -> &Shards {
        &self.0.0
    }
}

/// Cancels a task, and drops its closure unless it is in a run.
#[inline]
pub(crate) fn cancel(task: &Entry) -> bool {
    // The closure is dropped here, after the producer has been put back.
    with_producer_of(task, |producer| producer.cancel(task)).flatten().is_some()
}

/// Moves a task to the deadline that `deadline` reads off its engine's clock.
#[inline]
pub(crate) fn reset(task: &Entry, deadline: impl FnOnce(&Clock) -> Moment) -> bool {
    let reset = with_producer_of(task, |producer| {
        let clock = &producer.shards.common.clock;
        let deadline = task.resolution().round(deadline(clock), clock);
        producer.follow_up(task, task.reset(deadline))
    });
    reset.is_some_and(|reset| reset.is_ok())
}

/// Gives up an engine's shards. Every task of theirs must have finished.
pub(crate) fn retire(shards: Arc<Shards>) {
    let _ = PRODUCERS.try_with(|all| all.try_borrow_mut().map(|mut all| drop_stopped(&mut all)));
    epoch::retire(shards);
}

impl Shard {
    /// `visit` must not run user code.
    #[inline]
    pub(super) fn with_producer<R>(&self, visit: impl FnOnce(&mut Producer) -> R) -> R {
        with_producer(self.home(), || self.shards.upgrade(), visit).expect("we have one of them")
    }
}

/// `None` if the task has finished.
#[inline]
fn with_producer_of<R>(task: &Entry, visit: impl FnOnce(&mut Producer) -> R) -> Option<R> {
    // The address in a finished task may be that of a newer engine's shard by now.
    if task.is_finished() {
        return None;
    }
    let home = task.home();
    let find_shards = || {
        let _pin = epoch::pin();
        // SAFETY: the task is unfinished after the pin, so its shard had not been retired before.
        (!task.is_finished()).then(|| unsafe { &*home.0.cast::<Shard>() }.shards.upgrade())?
    };
    with_producer(home, find_shards, visit)
}

#[inline]
fn with_producer<R>(
    home: Home,
    find_shards: impl Fn() -> Option<Arc<Shards>>,
    visit: impl FnOnce(&mut Producer) -> R,
) -> Option<R> {
    let mut visit = Some(visit);
    let mut visit = |producer: &mut Producer| visit.take().map(|visit| visit(producer));
    let visited = PRODUCERS.try_with(|all| {
        let mut all = all.try_borrow_mut().ok()?;
        let known = all.iter().position(|producer| producer.has_shard(home));
        let index = known.or_else(|| Some(add(&mut all, find_shards()?)))?;
        visit(&mut all[index])
    });
    // The list is gone when a thread-local's destructor sets or cancels a timer.
    visited.ok().flatten().or_else(|| visit_once(find_shards()?, &mut visit))
}

#[cold]
fn add(all: &mut Vec<Producer>, shards: Arc<Shards>) -> usize {
    drop_stopped(all);
    all.push(Producer::new(shards));
    all.len() - 1
}

#[cold]
fn visit_once<R>(shards: Arc<Shards>, visit: &mut dyn FnMut(&mut Producer) -> R) -> R {
    visit(&mut Producer::new(shards))
}

fn drop_stopped(all: &mut Vec<Producer>) {
    all.retain(|producer| !producer.shards.common.is_closed());
}
