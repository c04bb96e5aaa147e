//! QUIC between two quinn endpoints on loopback, on a multi-thread tokio runtime. Only the timer
//! differs between contenders.

mod link;
mod lossy;

use super::histogram;
use crate::contenders::tuned_runtime;
use crate::measure::{Cost, Stopwatch};
use anyhow::{Result, ensure};
use hdrhistogram::Histogram;
use link::{ACK_DELAY, Link};
use lossy::{Loss, LossySocket};
use quinn::{Connection, Runtime, TokioRuntime};
use shardwheel::Scheduler;
use std::sync::Arc;
use std::time::{Duration, Instant};

const MESSAGE: [u8; 64] = [7; 64];
/// Requests without loss, in which the round-trip estimate forgets the handshake.
const WARM_UP: usize = 200;

/// Whose timers quinn uses.
#[derive(Clone, Copy, Debug)]
pub enum Timers {
    /// tokio's.
    Tokio,
    /// The engine's, through its adapter.
    Imported,
    /// The same after `shardwheel::tokio::drive()`.
    Driven,
}

impl Timers {
    /// Must be called in the tokio runtime.
    fn runtime(self) -> Result<Arc<dyn Runtime>> {
        let tokio = Arc::new(TokioRuntime);
        match self {
            Self::Tokio => return Ok(tokio),
            Self::Imported => {}
            Self::Driven => shardwheel::tokio::drive()?,
        }
        Ok(Arc::new(shardwheel::quinn::Runtime::new(Scheduler::current(), tokio)))
    }
}

/// How long requests took, in nanoseconds.
#[derive(Debug)]
pub struct Latencies {
    /// Every request.
    pub all: Histogram<u64>,
    /// Those that had to wait for a loss to be repaired: a packet was lost during them, and they
    /// took longer than the ack delay. The loss of a bare acknowledgement holds up nothing.
    pub recovered: Histogram<u64>,
}

/// Sends `requests` small requests, one after another, while `share` of all packets are lost.
pub fn lossy_requests(timers: Timers, requests: usize, share: f64) -> Latencies {
    in_task(async move {
        let loss = Arc::new(Loss::new());
        let lossy = |socket| Arc::new(LossySocket { socket, loss: Arc::clone(&loss) }) as _;
        let Link { client, server } = Link::open(timers.runtime()?, lossy).await?;
        tokio::spawn(echo(server));
        for _ in 0..WARM_UP {
            request(&client).await?;
        }
        loss.set_share(share);

        let mut latencies = Latencies { all: histogram(), recovered: histogram() };
        for _ in 0..requests {
            let lost_before = loss.lost();
            let took = request(&client).await?;
            latencies.all.saturating_record(took.as_nanos() as u64);
            if loss.lost() > lost_before && took > ACK_DELAY {
                latencies.recovered.saturating_record(took.as_nanos() as u64);
            }
        }
        Ok(latencies)
    })
}

/// Sends `mebibytes` down one stream, with no loss added.
pub fn bulk(timers: Timers, mebibytes: usize) -> Cost {
    in_task(async move {
        let Link { client, server } = Link::open(timers.runtime()?, |socket| socket).await?;
        let (mut stream, block) = (client.open_uni().await?, vec![7; 1 << 20]);
        let (receiver, stopwatch) = (tokio::spawn(count_bytes(server)), Stopwatch::start());
        for _ in 0..mebibytes {
            stream.write_all(&block).await?;
        }
        stream.finish()?;
        ensure!(receiver.await?? == mebibytes << 20, "bytes are missing");
        Ok(stopwatch.read())
    })
}

fn in_task<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> T {
    let tokio = tuned_runtime().build().expect("start tokio");
    tokio.block_on(tokio.spawn(work)).expect("no panic").expect("a working connection")
}

async fn request(client: &Connection) -> Result<Duration> {
    let start = Instant::now();
    let (mut request, mut reply) = client.open_bi().await?;
    request.write_all(&MESSAGE).await?;
    request.finish()?;
    ensure!(reply.read_to_end(MESSAGE.len()).await? == MESSAGE, "a wrong reply");
    Ok(start.elapsed())
}

async fn echo(server: Connection) -> Result<()> {
    loop {
        let (mut reply, mut request) = server.accept_bi().await?;
        reply.write_all(&request.read_to_end(MESSAGE.len()).await?).await?;
        reply.finish()?;
    }
}

async fn count_bytes(server: Connection) -> Result<usize> {
    let (mut stream, mut bytes) = (server.accept_uni().await?, 0);
    while let Some(chunk) = stream.read_chunk(usize::MAX, true).await? {
        bytes += chunk.bytes.len();
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_timers_recover_from_loss_and_deliver_everything() {
        for timers in [Timers::Tokio, Timers::Imported, Timers::Driven] {
            let latencies = lossy_requests(timers, 200, 0.05);
            assert!(latencies.all.len() == 200 && !latencies.recovered.is_empty());
            assert!(lossy_requests(timers, 20, 0.0).recovered.is_empty());
            bulk(timers, 2);
        }
    }
}
