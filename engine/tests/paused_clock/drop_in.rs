//! With `test-util`, a paused runtime needs no added line.

use crate::{HOUR, ms};
use futures_util::FutureExt;
use shardwheel::time::{self, Duration, Instant, Sleep};
use shardwheel::{Scheduler, global};
use std::pin::Pin;
use std::sync::{Arc, Mutex};

#[tokio::test(start_paused = true)]
async fn instant_reads_the_paused_clock_and_converts_both_ways() {
    let start = Instant::now();
    time::advance(HOUR).await;
    assert_eq!((start.elapsed(), Instant::now() - start), (HOUR, HOUR));
    assert_eq!(Instant::from(tokio::time::Instant::now()), start + HOUR);
    assert_eq!(tokio::time::Instant::from(start + HOUR), tokio::time::Instant::now());
    assert_eq!((time::now(), Scheduler::current().now()), (start.into_std() + HOUR, time::now()));
    assert_eq!(
        (start - Instant::now(), start.checked_duration_since(Instant::now())),
        (Duration::ZERO, None)
    );
}

#[tokio::test(start_paused = true)]
async fn a_sleep_has_been_woken_when_tokios_for_the_same_deadline_returns() {
    let mut sleep = time::sleep(ms(10));
    let waker = futures_util::task::noop_waker();
    assert!(sleep.poll_unpin(&mut std::task::Context::from_waker(&waker)).is_pending());
    let waiter = tokio::spawn(sleep);
    tokio::task::yield_now().await;
    tokio::spawn(tokio::time::sleep(ms(10))).await.unwrap();
    assert!(waiter.is_finished());
}

#[tokio::test(start_paused = true)]
async fn a_pin_projection_resets_without_a_mutable_binding() {
    fn push_back(sleep: Pin<&mut Sleep>) {
        sleep.reset(Instant::now() + HOUR);
    }
    let (start, mut sleep) = (Instant::now(), Box::pin(time::sleep(ms(1))));
    push_back(sleep.as_mut());
    sleep.await;
    assert_eq!(start.elapsed(), HOUR);
}

#[tokio::test]
async fn a_sleep_from_before_the_pause_moves_to_the_paused_clock_and_outlasts_the_resume() {
    let start = Instant::now();
    let [first, second] =
        [HOUR, 2 * HOUR].map(|delay| tokio::spawn(time::sleep_until(start + delay)));
    tokio::task::yield_now().await;
    time::pause();
    first.await.unwrap();
    assert!((HOUR..HOUR + ms(2)).contains(&start.elapsed()));
    time::advance(HOUR - ms(5)).await;
    time::resume();
    second.await.unwrap();
    assert!(start.elapsed() >= 2 * HOUR);
}

#[tokio::test(start_paused = true)]
async fn tasks_and_queues_follow_too_but_global_stays_real() {
    let start = Instant::now();
    assert_eq!(
        Scheduler::current().schedule(HOUR, Instant::now).unwrap().await.unwrap(),
        start + HOUR
    );
    #[cfg(feature = "collections")]
    {
        let mut queue = shardwheel::TimerQueue::new();
        queue.insert("due", (start + 2 * HOUR).into_std());
        assert_eq!((queue.expired().await, start.elapsed()), ("due", 2 * HOUR));
    }
    let paused = Instant::now();
    global().sleep(ms(2)).await;
    assert_eq!(paused.elapsed(), Duration::ZERO);
}

#[cfg(feature = "hyper")]
#[tokio::test(start_paused = true)]
async fn an_adapter_that_was_given_the_global_scheduler_follows_the_runtime() {
    use hyper::rt::Timer;
    let start = Timer::now(global());
    Timer::sleep_until(global(), start + HOUR).await;
    assert_eq!(Timer::now(global()) - start, HOUR);
}

#[test]
fn each_turmoil_host_keeps_its_own_time_also_after_another_has_crashed() {
    let (mut simulation, woken) =
        (turmoil::Builder::new().build(), Arc::new(Mutex::new(Vec::new())));
    for host in ["a", "b", "c"] {
        let woken = Arc::clone(&woken);
        simulation.host(host, move || {
            let woken = Arc::clone(&woken);
            async move {
                let start = Instant::now();
                loop {
                    time::sleep(ms(100)).await;
                    woken.lock().unwrap().push((host, start.elapsed().as_millis()));
                }
            }
        });
    }
    for step in 0..350 {
        simulation.step().unwrap();
        if step == 150 {
            simulation.crash("b");
        }
    }
    let mut woken = woken.lock().unwrap().clone();
    woken.sort();
    let expected =
        [("a", 100), ("a", 200), ("a", 300), ("b", 100), ("c", 100), ("c", 200), ("c", 300)];
    assert_eq!(woken, expected);
}
