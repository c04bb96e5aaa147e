//! The bound on how many jobs run at once. Jobs that have to wait are served in the order that they came.

use super::lock;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// Its lock is taken after any other of the jobs'.
pub(super) struct Limit(Mutex<WaitList>);

struct WaitList {
    free: usize,
    waiting: VecDeque<Arc<WaitingJob>>,
}

struct WaitingJob {
    /// Changed only under the limit's lock.
    stage: Mutex<PermitStage>,
    /// Has the job look again. It is called under the lock of another job, so it must take none.
    wake: Box<dyn Fn() + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PermitStage {
    Idle,
    Waiting,
    /// Still in the queue, but no longer waiting.
    Withdrawn,
    Holding,
}

/// One job's right to run, which it has, waits for or does not need at present.
pub(super) struct Permit(Option<(Arc<Limit>, Arc<WaitingJob>)>);

impl Limit {
    pub(super) fn new(runs: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(WaitList { free: runs, waiting: VecDeque::new() })))
    }
}

impl Permit {
    pub(super) fn new(limit: Option<&Arc<Limit>>, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let waiter =
            || Arc::new(WaitingJob { stage: Mutex::new(PermitStage::Idle), wake: Box::new(wake) });
        Self(limit.cloned().map(|limit| (limit, waiter())))
    }

    /// If this is false, the job is woken once the permit is its own. It must then use it or give it back.
    pub(super) fn try_take(&self) -> bool {
        let Some((limit, waiter)) = &self.0 else { return true };
        let (mut queue, mut stage) = (lock(&limit.0), lock(&waiter.stage));
        *stage = match *stage {
            PermitStage::Holding => PermitStage::Holding,
            PermitStage::Waiting | PermitStage::Withdrawn => PermitStage::Waiting,
            PermitStage::Idle if queue.free > 0 => {
                queue.free -= 1;
                PermitStage::Holding
            }
            PermitStage::Idle => {
                queue.waiting.push_back(Arc::clone(waiter));
                PermitStage::Waiting
            }
        };
        *stage == PermitStage::Holding
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.0.as_ref().is_some_and(|(_, waiter)| *lock(&waiter.stage) == PermitStage::Waiting)
    }

    /// Hands the permit on, or stops waiting for it.
    pub(super) fn give_back(&self) {
        let Some((limit, waiter)) = &self.0 else { return };
        let mut queue = lock(&limit.0);
        let before = *lock(&waiter.stage);
        let is_queued = matches!(before, PermitStage::Waiting | PermitStage::Withdrawn);
        *lock(&waiter.stage) = if is_queued { PermitStage::Withdrawn } else { PermitStage::Idle };
        if before != PermitStage::Holding {
            return;
        }
        while let Some(next) = queue.waiting.pop_front() {
            let is_waiting = *lock(&next.stage) == PermitStage::Waiting;
            *lock(&next.stage) = if is_waiting { PermitStage::Holding } else { PermitStage::Idle };
            if is_waiting {
                drop(queue);
                return (next.wake)();
            }
        }
        queue.free += 1;
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.give_back();
    }
}
