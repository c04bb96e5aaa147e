//! The caller's functions and their data, as the closure of a task.

use shardwheel::TimerHandle;
use std::cell::Cell;
use std::ffi::c_void;
use std::{iter, ptr};

pub(crate) type Function = unsafe extern "C" fn(data: *mut c_void);

/// Dropping it releases the data, and the engine drops each closure once on every path.
pub(crate) struct Callback {
    run: Function,
    release: Option<Function>,
    data: *mut c_void,
    /// Known from the first run on. A task that is released without a run has finished already.
    task: Option<TimerHandle>,
}

// SAFETY: the contract of `new`.
unsafe impl Send for Callback {}

impl Callback {
    /// # Safety
    /// The functions may be called with `data` on any thread, and `release` last.
    #[inline]
    pub(crate) unsafe fn new(run: Function, release: Option<Function>, data: *mut c_void) -> Self {
        Self { run, release, data, task: None }
    }

    pub(crate) fn run(&mut self) {
        self.task = self.task.take().or_else(TimerHandle::current);
        self.call(self.run);
    }

    #[inline]
    fn call(&self, function: Function) {
        // SAFETY: the contract of `new`.
        let call = || unsafe { function(self.data) };
        let Some(task) = &self.task else { return call() };
        let frame = Frame { task, outer: INNERMOST.get() };
        INNERMOST.set(ptr::from_ref(&frame).cast());
        call();
        INNERMOST.set(frame.outer);
    }
}

impl Drop for Callback {
    #[inline]
    fn drop(&mut self) {
        self.release.into_iter().for_each(|release| self.call(release));
    }
}

/// A callback in progress. They nest if one turns or frees a driver.
struct Frame<'a> {
    task: &'a TimerHandle,
    outer: *const Frame<'static>,
}

thread_local! {
    static INNERMOST: Cell<*const Frame<'static>> = const { Cell::new(ptr::null()) };
}

/// Whether the calling thread is inside `run` or `release` of `task`, and so must not wait for it.
pub(crate) fn is_inside(task: &TimerHandle) -> bool {
    // SAFETY: each frame is on this thread's stack for as long as it is linked. No callback unwinds.
    let follow = |frame: *const Frame<'static>| unsafe { frame.as_ref() };
    iter::successors(follow(INNERMOST.get()), |frame| follow(frame.outer))
        .any(|frame| frame.task == task)
}
