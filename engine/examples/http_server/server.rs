use crate::idle::IdleLimit;
use anyhow::Result;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use hyper_util::server::graceful::GracefulShutdown;
use shardwheel::{Elapsed, Scheduler};
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use tokio::net::TcpListener;

const STATS_EVERY: Duration = Duration::from_secs(10);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Limits {
    /// For all the headers of a request, however steadily they trickle in.
    pub headers: Duration,
    /// For a connection on which no byte moves.
    pub idle: Duration,
    /// For the handler.
    pub request: Duration,
    /// For the requests in progress at a stop.
    pub stop: Duration,
}

struct App {
    timers: Scheduler,
    limits: Limits,
    served: AtomicU64,
    timed_out: AtomicU64,
}

/// Serves until `stop`. The inner error means that some requests outlasted the stop's budget.
pub async fn serve(
    listener: TcpListener,
    timers: Scheduler,
    limits: Limits,
    stop: impl Future<Output = ()>,
) -> Result<Result<(), Elapsed>> {
    let app = App { timers: timers.clone(), limits, served: 0.into(), timed_out: 0.into() };
    let app = Arc::new(app);
    let counts = Arc::clone(&app);
    let stats = timers.schedule_at_fixed_rate(STATS_EVERY, STATS_EVERY, move |_| {
        let [served, timed_out] = [&counts.served, &counts.timed_out].map(|n| n.load(Relaxed));
        println!("{served} requests served, {timed_out} timed out");
    });
    let _stats = stats?.cancel_on_drop();

    let mut http = http1::Builder::new();
    http.timer(timers.clone()).header_read_timeout(limits.headers);
    let (connections, mut stop) = (GracefulShutdown::new(), pin!(stop));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        match accepted {
            Ok((stream, _)) => {
                let stream = TokioIo::new(IdleLimit::new(stream, &timers, limits.idle));
                let app = Arc::clone(&app);
                let service = service_fn(move |request| Arc::clone(&app).respond(request));
                tokio::spawn(connections.watch(http.serve_connection(stream, service)));
            }
            Err(error) => {
                eprintln!("cannot accept: {error}");
                timers.sleep(ACCEPT_RETRY).await;
            }
        }
    }
    drop(listener);
    Ok(timers.timeout(limits.stop, connections.shutdown()).await)
}

impl App {
    async fn respond(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<String>, Infallible> {
        let handled = self.timers.timeout(self.limits.request, self.handle(request)).await;
        let (count, status, body) = match handled {
            Ok(body) => (&self.served, StatusCode::OK, body),
            Err(_) => (&self.timed_out, StatusCode::GATEWAY_TIMEOUT, "too slow\n"),
        };
        count.fetch_add(1, Relaxed);
        let mut response = Response::new(body.to_owned());
        *response.status_mut() = status;
        Ok(response)
    }

    /// `/slow/N` stands for a backend that takes N milliseconds.
    async fn handle(&self, request: Request<Incoming>) -> &'static str {
        if let Some(Ok(millis)) = request.uri().path().strip_prefix("/slow/").map(str::parse) {
            self.timers.sleep(Duration::from_millis(millis)).await;
        }
        "hello\n"
    }
}
