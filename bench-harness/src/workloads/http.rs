//! A hyper server with the timers of the `http_server` example, under a bounded load from wrk.

use crate::contenders::AsyncTimers;
use anyhow::{Context, Result, bail, ensure};
use hyper::Response;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use std::future::poll_fn;
use std::net::Ipv4Addr;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};

const HEADERS: Duration = Duration::from_secs(5);
const REQUEST: Duration = Duration::from_secs(2);
const IDLE: Duration = Duration::from_secs(30);

/// What wrk reported.
#[derive(Clone, Copy, Debug)]
pub struct Served {
    /// Requests per second.
    pub rate: f64,
    /// The 99th percentile of the latency.
    pub p99: Duration,
}

/// Whether wrk is installed.
pub fn has_wrk() -> bool {
    Command::new("wrk").arg("--version").output().is_ok()
}

/// Serves 64 connections on loopback for `seconds`.
///
/// # Errors
/// If wrk is missing, or reports a failed request.
pub fn serve(timers: &impl AsyncTimers, seconds: u32) -> Result<Served> {
    let runtime = timers.runtime();
    let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
    let (url, timers) = (format!("http://{}/", listener.local_addr()?), timers.clone());
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(connection(stream, timers.clone()));
        }
    });
    let arguments = ["-t1", "-c64", &format!("-d{seconds}s"), "--latency", &url];
    let output = Command::new("wrk").args(arguments).output();
    parse(&String::from_utf8(output.context("cannot run wrk")?.stdout)?)
}

async fn connection<T: AsyncTimers>(stream: TcpStream, timers: T) {
    let idle = Mutex::new(Box::pin(timers.sleep(IDLE)));
    let lock_idle = || idle.lock().expect("not poisoned");
    let service = service_fn(|_request| {
        T::reset(lock_idle().as_mut(), IDLE);
        // Pending once, like a handler that asks a backend, so that the timeout registers.
        timers.timeout(REQUEST, async {
            tokio::task::yield_now().await;
            Response::new(String::from("hello\n"))
        })
    });
    let mut http = http1::Builder::new();
    http.timer(timers.for_hyper()).header_read_timeout(HEADERS);
    tokio::select! {
        _ = http.serve_connection(TokioIo::new(stream), service) => {}
        () = poll_fn(|context| lock_idle().as_mut().poll(context)) => {}
    }
}

fn parse(report: &str) -> Result<Served> {
    ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "wrk: {report}");
    let value = |label| {
        let rest = report.lines().find_map(|line| line.trim().strip_prefix(label));
        rest.map(str::trim).with_context(|| format!("no {label} in wrk's report: {report}"))
    };
    let p99 = value("99%")?;
    let (number, unit) = p99.split_at(p99.find(char::is_alphabetic).unwrap_or(p99.len()));
    let unit = match unit {
        "us" => Duration::from_micros(1),
        "ms" => Duration::from_millis(1),
        "s" => Duration::from_secs(1),
        _ => bail!("unknown unit in {p99}"),
    };
    Ok(Served { rate: value("Requests/sec:")?.parse()?, p99: unit.mul_f64(number.parse()?) })
}
