//! The timeout layer, beside tower's own and under a real axum server on loopback.
#![cfg(feature = "tower")]

use axum::error_handling::HandleErrorLayer;
use axum::http::StatusCode;
use axum::routing::get;
use shardwheel::tower::{Timeout, TimeoutLayer, error::Elapsed};
use shardwheel::{Engine, time};
use std::future::pending;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant, UNIX_EPOCH};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tower::{BoxError, ServiceExt, service_fn};

const LIMIT: Duration = Duration::from_millis(30);

async fn fetch(server: SocketAddr, path: &str) -> String {
    let mut client = TcpStream::connect(server).await.unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n");
    client.write_all(request.as_bytes()).await.unwrap();
    let mut reply = String::new();
    client.read_to_string(&mut reply).await.unwrap();
    reply
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_axum_server_answers_or_times_out() {
    let status = |error: BoxError| async move {
        match error.is::<Elapsed>() {
            true => StatusCode::REQUEST_TIMEOUT,
            false => StatusCode::INTERNAL_SERVER_ERROR,
        }
    };
    let app = axum::Router::new()
        .route("/", get(|| async { "hello" }))
        .route("/stuck", get(pending::<()>))
        .layer((HandleErrorLayer::new(status), TimeoutLayer::new(LIMIT)));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let server = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, app).into_future());

    let start = Instant::now();
    let (stuck, quick) = tokio::join!(fetch(server, "/stuck"), fetch(server, "/"));
    assert!(stuck.starts_with("HTTP/1.1 408") && start.elapsed() >= LIMIT, "{stuck}");
    assert!(quick.starts_with("HTTP/1.1 200") && quick.ends_with("hello"), "{quick}");
}

#[test]
fn a_request_ends_with_its_answer_its_error_or_the_limit() {
    let backend = service_fn(|(takes, answer): (Duration, io::Result<u8>)| async move {
        time::sleep(takes).await;
        answer
    });
    let engine = Engine::builder().build_virtual(UNIX_EPOCH).unwrap();
    let call = |request| {
        let start = engine.now();
        let outcome = engine.block_on(Timeout::new(backend, LIMIT).oneshot(request));
        (outcome, engine.now() - start)
    };
    assert!(matches!(call((LIMIT, Ok(7))), (Ok(7), LIMIT)));
    assert!(call((LIMIT / 2, Err(io::ErrorKind::Other.into()))).0.unwrap_err().is::<io::Error>());

    let (outcome, took) = call((2 * LIMIT, Ok(7)));
    let error = outcome.unwrap_err();
    assert!(error.is::<Elapsed>() && took == LIMIT);
    assert!(error.is::<tower::timeout::error::Elapsed>());
}
