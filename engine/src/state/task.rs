//! The surroundings of a running task.

use super::Shared;
use super::settings::AroundTask;
use crate::clock::WallTime;
use crate::entry::{Basis, Entry, Host, Reference};
use crate::panics::PanicHandler;
use scoped_tls::scoped_thread_local;
use std::ptr;

scoped_thread_local!(
    /// The engine of the task that is running on this thread.
    pub(super) static TASK_ENGINE: Shared
);
scoped_thread_local!(
    /// The task that is running on this thread.
    pub(super) static TASK: Entry
);

/// Lends the engine of the task that is running on this thread, if one is.
#[inline]
pub(crate) fn with_task_engine<R>(borrower: impl FnOnce(&Shared) -> R) -> Option<R> {
    TASK_ENGINE.is_set().then(|| TASK_ENGINE.with(borrower))
}

/// The task that is running on this thread, if one is.
pub(crate) fn running_task() -> Option<Reference> {
    TASK.is_set().then(|| TASK.with(Entry::share))
}

impl Shared {
    /// Whether the calling thread is in a task of this engine.
    pub(crate) fn is_in_own_task(&self) -> bool {
        with_task_engine(|engine| ptr::eq(engine, self)) == Some(true)
    }

    fn call_around(&self, around: &AroundTask, run: impl FnOnce()) {
        let mut run = Some(run);
        let mut run_once = || run.take().into_iter().for_each(|run| run());
        self.panics.contain(|| around(&mut run_once));
        // A hook that forgets the task, or panics before it, must not lose it.
        run_once();
    }
}

impl Host for Shared {
    #[inline]
    fn panics(&self) -> &PanicHandler {
        &self.panics
    }

    #[inline]
    fn enter(&self, entry: &Entry, run: impl FnOnce()) {
        TASK_ENGINE.set(self, || {
            TASK.set(entry, || match &self.around_task {
                Some(around) => self.call_around(around, run),
                None => run(),
            });
        });
    }

    fn confirms(&self, basis: Basis) -> bool {
        self.clock().read().has_reached(WallTime(basis.0))
    }

    fn review(&self, task: &Entry) {
        self.wall_tasks.follow(task);
    }
}
