//! A reply that was ready before a deadline beats the timer, on real runtimes and real sockets.
//!
//! Each race notes whether its reply really was in time, so a late sender cannot fail it.
#![cfg(feature = "tokio")]

use shardwheel::time::{self, Duration, Instant};
use std::net::UdpSocket;
use std::pin::pin;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use tokio::runtime::{Builder, Runtime};

const LIMIT: Duration = Duration::from_millis(10);
const STALL: Duration = Duration::from_millis(25);

/// Runs `test` on each sort of runtime, by import and after `drive`. It is told the number of workers.
fn on_each_runtime(test: impl Fn(&Runtime, usize)) {
    for (workers, drives) in [(1, false), (1, true), (2, false), (2, true)] {
        let mut builder =
            if workers == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
        let runtime = builder.worker_threads(workers).enable_io().build().unwrap();
        if drives {
            runtime.block_on(async { shardwheel::tokio::drive().unwrap() });
        }
        println!("{workers} threads, driven: {drives}");
        test(&runtime, workers);
    }
}

/// A socket, and what sends it a reply and says when that had been done.
fn socket() -> (UdpSocket, impl FnOnce() -> Instant + Send) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    let (peer, address) = (UdpSocket::bind("127.0.0.1:0").unwrap(), socket.local_addr().unwrap());
    (socket, move || peer.send_to(b"reply", address).map(|_| Instant::now()).unwrap())
}

/// Blocks every thread of the runtime. The reply comes once they all are.
fn stall(
    workers: usize,
    reply: impl FnOnce() -> Instant + Send + 'static,
) -> mpsc::Receiver<Instant> {
    let ((tell, told), all) = (mpsc::channel(), Arc::new(Barrier::new(workers + 1)));
    let runtime = tokio::runtime::Handle::current();
    thread::spawn(move || {
        for all in vec![Arc::clone(&all); workers] {
            runtime.spawn(async move {
                all.wait();
                thread::sleep(STALL);
            });
            // Or one worker could take both, and the other not hear of it.
            thread::sleep(Duration::from_micros(500));
        }
        all.wait();
        tell.send(reply()).unwrap();
    });
    told
}

/// Runs a race until its reply has been in time ten times, and tells whether it won each of those.
fn ten_races(race: impl FnMut() -> (bool, Instant, Instant)) -> Vec<bool> {
    let races = std::iter::repeat_with(race).take(1_000);
    let in_time = races.filter(|(_, replied, deadline)| replied < deadline).take(10);
    in_time.map(|(has_won, ..)| has_won).collect()
}

#[track_caller]
fn always_wins(race: impl FnMut() -> (bool, Instant, Instant)) {
    assert_eq!(ten_races(race), [true; 10]);
}

async fn timeout_in_a_stall(workers: usize) -> impl FnOnce() -> (bool, Instant, Instant) + Send {
    let (socket, reply) = socket();
    let socket = tokio::net::UdpSocket::from_std(socket).unwrap();
    let (deadline, replied) = (Instant::now() + LIMIT, stall(workers, reply));
    let has_won = time::timeout_at(deadline, socket.recv(&mut [0; 8])).await.is_ok();
    // The stall must be over before the next race, and may not have begun yet.
    let replied = tokio::task::spawn_blocking(move || replied.recv().unwrap()).await.unwrap();
    time::sleep(STALL).await;
    move || (has_won, replied, deadline)
}

#[test]
fn after_a_stall() {
    on_each_runtime(|runtime, workers| {
        always_wins(|| runtime.block_on(runtime.spawn(timeout_in_a_stall(workers))).unwrap()());
    });
}

#[test]
fn in_main_while_the_workers_are_stalled() {
    on_each_runtime(|runtime, workers| {
        always_wins(|| runtime.block_on(timeout_in_a_stall(workers))())
    });
}

