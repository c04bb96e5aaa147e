//! tokio's channels are pending once a task has spent its budget, although they have a reply.

use crate::ways::*;
use crate::{HOUR, ms};
use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{FuturesUnordered, StreamExt};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Instant;
use tokio::sync::oneshot;
use tokio::task::coop::{consume_budget, has_budget_remaining};

/// A thousand calls in one task, whose replies all come in time. The task is slow to handle them, so
/// their timers have fired by the time that it has spent its first budget.
async fn fan_out(call: impl Fn(oneshot::Receiver<()>) -> BoxFuture<'static, bool>, way: Way) {
    let (senders, replies): (Vec<_>, Vec<_>) = (0..1_000).map(|_| oneshot::channel()).unzip();
    let mut calls: Vec<_> = replies.into_iter().map(call).collect();
    let mut waiting = Vec::new();
    for mut call in calls.drain(..) {
        // On a very slow machine, some have timed out by now.
        if poll_once(&mut call).await.is_pending() {
            waiting.push(call);
        }
    }
    senders.into_iter().for_each(|sender| _ = sender.send(()));
    way.sleep(ms(60)).await;
    let outcomes: Vec<bool> = FuturesUnordered::from_iter(waiting).collect().await;
    assert_eq!(outcomes.iter().filter(|in_time| !**in_time).count(), 0);
}

#[test]
fn a_fan_out_loses_no_reply_to_its_timeouts() {
    in_a_task(EVERY_WAY, ANY_THREADS, |way| fan_out(move |reply| way.timeout(ms(50), reply), way));
}

#[test]
fn a_fan_out_loses_no_reply_to_its_sleeps() {
    in_a_task(EVERY_WAY, ANY_THREADS, |way| async move {
        // Unlike tokio's macro, this one knows nothing of the budget.
        let select = |reply| futures_util::future::select(reply, way.sleep(ms(50)));
        let is_reply = |first| matches!(first, futures_util::future::Either::Left(_));
        fan_out(|reply| select(reply).map(is_reply).boxed(), way).await;
        fan_out(|reply| way.select(ms(50), reply), way).await;
    });
}

#[test]
fn a_fan_out_loses_no_reply_on_an_engine_of_ones_own() {
    on_runtimes(&[Way::Tokio], ANY_THREADS, |way, runtime| {
        let engine = shardwheel::Engine::new().unwrap();
        let call = |reply| engine.timeout(ms(50), reply).map(|end| end.is_ok()).boxed();
        runtime.block_on(fan_out(call, way));
    });
}

#[test]
fn a_future_that_always_spends_the_budget_still_times_out() {
    in_a_task(EVERY_WAY, ANY_THREADS, |way| async move {
        let greedy = async {
            loop {
                consume_budget().await;
            }
        };
        assert!(!way.timeout(ms(5), greedy).await);
    });
}

#[test]
fn a_task_with_a_thousand_due_sleeps_lets_its_neighbour_run() {
    in_a_task(EVERY_WAY, &[1], |way| async move {
        let (deadline, has_run) = (Instant::now() + ms(20), Arc::new(AtomicBool::new(false)));
        let mut sleeps: FuturesUnordered<_> =
            (0..1_000).map(|_| way.sleep_until(deadline)).collect();
        sleeps.next().await;
        let neighbour = Arc::clone(&has_run);
        tokio::spawn(async move { neighbour.store(true, SeqCst) });
        sleeps.count().await;
        assert!(has_run.load(SeqCst));
    });
}

/// The budget never comes back there, so tokio's own sleep would hang.
#[test]
fn another_executor_on_a_worker_without_budget_does_not_hang() {
    on_runtimes(OUR_WAYS, WORKERS, |way, runtime| {
        runtime.block_on(async {
            while has_budget_remaining() {
                consume_budget().await;
            }
            futures_executor::block_on(way.sleep(ms(1)));
            assert!(!futures_executor::block_on(way.timeout(ms(1), way.sleep(HOUR))));
        });
    });
}

/// The runtime gets its thread back only between two chunks, and each is longer than it seems here
/// on a slow machine. So no machine needs more of them.
#[test]
fn a_timeout_around_chunks_of_work_ends_after_as_few_as_tokios() {
    in_a_task(EVERY_WAY, &[1], |way| async move {
        for (limit, most_chunks) in [(10, 3), (4, 2)] {
            let mut chunks = 0;
            let work = async {
                loop {
                    thread::sleep(ms(7));
                    chunks += 1;
                    tokio::task::yield_now().await;
                }
            };
            assert!(!way.timeout(ms(limit), work).await);
            assert!(chunks <= most_chunks, "{chunks} chunks for {limit} ms");
        }
    });
}
