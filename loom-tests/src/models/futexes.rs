//! The futexes of Windows and of the portable code. A lost wake-up shows as a deadlock.

use crate::futexes::{parking, windows};
use loom::sync::atomic::Ordering::Relaxed;
use std::sync::Arc;

/// A late waker of an earlier sleep races with the real one.
macro_rules! loses_no_wake_up {
    ($futex:ty) => {{
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound.get_or_insert(3);
        builder.check(|| {
            let futex = Arc::new(<$futex>::new(0));
            let (waker, late) = (Arc::clone(&futex), Arc::clone(&futex));
            loom::thread::spawn(move || {
                waker.store(1, Relaxed);
                waker.wake();
            });
            loom::thread::spawn(move || late.wake());
            while futex.load(Relaxed) == 0 {
                futex.wait(0, None);
            }
        });
    }};
}

#[test]
fn parking_against_two_wakers() {
    loses_no_wake_up!(parking::Futex);
}

#[test]
fn an_event_against_two_wakers() {
    loses_no_wake_up!(windows::Futex);
}
