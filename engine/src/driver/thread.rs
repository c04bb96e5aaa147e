//! The default driver: one thread of ours, which wakes an engine's futures and runs no tasks.

use super::alarms::{AlarmDriver, NextTurn};
use super::pacer::Pacer;
use super::reminders::Reminders;
use crate::state::{Latch, Precision, Shared};
use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;

pub(crate) struct DriverThread {
    state: Arc<DriverState>,
    thread: JoinHandle<()>,
}

struct DriverState {
    engine: Arc<Shared>,
    reminders: Reminders,
    stopping: Latch,
}

impl DriverThread {
    pub(crate) fn start(engine: &Shared) -> io::Result<Self> {
        let (reminders, stopping) = (Reminders::new(Arc::clone(&engine.alarms)), Latch::default());
        let state = Arc::new(DriverState { engine: engine.share(), reminders, stopping });
        let own = Arc::clone(&state);
        Ok(Self { state, thread: engine.spawn("timer", move || work(&own))? })
    }

    #[cfg(feature = "tokio")]
    pub(super) fn reminders(&self) -> &Reminders {
        &self.state.reminders
    }

    /// Has the thread send the futures away and end.
    pub(crate) fn stop(self) -> JoinHandle<()> {
        self.state.stopping.set();
        self.state.engine.alarms.common().supervisor.unpark();
        self.thread
    }
}

fn work(DriverState { engine, reminders, stopping }: &DriverState) {
    let (shards, panics) = (Arc::clone(&engine.alarms), Arc::clone(&engine.panics));
    let mut driver = AlarmDriver::new(shards, panics, Precision::SHORT);
    let mut pacer = Pacer::new(engine.settings.spin);
    while !stopping.is_set() {
        let now = driver.now();
        let reminded = reminders.pop(now).map(|waker| engine.panics.contain(|| waker.wake()));
        if driver.turn(now.into()) | reminded.is_some() {
            pacer.found_work();
            continue;
        }
        let (NextTurn { due, is_exact }, reminder) = (driver.plan(now), reminders.next());
        let (due, is_exact) = if reminder < due { (reminder, true) } else { (due, is_exact) };
        let is_wanted =
            || driver.has_news_before(due) || reminders.next() < due || stopping.is_set();
        let park = |until, timeout| driver.parker().park(until, timeout, is_wanted);
        if is_exact { pacer.sleep_exactly(due, park, is_wanted) } else { pacer.sleep(due, park) }
    }
}
