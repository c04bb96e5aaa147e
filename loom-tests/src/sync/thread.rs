//! Parking. loom's own `unpark` also ends a `join`, and loses its token to a yield.

use loom::sync::{Condvar, Mutex};
use std::sync::Arc;

#[derive(Clone, Default)]
pub(crate) struct Thread(Arc<(Mutex<bool>, Condvar)>);

loom::thread_local! {
    #[allow(clippy::missing_const_for_thread_local)]
    static CURRENT: Thread = Thread::default();
}

pub(crate) fn current() -> Thread {
    CURRENT.with(Clone::clone)
}

/// Has no timeout, so loom reports a lost wake-up as a deadlock.
pub(crate) fn park() {
    let (token, changed) = &*current().0;
    let mut token = token.lock().unwrap();
    while !std::mem::take(&mut *token) {
        token = changed.wait(token).unwrap();
    }
}

impl Thread {
    pub(crate) fn unpark(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_one();
    }
}
