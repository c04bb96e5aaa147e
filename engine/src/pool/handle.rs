//! The right to stop a pool, and to wait for its end.

use super::placement::Placement;
use super::policy::slow_thread_limit;
use super::start::{StartError, start};
use super::state::Pool;
use super::threads::join;
use crate::state::{self, Settings, Shared};
use std::mem;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

pub(crate) struct PoolHandle {
    pool: Arc<Pool>,
    watchdog: Option<JoinHandle<()>>,
}

impl PoolHandle {
    pub(crate) fn start(engine: &Shared, placement: Placement) -> Result<Self, StartError> {
        let pool = Pool::new(engine);
        let watchdog = Some(start(&pool, placement)?);
        engine.executor.get_or_init(|| Arc::downgrade(&pool) as _);
        Ok(Self { pool, watchdog })
    }

    pub(crate) fn await_termination(&self, timeout: Duration) -> bool {
        self.pool.is_inherited()
            || self.pool.threads.wait_until(timeout, |threads| threads.terminated)
    }

    /// Stops the engine as a drop does, and waits at most `timeout`. True if every thread but the
    /// calling one has ended. Only the first call does anything.
    pub(crate) fn stop(&mut self, timeout: Duration) -> bool {
        let Some(watchdog) = self.watchdog.take() else { return false };
        let pool = &*self.pool;
        if pool.is_inherited() {
            mem::forget(watchdog); // It is the parent's thread, so it cannot even be detached.
            return true;
        }
        state::stop(pool);

        if !pool.owns_this_thread() {
            let terminated = self.await_termination(timeout);
            terminated.then_some(watchdog).into_iter().for_each(join);
            return terminated;
        }
        // We can only wait where the rest goes on without us: in a task, with a thread to spare.
        let Settings { workers, max_threads, .. } = pool.settings;
        let only_this_is_left = |running: usize| pool.stopping.is_set() && running == 1;
        pool.is_in_own_task()
            && slow_thread_limit(workers, max_threads) > 1
            && pool.threads.wait_until(timeout, |threads| only_this_is_left(threads.running.len()))
    }
}

impl Drop for PoolHandle {
    fn drop(&mut self) {
        self.stop(Duration::MAX);
    }
}
