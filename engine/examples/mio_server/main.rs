//! A reliable echo over UDP on one thread, with an idle timer and a retransmit timer for each peer.
//!
//! ```sh
//! cargo run --example mio_server -- 127.0.0.1:7000
//! nc -u 127.0.0.1 7000
//! ```
//!
//! Type `hello`. The server answers `1 hello`, again and again at growing intervals, until you type
//! `ack 1`. It says `bye` to a peer that has been silent for too long.

mod alarm;
mod connections;
mod server;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result};
use clap::Parser;
use connections::Timeouts;
use server::Server;
use std::net::SocketAddr;
use std::time::Duration;

/// Echoes each datagram until it is acknowledged.
#[derive(Parser)]
struct Arguments {
    /// Where to listen.
    #[arg(default_value = "127.0.0.1:7000")]
    address: SocketAddr,
    /// How long a peer may be silent, such as 30s.
    #[arg(long, default_value = "30s", value_parser = timeout)]
    idle: Duration,
    /// The wait before the first retransmission, such as 1s or 250us. It doubles each time.
    #[arg(long, default_value = "1s", value_parser = timeout)]
    retransmit: Duration,
}

fn timeout(text: &str) -> Result<Duration> {
    let timeout = humantime::parse_duration(text)?;
    let is_sensible = !timeout.is_zero() && timeout <= Duration::from_secs(86_400);
    anyhow::ensure!(is_sensible, "it must be more than zero and at most a day");
    Ok(timeout)
}

fn main() -> Result<()> {
    let Arguments { address, idle, retransmit } = Arguments::parse();
    let mut server = Server::bind(address, Timeouts { idle, retransmit })
        .with_context(|| format!("cannot listen on {address}"))?;
    println!("listening on {}", server.address()?);
    loop {
        server.turn()?;
    }
}
