//! A session store over HTTP. A session expires when nobody has read or written it for a while.
//!
//! ```sh
//! cargo run --example session_store -- 127.0.0.1:7001 10s
//! curl -X PUT -d 'basket=3' 127.0.0.1:7001/sessions/abc
//! curl 127.0.0.1:7001/sessions/abc
//! curl -X DELETE 127.0.0.1:7001/sessions/abc
//! ```

mod store;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use clap::Parser;
use std::net::SocketAddr;
use std::time::Duration;
use store::Store;
use tokio::net::TcpListener;

/// Keeps sessions under /sessions/ID. Use PUT, GET and DELETE.
#[derive(Parser)]
struct Arguments {
    /// Where to listen.
    #[arg(default_value = "127.0.0.1:7001")]
    address: SocketAddr,
    /// How long an unused session stays, such as 10s or 30m.
    #[arg(default_value = "30m", value_parser = humantime::parse_duration)]
    lifetime: Duration,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments { address, lifetime } = Arguments::parse();
    anyhow::ensure!(lifetime.as_secs() <= 366 * 86_400, "the lifetime must be at most a year");
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    println!("listening on {}", listener.local_addr()?);
    let (store, keeper) = Store::new(lifetime, |id, _| println!("{id:?} has expired"));
    tokio::spawn(keeper);
    Ok(axum::serve(listener, routes(store)).await?)
}

fn routes(store: Store) -> Router {
    let methods = axum::routing::get(get).put(put).delete(delete);
    Router::new().route("/sessions/{id}", methods).with_state(store)
}

async fn get(State(store): State<Store>, Path(id): Path<String>) -> Result<String, StatusCode> {
    store.get(id).await.ok_or(StatusCode::NOT_FOUND)
}

async fn put(State(store): State<Store>, Path(id): Path<String>, data: String) -> StatusCode {
    store.put(id, data).await.map_or(StatusCode::CREATED, |_| StatusCode::NO_CONTENT)
}

async fn delete(State(store): State<Store>, Path(id): Path<String>) -> StatusCode {
    store.remove(id).await.map_or(StatusCode::NOT_FOUND, |_| StatusCode::NO_CONTENT)
}
