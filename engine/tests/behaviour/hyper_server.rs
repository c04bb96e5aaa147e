//! A real server on loopback, on a tokio runtime that has no time driver.

use crate::support::*;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, rt};
use hyper_util::rt::TokioIo;
use shardwheel::{Engine, Scheduler};
use std::convert::Infallible;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Serves one connection, and returns the client's end.
fn connect(timers: Scheduler, limit: Duration) -> (TcpStream, JoinHandle<hyper::Result<()>>) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    let (stream, _) = listener.accept().unwrap();
    stream.set_nonblocking(true).unwrap();
    let serve = async move {
        let io = TokioIo::new(tokio::net::TcpStream::from_std(stream).unwrap());
        let hello = service_fn(|_| async { Ok::<_, Infallible>(Response::new("hi".to_owned())) });
        let mut http = http1::Builder::new();
        http.timer(timers).header_read_timeout(limit).serve_connection(io, hello).await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    (client, thread::spawn(move || runtime.block_on(serve)))
}

fn read_to_end(mut client: TcpStream) -> String {
    let mut text = String::new();
    client.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_healthy_client_is_served() {
    let engine = Engine::new().unwrap();
    let (mut client, server) = connect(engine.scheduler(), PATIENCE);
    client.write_all(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n").unwrap();
    client.write_all(b"GET / HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n").unwrap();
    assert_eq!(read_to_end(client).matches("200 OK").count(), 2);
    server.join().unwrap().unwrap();
}

#[test]
fn a_client_that_stalls_in_its_headers_is_cut_off() {
    let (engine, start) = (Engine::new().unwrap(), Instant::now());
    let (mut client, server) = connect(engine.scheduler(), ms(30));
    client.write_all(b"GET / HTTP/1.1\r\nhos").unwrap();
    assert!(server.join().unwrap().unwrap_err().is_timeout());
    assert!(start.elapsed() >= ms(30));
}

#[test]
fn the_cut_comes_exactly_at_the_deadline() {
    let engine = simulated();
    let deadline = engine.now() + HOUR;
    let (mut client, server) = connect(engine.scheduler(), HOUR);
    client.write_all(b"GET / HTTP/1.1\r\nhos").unwrap();
    eventually(|| engine.advance_to_next().is_some());
    assert!(server.join().unwrap().unwrap_err().is_timeout());
    assert_eq!(engine.now(), deadline);
}

#[test]
fn reset_keeps_the_sleep_and_its_waiter() {
    let (engine, poller) = (simulated(), Poller::default());
    let mut sleep = rt::Timer::sleep(&*engine, HOUR);
    assert!(poller.poll(&mut sleep).is_pending());
    rt::Timer::reset(&*engine, &mut sleep, engine.now() + ms(1));
    engine.advance(ms(1));
    assert_eq!(poller.wakes(), 1);
    assert!(poller.poll(&mut sleep).is_ready());
}
