//! `shardwheel::time` on monoio, through a `Driver`'s descriptor.
//!
//! ```sh
//! cargo run --release --example on_monoio
//! ```
//!
//! monoio's wakers must be called on their own thread, so the default thread for futures will not do.
//! With a driver, the runtime's thread fires its timers itself. Any runtime that can wait for a
//! descriptor can do the same.

#[cfg(target_os = "linux")]
fn main() -> anyhow::Result<()> {
    use shardwheel::time::{self, Duration, Instant};

    runtime::block_on(async {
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
    use futures_util::future::{Either, select};
    use monoio::net::UnixStream;
    use monoio::{FusionDriver, RuntimeBuilder};
    use shardwheel::Engine;
    use std::os::fd::AsFd;
    use std::pin::pin;

    /// Runs `future` on monoio, with a driver as the thread's current scheduler.
    pub fn block_on<T>(future: impl Future<Output = T>) -> anyhow::Result<T> {
        let driver = Engine::builder().build_driver()?;
        let _entered = driver.enter();
        RuntimeBuilder::<FusionDriver>::new().build()?.block_on(async {
            // monoio waits only for its own types. This one will do, as long as nothing is read.
            let descriptor = UnixStream::from_std(driver.as_fd().try_clone_to_owned()?.into())?;
            let mut future = pin!(future);
            loop {
                let readable = pin!(descriptor.readable(false));
                match select(&mut future, readable).await {
                    Either::Left((output, _)) => return Ok(output),
                    Either::Right((readable, _)) => readable?,
                }
                driver.turn();
            }
        })
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::runtime::block_on;
    use monoio::net::udp::UdpSocket;
    use shardwheel::time::{self, Duration, Instant};

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn spawned_tasks_sleep_and_are_never_early() {
        let sleeper = |number: u32| async move {
            let deadline = Instant::now() + number % 10 * MS;
            time::sleep_until(deadline).await;
            Instant::now() >= deadline
        };
        let all = async {
            futures_util::future::join_all((0..500).map(|number| monoio::spawn(sleeper(number))))
                .await
        };
        assert_eq!(block_on(all).unwrap(), [true; 500]);
    }

    #[test]
    fn a_reply_beats_its_timeout_after_a_stall() {
        let race = || async {
            let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
            let (address, deadline) = (socket.local_addr().unwrap(), Instant::now() + 10 * MS);
            let neighbour = monoio::spawn(async move {
                std::net::UdpSocket::bind("127.0.0.1:0")
                    .unwrap()
                    .send_to(b"reply", address)
                    .unwrap();
                let is_in_time = Instant::now() < deadline;
                std::thread::sleep(25 * MS);
                is_in_time
            });
            let has_won = time::timeout_at(deadline, socket.recv(vec![0; 8])).await.is_ok();
            neighbour.await.then_some(has_won)
        };
        let in_time = (0..1_000).filter_map(|_| block_on(race()).unwrap()).take(10);
        assert_eq!(in_time.collect::<Vec<_>>(), [true; 10]);
    }
}
