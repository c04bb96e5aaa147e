//! A hyper server whose timers are all shardwheel's.
//!
//! ```sh
//! cargo run --release --example http_server --features hyper
//! curl localhost:8080/            # hello
//! curl localhost:8080/slow/5000   # 504 after 2 s
//! ```
//!
//! SIGTERM or Ctrl-C stops it: requests in progress get a budget to finish in.

mod idle;
mod server;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result};
use clap::Parser;
use server::Limits;
use shardwheel::Scheduler;
use std::net::Ipv4Addr;
use std::time::Duration;
use tokio::net::TcpListener;

const LIMITS: Limits = Limits {
    headers: Duration::from_secs(30),
    idle: Duration::from_secs(10),
    request: Duration::from_secs(2),
    stop: Duration::from_secs(5),
};

/// Serves HTTP on loopback.
#[derive(Parser)]
struct Arguments {
    /// 0 picks a free one.
    #[arg(default_value_t = 8080)]
    port: u16,
}

fn main() -> Result<()> {
    let Arguments { port } = Arguments::parse();
    tokio::runtime::Runtime::new()?.block_on(async {
        shardwheel::tokio::drive()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        let stop = stop_signal()?;
        println!("listening on http://{}", listener.local_addr()?);
        match server::serve(listener, Scheduler::current(), LIMITS, stop).await? {
            Ok(()) => println!("stopped"),
            Err(_) => println!("stopped, and cut off the requests that outlasted the budget"),
        }
        Ok(())
    })
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}