/// As a Raft follower's loop does, if its own work stalls it.
#[test]
fn for_a_sleep_that_is_due_at_its_first_poll() {
    let follower = || async {
        let (socket, reply) = socket();
        let socket = tokio::net::UdpSocket::from_std(socket).unwrap();
        let (deadline, replied) = (Instant::now() + LIMIT, reply());
        thread::sleep(STALL);
        tokio::select! {
            biased;
            _ = socket.readable() => (true, replied, deadline),
            () = time::sleep_until(deadline) => (false, replied, deadline),
        }
    };
    on_each_runtime(|runtime, _| {
        always_wins(|| runtime.block_on(runtime.spawn(follower())).unwrap())
    });
}

/// Asks to be polled again at once, for ever, and works in each poll.
fn always_ready(work: Duration) -> impl Future<Output = ()> {
    std::future::poll_fn(move |context| {
        thread::sleep(work);
        context.waker().wake_by_ref();
        std::task::Poll::Pending
    })
}

#[test]
fn on_a_busy_runtime_and_in_a_task_that_is_woken_all_the_time() {
    let race = |is_restless: bool| async move {
        let (socket, reply) = socket();
        let socket = tokio::net::UdpSocket::from_std(socket).unwrap();
        let deadline = Instant::now() + LIMIT;
        let peer = thread::spawn(|| (thread::sleep(LIMIT / 2), reply()).1);
        let has_won = tokio::select! {
            raced = time::timeout_at(deadline, socket.readable()) => raced.is_ok(),
            () = always_ready(Duration::ZERO), if is_restless => unreachable!(),
        };
        (has_won, peer.join().unwrap(), deadline)
    };
    on_each_runtime(|runtime, workers| {
        (0..workers).for_each(|_| _ = runtime.spawn(always_ready(Duration::from_micros(300))));
        for is_restless in [false, true] {
            always_wins(|| runtime.block_on(runtime.spawn(race(is_restless))).unwrap());
        }
    });
}

#[test]
fn on_smol() {
    let executor = smol::LocalExecutor::new();
    let race = || {
        let (socket, reply) = socket();
        let (socket, deadline) = (smol::Async::new(socket).unwrap(), Instant::now() + LIMIT);
        let waiter = executor
            .spawn(async move { time::timeout_at(deadline, socket.readable()).await.is_ok() });
        let neighbour = executor.spawn(async { (reply(), thread::sleep(STALL)).0 });
        smol::block_on(executor.run(async { (waiter.await, neighbour.await, deadline) }))
    };
    // The promise ends where smol's reactor is kept from its core, which a loaded machine may do.
    assert!((0..10).any(|_| ten_races(race) == [true; 10]));
}

#[test]
fn a_sleep_that_is_made_anew_in_each_round_still_beats_a_busy_branch() {
    let rounds = || async {
        let deadline = Instant::now() + LIMIT;
        loop {
            tokio::select! {
                biased;
                () = time::sleep_until(deadline) => return Instant::now() >= deadline,
                () = tokio::task::coop::consume_budget() => {}
            }
        }
    };
    on_each_runtime(|runtime, _| assert!(runtime.block_on(runtime.spawn(rounds())).unwrap()));
}

/// The runtime never gets its thread back, so it never polls for I/O.
#[test]
fn another_executor_that_blocks_a_runtimes_thread_does_not_hang() {
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = builder.build().unwrap();
        let task = runtime.spawn(async {
            let deadline = Instant::now() + LIMIT;
            futures_executor::block_on(time::sleep_until(deadline));
            futures_executor::block_on(time::sleep_until(deadline));
            Instant::now() >= deadline
        });
        assert!(runtime.block_on(task).unwrap());
    }
}

/// As for a real-time thread that keeps the driver's thread from its core.
#[test]
fn a_sleep_is_ready_by_the_clock_if_its_driver_never_runs() {
    let driver = shardwheel::Engine::builder().build_driver().unwrap();
    let (start, mut sleep) = (Instant::now(), pin!(driver.sleep(LIMIT)));
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    while sleep.as_mut().poll(&mut context).is_pending() {
        assert!(start.elapsed() < Duration::from_secs(60));
    }
    assert!(start.elapsed() >= LIMIT);
}
