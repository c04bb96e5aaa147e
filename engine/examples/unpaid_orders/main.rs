//! Cancels orders that stay unpaid, and survives a restart.
//!
//! ```sh
//! cargo run --example unpaid_orders -- orders.db 10s
//! ```
//!
//! Type `order 1`, `pay 1` or `show 1`. Timers die with the process, so the table is the truth.
//! Each process reads it at its start and every few seconds, and sets timers for the orders that are
//! due soon. Try `kill -9`, also with a second process on the same file.

mod shop;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail};
use clap::Parser;
use shardwheel::Engine;
use shop::{OrderId, Shop};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

/// Cancels orders that stay unpaid. Reads `order ID`, `pay ID` and `show ID` from the input.
#[derive(Parser)]
struct Arguments {
    /// The SQLite file. It is created if need be.
    database: PathBuf,
    /// How long an order may stay unpaid, such as 10s or 48h.
    #[arg(default_value = "48h", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

fn main() -> Result<()> {
    run(Arguments::parse())
}

fn run(Arguments { database, timeout }: Arguments) -> Result<()> {
    let engine = Engine::new()?;
    let shop = Shop::open(&database, engine.scheduler(), timeout)
        .with_context(|| format!("cannot open {}", database.display()))?;
    for line in io::stdin().lines() {
        obey(&shop, &line?).unwrap_or_else(|error| println!("error: {error:#}"));
    }
    Ok(())
}

fn obey(shop: &Shop, line: &str) -> Result<()> {
    let line = line.to_lowercase();
    let (command, id) = match *line.split_whitespace().collect::<Vec<_>>() {
        [] => return Ok(()),
        [command @ ("order" | "pay" | "show"), id] => (command, id),
        _ => bail!("type `order ID`, `pay ID` or `show ID`"),
    };
    let id = OrderId(id.parse().with_context(|| format!("{id:?} is not an order number"))?);
    match command {
        "order" => shop.order(id)?,
        "pay" => shop.pay(id)?,
        _ => {}
    }
    println!("{id} is {}", shop.state(id)?);
    Ok(())
}
