use crate::contenders::Sleeper;
use crate::{measure, tuning};
use serde::{Deserialize, Serialize};
use std::sync::mpsc;
use std::{fmt, thread};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// The threads of a tokio runtime.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Threads {
    /// A current-thread runtime.
    One,
    /// A multi-thread runtime with two workers.
    TwoWorkers,
}

impl Threads {
    /// Both.
    pub const ALL: [Self; 2] = [Self::One, Self::TwoWorkers];

    pub(super) fn count(self) -> usize {
        match self {
            Self::One => 1,
            Self::TwoWorkers => 2,
        }
    }
}

impl fmt::Display for Threads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::One => "one thread",
            Self::TwoWorkers => "two workers",
        })
    }
}

/// A runtime and its timer, for a workload that looks on from outside. The runtime's threads have
/// the system settings of the engine's, whatever the timer is.
#[derive(Debug)]
pub struct Host<S> {
    pub(super) threads: Threads,
    /// The threads of the process before the timer was started.
    pub(super) threads_without_timer: usize,
    timer: S,
    handle: Handle,
    _stop_on_drop: oneshot::Sender<()>,
}

impl<S: Sleeper> Host<S> {
    /// Starts both.
    pub fn start(threads: Threads) -> Self {
        let (started, host) = mpsc::channel();
        thread::spawn(move || {
            tuning::like_the_engine();
            let mut builder = match threads {
                Threads::One => Builder::new_current_thread(),
                Threads::TwoWorkers => Builder::new_multi_thread(),
            };
            let runtime = builder.worker_threads(threads.count()).enable_all().build();
            runtime.expect("start tokio").block_on(async {
                let (_stop_on_drop, stopped) = oneshot::channel();
                let (threads_without_timer, handle) = (measure::threads(), Handle::current());
                let host = Self {
                    threads,
                    threads_without_timer,
                    timer: S::start(),
                    handle,
                    _stop_on_drop,
                };
                _ = started.send(host);
                _ = stopped.await;
            });
        });
        host.recv().expect("a runtime")
    }

    pub(in crate::workloads) fn spawn<F>(&self, task: impl FnOnce(S) -> F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.handle.spawn(task(self.timer.clone()))
    }

    pub(in crate::workloads) fn join<T>(&self, task: JoinHandle<T>) -> T {
        self.handle.block_on(task).expect("no task panics")
    }
}
