//! The threads that run tasks, and what the others can see of each.

use super::pace::Nap;
use super::settings::Settings;
use crate::clock::Moment;
use crate::os::ThreadProbe;
use crossbeam_utils::CachePadded;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Duty {
    Active,
    /// Parked, or about to be.
    Idle,
    /// Asked to steal, and not up yet.
    Summoned,
}

/// One stretch of user code on one thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RunId(u64);

/// All accesses are relaxed: a seat only steers who is woken. Work itself passes through the shards,
/// and a summons is followed by a bell or an unpark, which order it.
#[derive(Default)]
pub(super) struct Seat {
    /// Odd during a run. Only the seat's own thread writes it.
    activity: CachePadded<AtomicU64>,
    duty: AtomicU8,
    pub(super) nap: Nap,
    pub(super) probe: OnceLock<ThreadProbe>,
}

impl Seat {
    #[inline]
    pub(super) fn begin_run(&self) {
        self.activity.store((self.activity.load(Relaxed) | 1) + 2, Relaxed);
    }

    pub(super) fn end_run(&self) {
        self.activity.store(self.activity.load(Relaxed) & !1, Relaxed);
    }

    pub(super) fn current_run(&self) -> Option<RunId> {
        Some(self.activity.load(Relaxed)).filter(|activity| activity & 1 == 1).map(RunId)
    }

    pub(super) fn is(&self, duty: Duty) -> bool {
        self.duty.load(Relaxed) == duty as u8
    }

    pub(super) fn go_idle(&self) {
        self.duty.store(Duty::Idle as u8, Relaxed);
    }

    /// Ends the idleness. True if it was by a summons.
    pub(super) fn resume(&self) -> bool {
        self.duty.swap(Duty::Active as u8, Relaxed) == Duty::Summoned as u8
    }

    /// True if the thread was idle, in which case the caller must wake it.
    pub(super) fn summon(&self) -> bool {
        let (idle, summoned) = (Duty::Idle as u8, Duty::Summoned as u8);
        self.is(Duty::Idle) && self.duty.compare_exchange(idle, summoned, Relaxed, Relaxed).is_ok()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Post {
    Worker,
    StandIn,
}

/// The watchdog's note on a run that it has seen in progress.
pub(super) struct Sighting {
    pub(super) run: RunId,
    pub(super) at: Moment,
    pub(super) cpu_time: Option<Duration>,
    pub(super) stuck: bool,
}

pub(super) struct Member {
    pub(super) post: Post,
    pub(super) seat: Arc<Seat>,
    pub(super) thread: JoinHandle<()>,
    pub(super) sighting: Option<Sighting>,
}

#[derive(Default)]
pub(super) struct Crew {
    pub(super) members: Vec<Member>,
    /// Each thread that leaves joins the one before it, so joining the last joins them all.
    last_to_leave: Option<JoinHandle<()>>,
    pub(super) terminated: bool,
}

/// Locked to start and end threads and for statistics, never to schedule or to run a task.
#[derive(Default)]
pub(super) struct Roster {
    crew: Mutex<Crew>,
    changed: Condvar,
}

impl Roster {
    pub(super) fn lock(&self) -> MutexGuard<'_, Crew> {
        self.crew.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The last thing that a member does.
    pub(super) fn leave(&self, seat: &Arc<Seat>) {
        let mut crew = self.lock();
        let index = crew.members.iter().position(|member| Arc::ptr_eq(&member.seat, seat));
        let own = crew.members.remove(index.expect("a member leaves once")).thread;
        let previous = crew.last_to_leave.replace(own);
        drop(crew);
        self.changed.notify_all();
        previous.into_iter().for_each(join);
    }

    /// Waits for every member to leave, joins them, and marks the engine as terminated.
    pub(super) fn disband(&self) {
        self.changed.notify_all(); // A member may be waiting to hear of the dismissal.
        self.wait_until(Duration::MAX, |crew| crew.members.is_empty());
        let last = self.lock().last_to_leave.take();
        last.into_iter().for_each(join);
        self.lock().terminated = true;
        self.changed.notify_all();
    }

    /// False if the time ran out first.
    pub(super) fn wait_until(&self, timeout: Duration, done: impl Fn(&Crew) -> bool) -> bool {
        let waited = self.changed.wait_timeout_while(self.lock(), timeout, |crew| !done(crew));
        done(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}

pub(super) fn thread_builder(settings: &Settings, name: &str) -> thread::Builder {
    let builder = thread::Builder::new().name(format!("{}-{name}", settings.thread_name_prefix));
    match settings.stack_size {
        Some(bytes) => builder.stack_size(bytes),
        None => builder,
    }
}

/// User code cannot unwind an engine thread. If the engine itself did, that is on stderr already.
pub(super) fn join(thread: JoinHandle<()>) {
    let _ = thread.join();
}
