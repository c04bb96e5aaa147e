//! Timers on a runtime whose queue never runs dry. Lateness is counted in polls of the other tasks.

use crate::ms;
use crate::ways::*;
use futures_util::future::join_all;
use std::future::{pending, poll_fn};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

const BUSY_TASKS: usize = 200;

/// A wake from another thread would cost each timer 31 polls, and a task that took the turns would
/// queue again for every 256 timers. With several workers, the count would depend on the system.
#[test]
fn thousands_of_timers_wait_for_the_queue_only_once() {
    in_a_task(EVERY_WAY, &[1], |way| async move {
        let (polls, deadline) = (Arc::new(AtomicUsize::new(0)), Instant::now() + ms(100));
        let timer = |number| {
            let polls = Arc::clone(&polls);
            tokio::spawn(async move {
                match number % 2 {
                    0 => way.sleep_until(deadline).await,
                    _ => _ = way.timeout(deadline - Instant::now(), pending::<()>()).await,
                }
                polls.load(SeqCst)
            })
        };
        let timers: Vec<_> = (0..3_000).map(timer).collect();
        tokio::spawn(async {}).await.unwrap();
        let busy = |_| {
            let polls = Arc::clone(&polls);
            tokio::spawn(poll_fn(move |context| {
                thread::sleep(Duration::from_micros(50));
                polls.fetch_add(1, SeqCst);
                context.waker().wake_by_ref();
                Poll::<()>::Pending
            }))
        };
        (0..BUSY_TASKS).for_each(|number| drop(busy(number)));
        thread::sleep(ms(105));
        let latest = join_all(timers).await.into_iter().map(Result::unwrap).max().unwrap();
        assert!(latest <= 3 * BUSY_TASKS, "{latest}");
    });
}
