//! In virtual time, on one thread, so that the server has done all it can before the clock moves.

use super::*;
use shardwheel::{Elapsed, Engine, VirtualEngine};
use std::future::pending;
use std::net::SocketAddr;
use std::time::UNIX_EPOCH;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::{JoinHandle, yield_now};

const SECOND: Duration = Duration::from_secs(1);

struct Site {
    engine: VirtualEngine,
    address: SocketAddr,
    #[cfg_attr(not(unix), allow(dead_code, reason = "only the test of SIGTERM stops it"))]
    server: JoinHandle<Result<Result<(), Elapsed>>>,
}

impl Site {
    async fn open(limits: Limits, stop: impl Future<Output = ()> + Send + 'static) -> Self {
        let engine = Engine::builder().build_virtual(UNIX_EPOCH).unwrap();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let address = listener.local_addr().unwrap();
        let server = tokio::spawn(server::serve(listener, engine.scheduler(), limits, stop));
        Self { engine, address, server }
    }

    async fn connect(&self, text: &str) -> TcpStream {
        let mut client = TcpStream::connect(self.address).await.unwrap();
        client.set_nodelay(true).unwrap();
        client.write_all(text.as_bytes()).await.unwrap();
        client
    }

    async fn wait(&self, seconds: u32) {
        for _ in 0..seconds {
            settle().await;
            self.engine.advance(SECOND);
        }
        settle().await;
    }
}

/// Each yield has the runtime poll its sockets and run every task that is ready.
async fn settle() {
    for _ in 0..100 {
        yield_now().await;
    }
}

fn get(path: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n")
}

async fn reply(mut client: TcpStream) -> String {
    let mut text = String::new();
    client.read_to_string(&mut text).await.unwrap();
    text
}

fn is_open(client: &TcpStream) -> bool {
    client.try_read(&mut [0]).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
}

#[tokio::test]
async fn a_request_is_served_or_cut_off_at_its_deadline() {
    let site = Site::open(LIMITS, pending()).await;
    assert!(reply(site.connect(&get("/")).await).await.ends_with("hello\n"));
    let quick = site.connect(&get("/slow/1000")).await;
    let slow = site.connect(&get("/slow/3000")).await;
    site.wait(2).await;
    assert!(reply(quick).await.starts_with("HTTP/1.1 200"));
    assert!(reply(slow).await.starts_with("HTTP/1.1 504"));
}

#[tokio::test]
async fn traffic_resets_the_idle_timer_but_not_the_header_timeout() {
    let site = Site::open(LIMITS, pending()).await;
    let (silent, mut trickling) = (site.connect("").await, site.connect("GET /").await);
    for second in 1..=30 {
        trickling.write_all(b"a").await.unwrap();
        site.wait(1).await;
        assert_eq!((is_open(&silent), is_open(&trickling)), (second < 10, second < 30), "{second}");
    }
    assert_eq!(site.engine.stats().completed, 3, "the stats line");
}

#[tokio::test]
#[cfg(unix)]
async fn sigterm_lets_requests_finish_within_the_budget() {
    use nix::sys::signal::{Signal, raise};

    for (millis, in_time) in [(4_000, true), (6_000, false)] {
        let site =
            Site::open(Limits { request: 9 * SECOND, ..LIMITS }, stop_signal().unwrap()).await;
        let client = site.connect(&get(&format!("/slow/{millis}"))).await;
        settle().await;
        raise(Signal::SIGTERM).unwrap();
        // Another test's runtime may be the one that passes the signal on.
        while TcpStream::connect(site.address).await.is_ok() {
            settle().await;
        }
        site.wait(5).await;
        assert_eq!(site.server.await.unwrap().unwrap().is_ok(), in_time);
        assert!(!in_time || reply(client).await.ends_with("hello\n"));
    }
}
