//! The futexes of the systems that have none of their own, on stand-ins for what those systems do have.

#[path = "../../../engine/src/os/portable/parking/futex.rs"]
pub(crate) mod parking;
#[path = "../../../engine/src/os/portable/windows/futex.rs"]
pub(crate) mod windows;

use loom::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, fence};
use loom::sync::{Condvar, Mutex};
use loom::thread_local;
use std::time::Duration;

/// crossbeam's cell of one word. The atomic is an index into all the values that it has had.
pub(crate) struct AtomicCell<T>(AtomicUsize, std::sync::Mutex<Vec<T>>);

impl<T: Default> AtomicCell<T> {
    fn new(value: T) -> Self {
        Self(AtomicUsize::new(0), vec![value].into())
    }

    fn swap(&self, value: T) -> T {
        let mut values = self.1.lock().unwrap();
        values.push(value);
        let index = values.len() - 1;
        drop(values); // The swap may switch threads.
        let old = self.0.swap(index, AcqRel);
        std::mem::take(&mut self.1.lock().unwrap()[old])
    }

    fn take(&self) -> T {
        self.swap(T::default())
    }
}

struct OnceLock<T>(AtomicBool, std::sync::OnceLock<T>);

impl<T> OnceLock<T> {
    fn new() -> Self {
        Self(AtomicBool::new(false), std::sync::OnceLock::new())
    }

    fn get(&self) -> Option<&T> {
        self.0.load(Acquire).then(|| self.1.get())?
    }

    fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        let value = self.1.get_or_init(make);
        self.0.store(true, Release);
        value
    }
}

/// An event that stays set until a wait takes it, as on Windows and in std's parking. No wait times out.
#[derive(Default)]
struct Handles(Mutex<bool>, Condvar);

impl Handles {
    fn new() -> Option<Self> {
        Some(Self::default())
    }

    fn set_event(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }

    fn wait(&self, _timeout: Option<Duration>) {
        let mut is_set = self.0.lock().unwrap();
        while !std::mem::take(&mut *is_set) {
            is_set = self.1.wait(is_set).unwrap();
        }
    }
}

mod thread {
    use std::sync::Arc;
    use std::time::Duration;

    #[derive(Clone, Default)]
    pub(crate) struct Thread(Arc<super::Handles>);

    impl Thread {
        pub(super) fn unpark(&self) {
            self.0.set_event();
        }
    }

    pub(super) fn current() -> Thread {
        loom::thread_local!(static OWN: Thread = Thread::default());
        OWN.with(Thread::clone)
    }

    pub(super) fn park() {
        current().0.wait(None);
    }

    pub(super) fn park_timeout(_timeout: Duration) {
        park();
    }
}
