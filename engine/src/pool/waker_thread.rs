//! The thread that wakes due futures when every thread that runs tasks is in a slow one.
//!
//! The watchdog cannot do this itself, because a waker is user code and may block. The thread is
//! started with the engine, because it is needed most when the system has no more threads to give.

use super::idle::Idle;
use super::shared::Shared;
use crate::clock::Moment;
use crate::shard::{Parker, Role};

pub(super) struct WakerThread {
    idle: Idle,
    parker: Parker,
}

impl WakerThread {
    pub(super) fn new() -> Self {
        let idle = Idle::new();
        idle.set_started(true);
        Self { idle, parker: Parker::new() }
    }

    pub(super) fn notify(&self) {
        self.idle.notify(&self.parker);
    }

    pub(super) fn unpark(&self) {
        self.parker.unpark();
    }
}

pub(super) fn work(shared: &Shared) {
    let (WakerThread { idle, parker }, clock) = (&shared.waker_thread, shared.clock());
    let mut next_alarm = Moment::NEVER;
    while !shared.stopping.is_set() {
        let timeout = next_alarm.since(clock.moment());
        if !timeout.is_zero() {
            idle.enter();
            idle.park(parker, Moment::NEVER, Some(timeout), || shared.stopping.is_set());
            idle.leave();
        }
        // While due tasks wait, a shard's wake time says nothing of its alarms. So we keep their time.
        let now = clock.moment();
        let overdue = shared.shards.iter().filter(|shard| shard.overdue_at() <= now);
        let turns =
            overdue.filter_map(|shard| shard.try_advance(now, Role::WakersOnly, &shared.panics));
        next_alarm = turns.map(|turn| turn.next_alarm).min().unwrap_or(Moment::NEVER);
    }
}
