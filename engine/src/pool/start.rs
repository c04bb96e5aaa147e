//! An engine's threads from their start to their end.

use super::placement::Placement;
use super::shared::Shared;
use super::{waker_thread, watchdog, worker};
use crate::os::ThreadProbe;
use std::io;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

#[derive(Debug)]
pub(crate) enum StartError {
    Spawn(io::Error),
    Pin { core: usize, source: io::Error },
}

/// Starts every thread, and returns the watchdog, which is the last to end. After an error, none is
/// left.
pub(super) fn start(
    shared: &Arc<Shared>,
    placement: Placement,
) -> Result<JoinHandle<()>, StartError> {
    let (report, reports) = mpsc::channel();
    let waker_thread = shared.spawn("waker", move |shared| {
        let _ = report.send(ThreadProbe::current());
        waker_thread::work(shared);
    });
    let waker_thread = waker_thread.map_err(StartError::Spawn)?;
    let never_pinned = reports.recv().expect("it reports first");

    // With no buffer, so that the watchdog is running when this returns.
    let (hand_over, handed_over) = mpsc::sync_channel(0);
    let watchdog = start_workers(shared, placement, never_pinned).and_then(|()| {
        let watchdog = shared.spawn("watch", move |shared| {
            let waker_thread = handed_over.recv().ok();
            watchdog::watch(shared);
            shared.shards.iter().for_each(|shard| shard.seal(&shared.panics));
            stop_threads(shared, waker_thread);
        });
        watchdog.map_err(StartError::Spawn)
    });
    match watchdog {
        Ok(_) => _ = hand_over.send(waker_thread),
        Err(_) => stop_threads(shared, Some(waker_thread)),
    }
    watchdog
}

fn start_workers(
    shared: &Arc<Shared>,
    placement: Placement,
    never_pinned: ThreadProbe,
) -> Result<(), StartError> {
    let placement = Arc::new(placement);
    let (report, reports) = mpsc::channel();
    for (index, thread) in shared.workers.iter().enumerate() {
        let (placement, report) = (Arc::clone(&placement), report.clone());
        thread.idle.set_started(true);
        let spawned = shared.spawn_runner(&index.to_string(), move |shared| {
            shared.workers[index].adopt();
            let _ = report.send(placement.apply(index, never_pinned));
            worker::work(shared, index);
        });
        spawned.map_err(StartError::Spawn)?;
        reports.recv().expect("we hold a sender")?;
    }
    Ok(())
}

fn stop_threads(shared: &Shared, waker_thread: Option<JoinHandle<()>>) {
    shared.stopping.set();
    shared.shards.iter().for_each(|shard| shard.parker().unpark());
    shared.stand_ins.iter().for_each(|stand_in| stand_in.unpark());
    shared.waker_thread.unpark();
    shared.threads.join_all(waker_thread);
}
