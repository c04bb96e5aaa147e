//! The caller's functions and their data, as the closure of a task.

use crate::calls::{Subject, within};
use shardwheel::{Tick, TimerHandle};
use std::ffi::c_void;

pub(crate) type Function = unsafe extern "C" fn(data: *mut c_void);

/// Dropping it releases the data, and the engine drops each closure once on every path.
///
/// The compiler keeps `run` in a register, for its niche. With `run` in the middle, it copies the other two
/// one by one. One wide copy would wait for their stores, and add a tenth to the cost of a timer.
#[repr(C)]
pub(crate) struct Callback {
    release: Option<Function>,
    run: Function,
    data: *mut c_void,
}

// SAFETY: the contract of `new`.
unsafe impl Send for Callback {}

impl Callback {
    /// # Safety
    /// The functions may be called with `data` on any thread, and `release` last.
    #[inline]
    pub(crate) unsafe fn new(run: Function, release: Option<Function>, data: *mut c_void) -> Self {
        Self { release, run, data }
    }

    pub(crate) fn into_one_shot(self) -> impl FnOnce() + Send {
        move || Runner { callback: self, task: None }.run()
    }

    pub(crate) fn into_repeating(self) -> impl FnMut(&Tick) + Send {
        let mut runner = Runner { callback: self, task: None };
        move |_| runner.run()
    }

    #[inline]
    fn call(&self, function: Function) {
        // SAFETY: the contract of `new`.
        unsafe { function(self.data) }
    }

    #[inline]
    fn release(&mut self) {
        self.release.take().into_iter().for_each(|release| self.call(release));
    }
}

impl Drop for Callback {
    #[inline]
    fn drop(&mut self) {
        self.release();
    }
}

/// A callback that knows its task from the first run on. A task that is released without a run has finished
/// already, so nobody would wait for it.
struct Runner {
    callback: Callback,
    task: Option<TimerHandle>,
}

impl Runner {
    fn run(&mut self) {
        self.task = self.task.take().or_else(TimerHandle::current);
        enter(&self.task, || self.callback.call(self.callback.run));
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        enter(&self.task, || self.callback.release());
    }
}

fn enter(task: &Option<TimerHandle>, call: impl FnOnce()) {
    match task {
        Some(task) => within(Subject::Task(task), call),
        None => call(),
    }
}
