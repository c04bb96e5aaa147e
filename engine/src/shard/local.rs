//! How a thread finds its [`Producer`] for an engine.
//!
//! A thread keeps a producer for each engine that it uses, and the producer keeps the engine's shards alive.
//! The shards of a stopped engine are empty, and go when the thread ends or meets another engine.
//!
//! A task's handle has only the address of a shard, and may outlive the shard. If the address lies among
//! the shards of one of the thread's producers, the shard is alive. Otherwise the thread pins the epoch
//! collector. An engine [`retire`]s its shards through the collector, and only after every task has
//! finished. So a thread that pins, and then sees the task unfinished, may follow the address.

use super::producer::Producer;
use super::{Shard, Shards};
use crate::clock::{Clock, Moment};
use crate::entry::{Entry, Home};
use crate::sync::{Arc, epoch, thread_local};
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Deref;

type Current = ManuallyDrop<Box<Producer>>;

thread_local! {
    /// The producer that the thread used last. A thread-local with no destructor is quicker to reach,
    /// so the destructor of `OTHERS` drops this producer too.
    static CURRENT: Cell<Option<Current>> = const { Cell::new(None) };
    static OTHERS: Others = const { Others(Cell::new(Vec::new())) };
}

#[expect(clippy::vec_box, reason = "they take turns at being the current one")]
struct Others(Cell<Vec<Box<Producer>>>);

impl Drop for Others {
    fn drop(&mut self) {
        CURRENT.with(Cell::take).into_iter().for_each(discard);
    }
}

/// Keeps an engine's shards alive, through a reference count that belongs to one thread.
#[derive(Clone)]
pub(crate) struct ShardsHandle(Arc<OwnLine>);

#[repr(align(128))]
struct OwnLine(Arc<Shards>);

impl ShardsHandle {
    pub(super) fn new(shards: Arc<Shards>) -> Self {
        Self(Arc::new(OwnLine(shards)))
    }

    /// Drops the handle, or leaves it for the calling thread's next future.
    #[inline]
    pub(crate) fn recycle(self) {
        with_producer(self[0].home(), || None, |producer| producer.keep_spare(self));
    }
}

impl Deref for ShardsHandle {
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
        let clock = &producer.common.clock;
        let deadline = task.resolution().round(deadline(clock), clock);
        producer.follow_up(task, task.reset(deadline))
    });
    reset.is_some_and(|reset| reset.is_ok())
}

/// Gives up an engine's shards. Every task of theirs must have finished.
pub(crate) fn retire(shards: Arc<Shards>) {
    // No engine has this address, so the call only drops the calling thread's producers for stopped ones.
    with_producer(Home(std::ptr::null()), || None, |_| ());
    epoch::retire(shards);
}

impl Shard {
    /// `visit` must run no user code that may set timers, such as a destructor or a waker.
    #[inline(always)]
    pub(super) fn with_producer<R>(&self, visit: impl FnOnce(&mut Producer) -> R) -> R {
        with_producer(self.home(), || self.shards.upgrade(), visit).expect("we have one of them")
    }
}

/// `None` if the task has finished.
#[inline(always)]
fn with_producer_of<R>(task: &Entry, visit: impl FnOnce(&mut Producer) -> R) -> Option<R> {
    // The address in a finished task may belong to a newer engine's shard by now.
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

#[inline(always)]
fn with_producer<R>(
    home: Home,
    find_shards: impl FnOnce() -> Option<Arc<Shards>>,
    visit: impl FnOnce(&mut Producer) -> R,
) -> Option<R> {
    match CURRENT.with(Cell::take) {
        Some(mut producer) if producer.has_shard(home) => {
            let result = visit(&mut producer);
            put_back(producer);
            Some(result)
        }
        other => with_another(other, home, find_shards, visit),
    }
}

#[inline(always)]
fn put_back(producer: Current) {
    // Another producer is there if the allocator, a driver's hook or the driver of a simulated clock has
    // set a timer meanwhile.
    if let Some(nested) = CURRENT.with(|place| place.replace(Some(producer))) {
        discard(nested);
    }
}

#[cold]
fn discard(producer: Current) {
    drop(ManuallyDrop::into_inner(producer));
}

#[cold]
fn with_another<R>(
    last: Option<Current>,
    home: Home,
    find_shards: impl FnOnce() -> Option<Arc<Shards>>,
    visit: impl FnOnce(&mut Producer) -> R,
) -> Option<R> {
    let known = OTHERS.try_with(|Others(place)| {
        let mut others = place.take();
        others.extend(last.map(ManuallyDrop::into_inner));
        let index = others.iter().position(|producer| producer.has_shard(home));
        let known = index.map(|index| others.swap_remove(index));
        others.retain(|producer| !producer.common.is_closed());
        place.set(others);
        known
    });
    // The list is gone when a thread-local's destructor sets or cancels a timer.
    let can_keep = known.is_ok();
    let mut producer =
        known.ok().flatten().or_else(|| Some(Box::new(Producer::new(find_shards()?))))?;
    let result = visit(&mut producer);
    if can_keep {
        put_back(ManuallyDrop::new(producer));
    }
    Some(result)
}
