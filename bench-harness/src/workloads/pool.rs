//! What a pool of threads does to its own tasks and to the rest of its process.

use super::churn::cancel_all;
use super::window::Delays;
use super::{histogram, micros_at};
use crate::contenders::Pool;
use crate::measure::{Stopwatch, compute, rest, sleep_until, threads};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

/// Submits `count` computations at once, while an echo server on a default tokio runtime is asked
/// every 2 ms. Returns the p99 of its answers in milliseconds, the most threads that the process
/// had, and the seconds until the last computation ended.
///
/// An answer is timed from when its request should have been sent, so a stall counts for every
/// request that it holds up.
pub fn beside_server(pool: &impl Pool, count: usize, work: Duration) -> [f64; 3] {
    const GAP: Duration = Duration::from_millis(2);
    let server = Runtime::new().expect("start tokio");
    let mut client = connect_to_echo(&server).expect("a connection on loopback");
    let ((done, ends), start) = (mpsc::channel(), Instant::now());
    for done in vec![done; count] {
        pool.submit(move || {
            compute(work);
            done.send(start.elapsed()).expect("awaited");
        });
    }
    let (mut latency, mut most_threads, mut ended) = (histogram(), 0, Vec::new());
    for due in (1..).map(|number| start + GAP * number) {
        sleep_until(due);
        client.write_all(&[1]).and_then(|()| client.read_exact(&mut [0])).expect("an echo");
        latency.saturating_record(due.elapsed().as_nanos() as u64);
        most_threads = most_threads.max(threads());
        ended.extend(ends.try_iter());
        let last = ended.iter().max().copied().unwrap_or_default();
        if ended.len() == count && due >= start + last {
            return [micros_at(&latency, 99.0) / 1e3, most_threads as f64, last.as_secs_f64()];
        }
    }
    unreachable!("the requests never run out")
}

/// The seconds until `count` computations have ended that were submitted at once.
pub fn batch(pool: &impl Pool, count: usize, work: Duration) -> f64 {
    let ((done, ends), start) = (mpsc::channel(), Instant::now());
    for done in vec![done; count] {
        pool.submit(move || {
            compute(work);
            done.send(start.elapsed()).expect("awaited");
        });
    }
    let ends: Vec<_> = ends.iter().collect();
    assert_eq!(ends.len(), count, "a task was lost");
    ends.into_iter().max().unwrap_or_default().as_secs_f64()
}

fn connect_to_echo(server: &Runtime) -> io::Result<TcpStream> {
    let listener = server.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
    let client = TcpStream::connect(listener.local_addr()?)?;
    let (mut stream, _) = server.block_on(listener.accept())?;
    client.set_nodelay(true)?;
    stream.set_nodelay(true)?;
    server.spawn(async move {
        let (mut requests, mut answers) = stream.split();
        tokio::io::copy(&mut requests, &mut answers).await
    });
    Ok(client)
}

/// Wall and CPU nanoseconds for each of `hops` tasks, of which each submits the next.
pub fn chain<P: Pool>(pool: &'static P, hops: usize) -> [f64; 2] {
    fn hop<P: Pool>(pool: &'static P, left: usize, done: Sender<()>) {
        match left {
            0 => done.send(()).expect("awaited"),
            _ => pool.submit(move || hop(pool, left - 1, done)),
        }
    }
    let ((done, finished), stopwatch) = (mpsc::channel(), Stopwatch::start());
    hop(pool, hops, done);
    finished.recv().expect("a task was lost");
    stopwatch.read().per(hops)
}

/// Resets `count` timers of 20 to 60 s, which have waited for `age`, to 10 to 15 s. Returns by how
/// many milliseconds the longest gap of a task that repeats every 2 ms overran meanwhile.
pub fn heartbeat<P: Pool>(pool: &'static P, count: usize, age: Duration) -> f64 {
    const PERIOD: Duration = Duration::from_millis(2);
    let (first, earlier) = (Delays::millis(20_000, 60_000), Delays::millis(10_000, 15_000));
    let mut random = fastrand::Rng::with_seed(1);
    let mut timers: Vec<_> = (0..count).map(|_| pool.schedule(first.draw(&mut random))).collect();
    thread::sleep(age);

    let (beat, beats) = mpsc::channel();
    let repeating = pool.repeat(PERIOD, move || _ = beat.send(Instant::now()));
    let mut last = beats.recv().expect("the first beat");
    for timer in &mut timers {
        assert!(pool.reset(timer, earlier.draw(&mut random)), "a timeout fired");
    }
    // Until the work that was put off is done, and a beat has followed it.
    rest();
    let (end, mut longest) = (Instant::now(), Duration::ZERO);
    while last < end {
        let next = beats.recv().expect("a beat");
        longest = longest.max(next - std::mem::replace(&mut last, next));
    }
    drop(repeating);
    // The channel closes once the pool has let go of the task.
    beats.iter().for_each(drop);
    cancel_all(pool, timers);
    longest.saturating_sub(PERIOD).as_secs_f64() * 1e3
}
