//! A reply that was ready before a deadline beats the timer.
//!
//! Each reply is sent before its timer is made, so it is in time however slow the machine is. No
//! thread of the runtime is free to notice it until the deadline has passed.

use crate::ms;
use crate::ways::*;
use futures_util::future::{BoxFuture, join_all};
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};
use tokio::net::UdpSocket;

const LIMIT: Duration = ms(5);
const STALL: Duration = ms(20);

type Race = fn(Way, Duration, BoxFuture<'static, ()>) -> BoxFuture<'static, bool>;
const RACES: [Race; 2] = [Way::timeout, Way::select];

/// Ready once the runtime has noticed a datagram that has already arrived.
fn reply() -> BoxFuture<'static, ()> {
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.send_to(b"reply", socket.local_addr().unwrap()).unwrap();
    socket.peek(&mut [0; 8]).unwrap();
    socket.set_nonblocking(true).unwrap();
    let socket = UdpSocket::from_std(socket).unwrap();
    Box::pin(async move { socket.readable().await.unwrap() })
}

/// Polls `future` once more, frees the other workers, and polls it again only when it is woken.
async fn end_the_stall<F: Future + Unpin>(blockade: Blockade, mut future: F) -> F::Output {
    let mut blockade = Some(blockade);
    let poll = |context: &mut std::task::Context<'_>| {
        let poll = std::pin::Pin::new(&mut future).poll(context);
        blockade = None;
        poll
    };
    std::future::poll_fn(poll).await
}

#[test]
fn after_a_stall() {
    in_a_task(EVERY_WAY, ANY_THREADS, |way| async move {
        for race in RACES {
            let blockade = Blockade::of_the_others();
            let mut race = race(way, LIMIT, reply());
            assert!(poll_once(&mut race).await.is_pending());
            thread::sleep(STALL);
            assert!(end_the_stall(blockade, race).await);
        }
    });
}

/// The runtime's timer may become due before the sockets of the later ones are ready.
#[test]
fn after_a_stall_with_many_deadlines() {
    in_a_task(EVERY_WAY, ANY_THREADS, |way| async move {
        for race in RACES {
            let (blockade, mut races) = (Blockade::of_the_others(), Vec::new());
            for _ in 0..10 {
                let mut race = race(way, LIMIT, reply());
                assert!(poll_once(&mut race).await.is_pending());
                races.push(race);
                thread::sleep(LIMIT / 2);
            }
            thread::sleep(STALL);
            let tasks = races.into_iter().map(tokio::spawn);
            assert!(end_the_stall(blockade, join_all(tasks)).await.into_iter().all(Result::unwrap));
        }
    });
}

/// As a Raft follower's loop does, if its own work stalls it.
#[test]
fn for_a_timer_that_is_due_at_its_first_poll() {
    in_a_task(EVERY_WAY, ANY_THREADS, |way| async move {
        for race in RACES {
            let blockade = Blockade::of_the_others();
            let race = race(way, LIMIT, reply());
            thread::sleep(STALL);
            assert!(end_the_stall(blockade, race).await);
        }
    });
}

#[test]
fn in_main_while_the_workers_are_stalled() {
    on_runtimes(EVERY_WAY, WORKERS, |way, runtime| {
        for race in RACES {
            runtime.block_on(async {
                let blockade = Blockade::of(runtime.metrics().num_workers());
                let race = race(way, LIMIT, reply());
                thread::spawn(move || (thread::sleep(STALL), drop(blockade)));
                assert!(race.await);
            });
        }
    });
}

/// The runtime polls for I/O only after dozens of tasks, which take longer than the limit.
#[test]
fn on_a_busy_runtime_and_in_a_task_that_is_woken_all_the_time() {
    let restless = |work| {
        std::future::poll_fn(move |context| {
            thread::sleep(work);
            context.waker().wake_by_ref();
            Poll::<()>::Pending
        })
    };
    in_a_task(EVERY_WAY, &[1], move |way| async move {
        tokio::spawn(restless(Duration::from_micros(300)));
        for race in RACES {
            assert!(race(way, LIMIT, reply()).await);
            tokio::select! {
                has_won = race(way, LIMIT, reply()) => assert!(has_won),
                () = restless(Duration::ZERO) => {}
            }
        }
    });
}

#[test]
fn a_sleep_that_is_made_anew_in_each_round_still_beats_a_busy_branch() {
    in_a_task(OUR_WAYS, ANY_THREADS, |way| async move {
        let deadline = Instant::now() + LIMIT;
        loop {
            tokio::select! {
                biased;
                () = way.sleep_until(deadline) => return assert!(Instant::now() >= deadline),
                () = tokio::task::coop::consume_budget() => {}
            }
        }
    });
}
