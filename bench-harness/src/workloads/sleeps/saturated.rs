//! Timeouts that expire while a server has more requests than it can serve.

use super::Host;
use crate::contenders::Sleeper;
use crate::measure::{compute, sleep_until};
use crate::workloads::histogram;
use hdrhistogram::Histogram;
use std::future::pending;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinSet;

/// Their sockets stay under the usual limit of 1,024 descriptors.
const CLIENTS: usize = 480;
/// The CPU time of one request.
const WORK: Duration = Duration::from_micros(30);
/// For the timeouts to be set, and then again for the queues to fill.
const WARM_UP: Duration = Duration::from_millis(200);

/// What [`saturated`] has seen.
#[derive(Debug)]
pub struct Saturation {
    /// Of the timeouts, in nanoseconds.
    pub lateness: Histogram<u64>,
    /// How many requests were served while they expired.
    pub requests: usize,
}

/// For `duration`, `rate` timeouts expire in a second. Meanwhile each client sends its next request
/// as soon as it has a reply, and each request has a timeout that does not expire.
pub fn saturated<S: Sleeper>(host: &Host<S>, rate: usize, duration: Duration) -> Saturation {
    let (start, count) = (Instant::now() + 2 * WARM_UP, rate as f64 * duration.as_secs_f64());
    let expire = |number| {
        let deadline = start + duration.mul_f64(number as f64 / count);
        host.spawn(|timer| async move {
            timer.in_time(deadline.saturating_duration_since(Instant::now()), pending()).await;
            Instant::now().checked_duration_since(deadline).expect("not early")
        })
    };
    let timeouts: Vec<_> = (0..count as usize).map(expire).collect();
    sleep_until(start - WARM_UP);

    let served = Arc::new(AtomicUsize::new(0));
    let connect = |_| {
        let (server, client) = UnixStream::pair().expect("a pair of sockets");
        host.spawn(|timer| serve(timer, server, Arc::clone(&served)));
        client
    };
    let sockets: Vec<_> = (0..CLIENTS).map(connect).collect();
    // The load outlasts the timeouts, so that those which are behind do not get a quiet runtime.
    let clients = thread::spawn(move || request_until(sockets, start + 2 * duration));
    sleep_until(start);
    let before = served.load(Relaxed);
    sleep_until(start + duration);
    let requests = served.load(Relaxed) - before;
    clients.join().expect("the clients");

    let mut lateness = histogram();
    for timeout in timeouts {
        lateness.saturating_record(host.join(timeout).as_nanos() as u64);
    }
    Saturation { lateness, requests }
}

fn in_runtime(socket: UnixStream) -> tokio::net::UnixStream {
    socket.set_nonblocking(true).expect("a socket that does not block");
    tokio::net::UnixStream::from_std(socket).expect("a socket in the runtime")
}

async fn serve<S: Sleeper>(timer: S, socket: UnixStream, served: Arc<AtomicUsize>) {
    let (mut socket, mut is_open) = (in_runtime(socket), true);
    while is_open {
        let request = async { is_open = socket.read_u8().await.is_ok() };
        assert!(timer.in_time(Duration::from_secs(30), request).await, "a client fell silent");
        compute(WORK);
        is_open &= socket.write_u8(1).await.is_ok();
        served.fetch_add(1, Relaxed);
    }
}

fn request_until(sockets: Vec<UnixStream>, end: Instant) {
    let client = |socket| async move {
        let mut socket = in_runtime(socket);
        while Instant::now() < end {
            socket.write_u8(1).await.expect("send a request");
            socket.read_u8().await.expect("a reply");
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
    runtime.expect("start tokio").block_on(async {
        sockets.into_iter().map(client).collect::<JoinSet<_>>().join_all().await;
    });
}
