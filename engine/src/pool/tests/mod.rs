//! Each rule of the pool on its own. The pool has no threads here: the test takes their steps, on a
//! clock that moves only when a task says that it has taken time.

mod backlog;
mod run_loop;
mod watchdog;

use super::GRACE;
use super::backlog::{Origin, Sighting};
use super::idle::Status;
use super::policy::{MEMORY, Role, ThreadLimit};
use super::run_loop::RunLoop;
use super::stand_in::StandIn;
use super::state::Pool;
use super::thread_state::{CurrentRun, Expected};
use super::watchdog::Watchdog;
use crate::api::{Scheduler, Timer};
use crate::clock::{Clock, Moment, Simulated};
use crate::entry::Kind;
use crate::shard::{BATCH, Common, Order, Side};
use crate::state::{DueTask, Hooks, Mode, Settings, Shared};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, UNIX_EPOCH};

const fn us(micros: u64) -> Duration {
    Duration::from_micros(micros)
}

/// Two workers and no stand-in. The second worker is idle, and new tasks go to the first one's shard.
struct Rig {
    pool: &'static Arc<Pool>,
    /// The kinds of the tasks that have run, in order.
    log: Arc<Mutex<String>>,
}

impl Rig {
    fn new() -> Self {
        Self::with_max_threads(2)
    }

    fn with_max_threads(max_threads: usize) -> Self {
        let clock = Clock::Simulated(Simulated::new(Moment::ceil(Instant::now()), UNIX_EPOCH));
        let settings = Settings { workers: 2, max_threads, ..Settings::default() };
        let common = Common::new(clock, Order::Loose, None, [].into());
        let engine = Shared::new(Mode::Threads, settings, common, Hooks::default());
        // Never dropped, because tasks may be left.
        let pool = &*Box::leak(Box::new(Pool::new(&engine)));
        (0..2).for_each(|_| pool.threads.add(|| Ok(std::thread::spawn(|| ()))).unwrap());
        pool.workers.iter().for_each(|worker| worker.idle.set_started(true));
        pool.workers[1].idle.enter();
        pool.shards.adopt(0);
        Self { pool, log: Arc::default() }
    }

    fn worker(&self, index: usize) -> RunLoop<'static> {
        RunLoop::new(self.pool, &self.pool.workers[index], Some(index))
    }

    fn look(&self) {
        Watchdog::new(self.pool).look(self.now());
    }

    fn now(&self) -> Moment {
        self.pool.clock().moment()
    }

    fn pass(&self, time: Duration) {
        pass(self.pool, time);
    }

    /// Sets `count` tasks of one kind, each of which takes `length`. It does so slowly, in one shard.
    fn set<const KIND: char>(
        &self,
        count: usize,
        delay: Duration,
        length: Duration,
    ) -> Vec<Timer<()>> {
        let set = |_| {
            let (pool, log) = (self.pool, Arc::clone(&self.log));
            let task = move || (log.lock().unwrap().push(KIND), pass(pool, length)).0;
            Scheduler::new(pool.share()).schedule(delay, task).unwrap()
        };
        let timers = (0..count).map(|number| (set(number), self.pool.shards[0].next_wake_time()).0);
        timers.collect()
    }

    /// Moves the due tasks to the backlog, as those of a kind that has been seen to take `length`.
    fn set_aside(&self, length: Duration) {
        let shard = &self.pool.shards[0];
        while shard.needed_at() <= self.now() {
            shard.advance(self.now(), &self.pool.panics);
            while let Some(entry) = shard.pop() {
                let kind = entry.kind();
                let seen =
                    Sighting { kind, so_far: length, origin: Origin::Backlog, is_stuck: false };
                self.pool.backlog.survey(&[seen], true);
                assert!(
                    self.pool
                        .backlog
                        .offer(kind, DueTask { entry, shard: 0 }, self.now())
                        .is_none()
                );
            }
        }
    }

    fn begin_a_run(&self, worker: usize) {
        let run =
            CurrentRun { started: self.now(), kind: Some(Kind(1)), expected: Expected::Nothing };
        self.pool.workers[worker].begin(run);
    }

    fn second_worker_is_called(&self) -> bool {
        self.pool.workers[1].idle.status() == Status::Notified
    }

    fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }
}

fn pass(pool: &Pool, time: Duration) {
    let Clock::Simulated(clock) = pool.clock() else { unreachable!() };
    clock.move_to(clock.now() + time);
}
