//! From a handle to its shard, without a reference count.
//!
//! An entry only has its shard's address, and may outlive it. An engine [`retire`]s its shards
//! through the epoch collector, and only after every task has finished. So a thread that pins, and
//! then sees a task unfinished, may use the shard until it unpins. A thread that holds a [`lease`]
//! on the shard need not even pin.

use super::parts::Shard;
use crate::clock::{Clock, Moment};
use crate::entry::Entry;
use crate::sync::{epoch, lease};
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// Cancels a task, and drops its closure unless it is in a run.
#[inline]
pub(crate) fn cancel(task: &Entry) -> bool {
    // The closure is dropped here, after the unpin.
    with_home(task, |shard| shard.cancel_task(task)).flatten().is_some()
}

/// Moves a task to the deadline that `deadline` reads off its engine's clock.
#[inline]
pub(crate) fn reset(task: &Entry, deadline: impl FnOnce(&Clock) -> Moment) -> bool {
    with_home(task, |shard| shard.reset(task, deadline(&shard.common.clock))) == Some(true)
}

/// Gives up an engine's shards. Every task of theirs must have finished.
pub(crate) fn retire(shards: Vec<Arc<Shard>>) {
    lease::end();
    epoch::retire(shards);
}

/// `None` if the task has finished. `visit` must not run user code.
#[inline]
fn with_home<R>(task: &Entry, visit: impl FnOnce(&Shard) -> R) -> Option<R> {
    let home = task.home().0;
    let pin = (!lease::covers(home)).then(epoch::pin);
    // Needed under a lease too: a finished task's address may be that of a newer shard by now.
    if task.is_finished() {
        return None;
    }
    let home = home.cast::<Shard>();
    if pin.is_some() {
        // SAFETY: the address came from `Arc::as_ptr`, and the shard is alive, as below.
        lease::offer(|| unsafe { Arc::clone(&ManuallyDrop::new(Arc::from_raw(home))) });
    }
    // SAFETY: we lease the shard, or else it had not been retired when we pinned, since the task
    // was unfinished after that.
    Some(visit(unsafe { &*home }))
}
