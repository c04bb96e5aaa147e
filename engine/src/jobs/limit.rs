//! The bound on how many jobs run at once. Jobs that have to wait are served in the order that they came.

use super::lock;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// Its lock is taken after any other of the jobs'.
pub(super) struct Limit(Mutex<Queue>);

struct Queue {
    free: usize,
    waiting: VecDeque<Arc<Waiter>>,
}

struct Waiter {
    /// Changed only under the limit's lock.
    stage: Mutex<Stage>,
    /// Has the job look again. It is called under the lock of another job, so it must take none.
    wake: Box<dyn Fn() + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    Waiting,
    /// Still in the queue, but no longer waiting.
    Withdrawn,
    Holding,
}

/// One job's right to run, which it has, waits for or does not need at present.
pub(super) struct Permit(Option<(Arc<Limit>, Arc<Waiter>)>);

impl Limit {
    pub(super) fn new(runs: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Queue { free: runs, waiting: VecDeque::new() })))
    }
}

impl Permit {
    pub(super) fn new(limit: Option<&Arc<Limit>>, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let waiter = || Arc::new(Waiter { stage: Mutex::new(Stage::Idle), wake: Box::new(wake) });
        Self(limit.cloned().map(|limit| (limit, waiter())))
    }

    /// If this is false, the job is woken once the permit is its own. It must then use it or give it back.
    pub(super) fn try_take(&self) -> bool {
        let Some((limit, waiter)) = &self.0 else { return true };
        let (mut queue, mut stage) = (lock(&limit.0), lock(&waiter.stage));
        *stage = match *stage {
            Stage::Holding => Stage::Holding,
            Stage::Waiting | Stage::Withdrawn => Stage::Waiting,
            Stage::Idle if queue.free > 0 => {
                queue.free -= 1;
                Stage::Holding
            }
            Stage::Idle => {
                queue.waiting.push_back(Arc::clone(waiter));
                Stage::Waiting
            }
        };
        *stage == Stage::Holding
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.0.as_ref().is_some_and(|(_, waiter)| *lock(&waiter.stage) == Stage::Waiting)
    }

    /// Hands the permit on, or stops waiting for it.
    pub(super) fn give_back(&self) {
        let Some((limit, waiter)) = &self.0 else { return };
        let mut queue = lock(&limit.0);
        let before = *lock(&waiter.stage);
        let is_queued = matches!(before, Stage::Waiting | Stage::Withdrawn);
        *lock(&waiter.stage) = if is_queued { Stage::Withdrawn } else { Stage::Idle };
        if before != Stage::Holding {
            return;
        }
        while let Some(next) = queue.waiting.pop_front() {
            let is_waiting = *lock(&next.stage) == Stage::Waiting;
            *lock(&next.stage) = if is_waiting { Stage::Holding } else { Stage::Idle };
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
