//! A QUIC echo server and its client on loopback, with quinn's timers on shardwheel.
//!
//! ```sh
//! cargo run --release --example quic_echo --features quinn -- hello world
//! ```

use anyhow::{Context, Result};
use clap::Parser;
use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::{
    AckFrequencyConfig, ClientConfig, Connection, Endpoint, EndpointConfig, Incoming, ServerConfig,
    TokioRuntime, TransportConfig,
};
use shardwheel::{Scheduler, time};
use std::net::{Ipv4Addr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

const HOST: &str = "localhost";
const MAX_MESSAGE: usize = 1 << 20;

/// Sends each message to an echo server in this process, and prints the reply.
#[derive(Parser)]
struct Arguments {
    #[arg(default_value = "hello")]
    messages: Vec<String>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments { messages } = Arguments::parse();
    let connection = connect().await?;
    for message in messages {
        let start = time::now();
        let reply = echo(&connection, &message).await?;
        println!("{reply} ({:?})", time::now() - start);
    }
    Ok(())
}

/// The one place that differs from a program on tokio's timer.
fn endpoint(server: Option<ServerConfig>) -> Result<Endpoint> {
    let runtime = shardwheel::quinn::Runtime::new(Scheduler::current(), Arc::new(TokioRuntime));
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    Ok(Endpoint::new(EndpointConfig::default(), server, socket, Arc::new(runtime))?)
}

/// A packet counts as lost only after the peer's ack delay, which is 25 ms unless we ask for less.
fn transport() -> Arc<TransportConfig> {
    let mut acks = AckFrequencyConfig::default();
    acks.max_ack_delay(Some(Duration::from_millis(1)));
    let mut transport = TransportConfig::default();
    transport.ack_frequency_config(Some(acks));
    Arc::new(transport)
}

/// Starts a server with a certificate of its own making, and connects to it.
async fn connect() -> Result<Connection> {
    let identity = rcgen::generate_simple_self_signed([HOST.to_owned()])?;
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let mut config = ServerConfig::with_single_cert(vec![identity.cert.der().clone()], key.into())?;
    config.transport_config(transport());
    let server = endpoint(Some(config))?;
    let address = server.local_addr()?;
    tokio::spawn(async move {
        while let Some(incoming) = server.accept().await {
            tokio::spawn(serve(incoming));
        }
    });

    let mut roots = RootCertStore::empty();
    roots.add(identity.cert.der().clone())?;
    let mut config = ClientConfig::with_root_certificates(Arc::new(roots))?;
    config.transport_config(transport());
    endpoint(None)?.connect_with(config, address, HOST)?.await.context("cannot connect")
}

async fn serve(incoming: Incoming) -> Result<()> {
    let connection = incoming.await?;
    loop {
        let (mut reply, mut request) = connection.accept_bi().await?;
        reply.write_all(&request.read_to_end(MAX_MESSAGE).await?).await?;
        reply.finish()?;
    }
}

async fn echo(connection: &Connection, message: &str) -> Result<String> {
    let (mut request, mut reply) = connection.open_bi().await?;
    request.write_all(message.as_bytes()).await?;
    request.finish()?;
    Ok(String::from_utf8(reply.read_to_end(MAX_MESSAGE).await?)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use quinn::ConnectionError;
    use std::time::UNIX_EPOCH;

    #[tokio::test]
    async fn short_and_long_messages_come_back() {
        let connection = connect().await.unwrap();
        for message in [String::new(), "hello".into(), "a".repeat(MAX_MESSAGE)] {
            assert_eq!(echo(&connection, &message).await.unwrap(), message);
        }
    }

    #[tokio::test]
    async fn the_idle_timeout_runs_on_the_scheduler() {
        let engine = shardwheel::Engine::builder().build_virtual(UNIX_EPOCH).unwrap();
        let (start, _entered) = (engine.now(), engine.enter());
        let connection = connect().await.unwrap();
        while connection.close_reason().is_none() {
            for _ in 0..100 {
                tokio::task::yield_now().await;
            }
            engine.advance_to_next();
        }
        assert_eq!(connection.close_reason(), Some(ConnectionError::TimedOut));
        assert!(engine.now() - start >= Duration::from_secs(30));
    }
}
