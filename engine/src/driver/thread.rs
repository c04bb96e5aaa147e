//! The default driver: one thread of ours, which wakes an engine's futures and runs no tasks.

use super::alarms::{AlarmDriver, Plan};
use super::pacer::Pacer;
use crate::state::{Latch, Precision, Shared};
use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;

pub(crate) struct DriverThread {
    engine: Arc<Shared>,
    stopping: Arc<Latch>,
    thread: JoinHandle<()>,
}

impl DriverThread {
    pub(crate) fn start(engine: &Shared) -> io::Result<Self> {
        let (own, stopping) = (engine.share(), Arc::<Latch>::default());
        let is_stopping = Arc::clone(&stopping);
        let thread = engine.spawn("timer", move || work(own, &is_stopping))?;
        Ok(Self { engine: engine.share(), stopping, thread })
    }

    /// Has the thread send the futures away and end.
    pub(crate) fn stop(self) -> JoinHandle<()> {
        self.stopping.set();
        self.engine.alarms.common().supervisor.unpark();
        self.thread
    }
}

fn work(engine: Arc<Shared>, stopping: &Latch) {
    let (mut pacer, shards) = (Pacer::new(engine.settings.spin), engine.alarms.clone());
    let mut driver = AlarmDriver::new(engine, shards);
    while !stopping.is_set() {
        let now = driver.now();
        if driver.turn(now) {
            pacer.found_work();
        }
        if driver.is_behind(now) {
            continue;
        }
        let Plan { due, precision } = driver.plan(now);
        let is_wanted = || driver.has_news_before(due) || stopping.is_set();
        let park = |until, timeout| driver.parker().park(until, timeout, is_wanted);
        match precision {
            Precision::Exact => pacer.sleep_exactly(due, park, is_wanted),
            Precision::Adaptive => pacer.sleep(due, park),
        }
    }
}
