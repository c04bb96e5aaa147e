//! `shardwheel::time` on smol, through a `Driver`'s descriptor.
//!
//! ```sh
//! cargo run --release --example on_smol
//! ```
//!
//! smol's reactor then fires the timers, and needs no thread of ours. A timer fires only after a poll
//! for I/O that began after its deadline, so a reply that came in time beats it at any load.

#[cfg(target_os = "linux")]
fn main() -> anyhow::Result<()> {
    use shardwheel::time::{self, Duration, Instant};

    runtime::block_on(&smol::LocalExecutor::new(), async {
        for delay in [250, 1_000, 20_000].map(Duration::from_micros) {
            let start = Instant::now();
            time::sleep(delay).await;
            println!("a sleep of {delay:?} took {:?}", start.elapsed());
        }
    })
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("A driver has a descriptor only on Linux.");
}

#[cfg(target_os = "linux")]
mod runtime {
    use shardwheel::{Driver, Engine};
    use smol::future::or;
    use smol::{Async, LocalExecutor};
    use std::time::Instant;

    /// Runs `future` and the tasks of `executor`, with a driver as the thread's current scheduler.
    pub fn block_on<T: 'static>(
        executor: &LocalExecutor<'_>,
        future: impl Future<Output = T>,
    ) -> anyhow::Result<T> {
        let driver = Async::new(Engine::builder().build_driver()?)?;
        let _entered = driver.get_ref().enter();
        let turns = executor.spawn(take_turns(driver));
        smol::block_on(executor.run(or(async { Ok(future.await) }, turns)))
    }

    async fn take_turns<T>(driver: Async<Driver>) -> anyhow::Result<T> {
        loop {
            driver.readable().await?;
            // The descriptor stays readable, so this only waits for a poll that begins after `now`.
            let now = Instant::now();
            driver.readable().await?;
            driver.get_ref().turn_until(now);
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::runtime::block_on;
    use shardwheel::time::{self, Duration};
    use smol::io::AsyncReadExt;
    use smol::{Async, LocalExecutor};
    use std::io::Write;
    use std::os::unix::net::UnixStream;
    use std::thread;

    const MS: Duration = Duration::from_millis(1);

    /// Another task reads each reply, as in a client with one connection for many requests. The reply
    /// is sent before its timeout is made, and a neighbour then keeps the thread.
    #[test]
    fn replies_beat_their_timeouts_on_a_busy_executor() {
        let executor = LocalExecutor::new();
        let race = || async {
            let (socket, mut peer) = UnixStream::pair().unwrap();
            let reader = executor.spawn(async { Async::new(socket)?.read(&mut [0; 8]).await });
            executor.spawn(async {}).await;
            peer.write_all(b"reply").unwrap();
            let race = executor.spawn(async { time::timeout(MS, reader).await.is_ok() });
            executor.spawn(async { thread::sleep(2 * MS) }).detach();
            race.await
        };
        let races = async {
            for _ in 0..20 {
                assert!(race().await);
                assert!(time::timeout(MS, std::future::pending::<()>()).await.is_err());
            }
        };
        block_on(&executor, races).unwrap();
    }
}
