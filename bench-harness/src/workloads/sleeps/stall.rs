//! Timeouts whose replies came in time, on a runtime that could not look.

use super::Host;
use crate::contenders::Sleeper;
use crate::measure::sleep_until;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::time::{Duration, Instant};

const REPLY: Duration = Duration::from_millis(2);
const LIMIT: Duration = Duration::from_millis(20);
const STALL: Duration = Duration::from_millis(40);

/// In how many of `tries` a timeout of 20 ms around a socket fails, when the reply comes after 2 ms
/// and every thread of the runtime is stuck for 40 ms.
pub fn false_timeouts<S: Sleeper>(host: &Host<S>, tries: usize) -> usize {
    let valid = std::iter::repeat_with(|| try_once(host)).flatten();
    valid.take(tries).filter(|in_time| !in_time).count()
}

/// Whether the task saw the reply. `None` if this thread was held up, so that the reply really was late.
fn try_once<S: Sleeper>(host: &Host<S>) -> Option<bool> {
    let (socket, mut remote) = UnixStream::pair().expect("a pair of sockets");
    socket.set_nonblocking(true).expect("a socket that does not block");
    let (begun, has_begun) = mpsc::channel();
    let (start, waiting) = (Instant::now(), begun.clone());
    let request = host.spawn(|timer| async move {
        let socket = tokio::net::UnixStream::from_std(socket).expect("a socket in the runtime");
        let reply = async {
            waiting.send(()).expect("awaited");
            socket.readable().await.expect("a reply");
        };
        // The socket stays open until the reply has been sent.
        (timer.in_time(LIMIT, reply).await, socket)
    });
    has_begun.recv().expect("the request");

    // One at a time, so that each takes a thread of its own.
    let block_a_thread = |_| {
        let begun = begun.clone();
        let blocker = host.spawn(|_| async move {
            begun.send(()).expect("awaited");
            sleep_until(start + STALL);
        });
        has_begun.recv().expect("the blocker");
        blocker
    };
    let blockers: Vec<_> = (0..host.threads.count()).map(block_a_thread).collect();
    sleep_until(start + REPLY);
    remote.write_all(b"!").expect("send the reply");
    let was_in_time = start.elapsed() < LIMIT;

    blockers.into_iter().for_each(|blocker| host.join(blocker));
    let (saw_reply, _socket) = host.join(request);
    was_in_time.then_some(saw_reply)
}
