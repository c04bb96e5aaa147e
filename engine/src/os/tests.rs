//! What every system's code must do.

use super::Futex;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::{Duration, Instant};

#[test]
fn a_wait_ends_at_once_if_the_word_differs() {
    Futex::new(1).wait(0, None);
}

/// A wait may return early, but one that always did would turn every sleep into a spin.
#[test]
fn a_timeout_is_slept_through() {
    let futex = Futex::new(0);
    // With a wrong layout of the time, the kernel would miss either the fraction or the seconds.
    for timeout in [Duration::from_millis(30), Duration::from_secs(1)] {
        let start = Instant::now();
        (0..2).take_while(|_| start.elapsed() < timeout).for_each(|_| futex.wait(0, Some(timeout)));
        assert!(start.elapsed() >= timeout);
    }
}

#[test]
fn no_wake_up_is_lost_while_the_sleepers_change() {
    let (ping, pong) = (Futex::new(0), Futex::new(0));
    let set = |futex: &Futex, value| {
        futex.store(value, Release);
        futex.wake();
    };
    let wait_past = |futex: &Futex, value, timeout| {
        while futex.load(Acquire) == value {
            futex.wait(value, timeout);
        }
    };
    for first in (0..200).step_by(10) {
        thread::scope(|scope| {
            scope.spawn(|| {
                for round in first..first + 10 {
                    wait_past(&ping, round, None);
                    set(&pong, round + 1);
                }
            });
            for round in first..first + 10 {
                set(&ping, round + 1);
                wait_past(&pong, round, Some(Duration::MAX));
            }
        });
    }
    assert_eq!(pong.load(Acquire), 200);
}

/// `.ci/time64` relies on an unstable switch of `libc`, and would prove nothing if that were renamed.
#[test]
#[cfg(shardwheel_time64)]
fn time_is_wider_than_a_pointer() {
    assert_eq!((size_of::<libc::time_t>(), size_of::<usize>()), (8, 4));
}
