//! A pool's threads from their start to their end.
//!
//! The watchdog starts the others. When the engine is shut down and no task is pending any more, it
//! seals the shards, stops the others, joins them, and ends.

use super::placement::Placement;
use super::state::Pool;
use super::threads::join;
use super::{watchdog, worker};
use crate::driver::DriverThread;
use crate::os::ThreadProbe;
use crate::state::Mode;
use std::io;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

#[derive(Debug)]
pub(crate) enum StartError {
    Spawn(io::Error),
    Pin { core: usize, source: io::Error },
}

/// Starts every thread, and returns the watchdog. After an error, none is left.
pub(super) fn start(pool: &Arc<Pool>, placement: Placement) -> Result<JoinHandle<()>, StartError> {
    let (own, (report, reports)) = (Arc::clone(pool), mpsc::channel());
    let watchdog = pool.spawn("watch", move || {
        let driver = match start_others(&own, placement) {
            Ok(driver) => driver,
            Err(error) => {
                stop_others(&own, None);
                return drop(report.send(error));
            }
        };
        drop(report);
        watchdog::watch(&own);
        own.shards.iter().for_each(|shard| shard.seal(&own.panics));
        stop_others(&own, driver);
    });
    let watchdog = watchdog.map_err(StartError::Spawn)?;
    let Ok(error) = reports.recv() else { return Ok(watchdog) };
    join(watchdog);
    Err(error)
}

fn start_others(
    pool: &Arc<Pool>,
    placement: Placement,
) -> Result<Option<DriverThread>, StartError> {
    let (placement, never_pinned) = (Arc::new(placement), ThreadProbe::current());
    let (report, reports) = mpsc::channel();
    for (index, thread) in pool.workers.iter().enumerate() {
        let (placement, report) = (Arc::clone(&placement), report.clone());
        thread.idle.set_started(true);
        let spawned = pool.spawn_runner(&index.to_string(), move |pool| {
            pool.workers[index].adopt();
            let _ = report.send(placement.apply(index, never_pinned));
            worker::work(pool, index);
        });
        spawned.map_err(StartError::Spawn)?;
        reports.recv().expect("we hold a sender")?;
    }
    let driver = (pool.mode == Mode::Threads).then(|| DriverThread::start(pool));
    driver.transpose().map_err(StartError::Spawn)
}

fn stop_others(pool: &Pool, driver: Option<DriverThread>) {
    pool.stopping.set();
    pool.shards.iter().for_each(|shard| shard.parker().unpark());
    pool.stand_ins.iter().for_each(|stand_in| stand_in.unpark());
    pool.threads.join_all(driver.map(DriverThread::stop));
}
