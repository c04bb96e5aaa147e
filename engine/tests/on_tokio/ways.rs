//! The three ways to have timers on tokio, behind one interface.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use std::pin::Pin;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Barrier};
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Handle, Runtime};

/// A scenario that has not ended by then hangs.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Tokio,
    Imported,
    Driven,
}

pub const EVERY_WAY: &[Way] = &[Way::Tokio, Way::Imported, Way::Driven];
/// For what tokio's timer does not promise.
pub const OUR_WAYS: &[Way] = &[Way::Imported, Way::Driven];
/// Numbers of threads. One stands for a current-thread runtime.
pub const ANY_THREADS: &[usize] = &[1, 2, 4];
pub const WORKERS: &[usize] = &[2, 4];

impl Way {
    pub fn runtime(self, threads: usize) -> Runtime {
        let mut builder =
            if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
        let runtime = builder.worker_threads(threads).enable_all().build().unwrap();
        if self == Self::Driven {
            runtime.block_on(async { shardwheel::tokio::drive().unwrap() });
        }
        runtime
    }

    pub fn sleep(self, delay: Duration) -> BoxFuture<'static, ()> {
        match self {
            Self::Tokio => tokio::time::sleep(delay).boxed(),
            Self::Imported | Self::Driven => shardwheel::time::sleep(delay).boxed(),
        }
    }

    pub fn sleep_until(self, deadline: Instant) -> BoxFuture<'static, ()> {
        match self {
            Self::Tokio => tokio::time::sleep_until(deadline.into()).boxed(),
            Self::Imported | Self::Driven => shardwheel::time::sleep_until(deadline).boxed(),
        }
    }

    /// Whether `future` was ready in time.
    pub fn timeout<'a>(
        self,
        limit: Duration,
        future: impl Future + Send + 'a,
    ) -> BoxFuture<'a, bool> {
        match self {
            Self::Tokio => tokio::time::timeout(limit, future).map(|end| end.is_ok()).boxed(),
            _ => shardwheel::time::timeout(limit, future).map(|end| end.is_ok()).boxed(),
        }
    }

    /// The same with a `select!` that looks at `future` first.
    pub fn select<'a>(
        self,
        limit: Duration,
        future: impl Future + Send + 'a,
    ) -> BoxFuture<'a, bool> {
        let sleep = self.sleep(limit);
        Box::pin(async move {
            tokio::select! {
                biased;
                _ = future => true,
                () = sleep => false,
            }
        })
    }
}

/// Runs `scenario` on a new runtime for each of `ways` and `threads`, and fails if it hangs.
pub fn on_runtimes(
    ways: &[Way],
    threads: &[usize],
    scenario: impl Fn(Way, Runtime) + Copy + Send + 'static,
) {
    for (&way, &threads) in ways.iter().flat_map(|way| threads.iter().map(move |n| (way, n))) {
        println!("{way:?}, {threads} threads");
        let (running, has_ended) = mpsc::channel::<()>();
        let thread = thread::spawn(move || (scenario(way, way.runtime(threads)), drop(running)));
        assert_eq!(has_ended.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected), "a hang");
        thread.join().unwrap();
    }
}

/// The same for a scenario that is one task.
pub fn in_a_task<F>(
    ways: &[Way],
    threads: &[usize],
    scenario: impl Fn(Way) -> F + Copy + Send + 'static,
) where
    F: Future<Output = ()> + Send + 'static,
{
    on_runtimes(ways, threads, move |way, runtime| {
        runtime.block_on(runtime.spawn(async move { scenario(way).await })).unwrap();
    });
}

/// Polls `future` once with the caller's waker, whatever is left of the task's budget.
pub async fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    let once = std::future::poll_fn(|context| Poll::Ready(Pin::new(&mut *future).poll(context)));
    tokio::task::unconstrained(once).await
}

/// Keeps workers of the caller's runtime blocked until it is dropped.
pub struct Blockade(Arc<Barrier>);

impl Blockade {
    /// Returns once `count` workers are blocked. It blocks the caller too.
    pub fn of(count: usize) -> Self {
        let (runtime, release) = (Handle::current(), Arc::new(Barrier::new(count + 1)));
        // From another thread and one by one, so that none waits in the slot of a blocked worker.
        let block_one = |_| {
            let ((begun, has_begun), release) = (mpsc::channel(), Arc::clone(&release));
            runtime.spawn(async move { (begun.send(()), release.wait()) });
            has_begun.recv().unwrap();
        };
        thread::scope(|scope| _ = scope.spawn(|| (0..count).for_each(block_one)));
        Self(release)
    }

    /// Blocks every worker but the caller's.
    pub fn of_the_others() -> Self {
        Self::of(Handle::current().metrics().num_workers() - 1)
    }
}

impl Drop for Blockade {
    fn drop(&mut self) {
        self.0.wait();
    }
}
