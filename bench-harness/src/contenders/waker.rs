use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

struct RunOnWake<F>(Mutex<Option<F>>);

impl<F: FnOnce()> Wake for RunOnWake<F> {
    fn wake(self: Arc<Self>) {
        let task = self.0.lock().expect("no panic under this lock").take();
        task.into_iter().for_each(|task| task());
    }
}

/// A waker that runs `task` the first time that it is woken.
pub(super) fn run_on_wake(task: impl FnOnce() + Send + 'static) -> Waker {
    Waker::from(Arc::new(RunOnWake(Mutex::new(Some(task)))))
}
