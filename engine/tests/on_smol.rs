//! On smol, by import, no reply is lost that async-io's own timer keeps. That timer is the control.
#![cfg(all(unix, feature = "async-io"))]

use smol::future::{or, yield_now};
use smol::{Async, LocalExecutor, Timer};
use std::cell::Cell;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

const MS: Duration = Duration::from_millis(1);

/// Races a reply that has been sent against each timer, while a neighbour keeps the thread for
/// `slice` at a time. The reactor then rests for up to 10 ms between two polls.
fn reply_wins(slice: Duration) {
    for is_ours in [false, true] {
        let is_over = Cell::new(false);
        let executor = LocalExecutor::new();
        let race = async {
            let (socket, mut peer) = UnixStream::pair().unwrap();
            let socket = Async::new(socket).unwrap();
            peer.write_all(b"reply").unwrap();
            if is_ours {
                return shardwheel::time::timeout(2 * MS, socket.readable()).await.is_ok();
            }
            // Longer than ours, because any poll after its deadline ends it, with or without the reactor.
            let timer = async { (Timer::after(200 * MS).await, false).1 };
            or(async { (socket.readable().await, true).1 }, timer).await
        };
        let race = executor.spawn(async { (race.await, is_over.set(true)).0 });
        let _neighbour = executor.spawn(async {
            while !is_over.get() {
                thread::sleep(slice);
                yield_now().await;
            }
        });
        assert!(smol::block_on(executor.run(race)), "ours: {is_ours}, {slice:?}");
    }
}

#[test]
fn a_reply_that_only_the_reactor_can_tell_of_beats_its_timeout() {
    [MS / 4, MS, 10 * MS].repeat(5).into_iter().for_each(reply_wins);
}
