//! Drivers inside a tokio runtime.

#[cfg(target_os = "linux")]
mod descriptor;
pub(crate) mod paused;
mod per_runtime;
pub(crate) mod runtimes;
mod timer;
mod wakers;

/// Whether a worker has nothing to do. Only such a worker sleeps in the reactor's poll.
fn has_idle_worker(runtime: &tokio::runtime::Handle) -> bool {
    let metrics = runtime.metrics();
    (0..metrics.num_workers()).any(|worker| metrics.worker_park_unpark_count(worker) % 2 == 1)
}
