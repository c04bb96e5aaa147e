//! A shard's fields, and the two steps that every operation on it is made of.

use super::agenda::Agenda;
use super::claim::Claim;
use super::common::Common;
use super::inbox::{Drained, Inbox, Intake};
use super::ring::{Filler, Ring};
use super::wake::{Bell, WakeTime};
use crate::clock::Moment;
use crate::sync::{AtomicBool, AtomicU32, AtomicU64};
use crossbeam_utils::CachePadded;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Fields are grouped into cache lines by who writes them.
pub(crate) struct Shard {
    pub(super) door: CachePadded<Door>,
    pub(super) inside: CachePadded<Claim<Inside>>,
    pub(super) runs: CachePadded<Runs>,
    pub(super) bell: CachePadded<Bell>,
    /// Set just before the gate closes, for calls that do not pass the gate. Relaxed: a reader that
    /// must see it has acquired it through an entry's state or through `retired`.
    pub(super) closed: AtomicBool,
    pub(super) common: Arc<Common>,
}

/// Written by producers.
pub(super) struct Door {
    pub(super) inbox: Inbox,
    pub(super) wake_time: WakeTime,
    /// Pushes since a producer last helped. Not updated atomically: a lost count only defers help.
    pub(super) pushes: AtomicU32,
}

/// Written by the holder of the claim.
pub(super) struct Inside {
    pub(super) intake: Intake,
    pub(super) agenda: Agenda,
    pub(super) filler: Filler,
}

/// Written by threads that run tasks.
pub(super) struct Runs {
    /// Tasks that stopped being pending other than by a cancel.
    pub(super) retired: AtomicU64,
    /// Runs that returned.
    pub(super) completed: AtomicU64,
    /// When the ring was last filled from empty.
    pub(super) ring_since: AtomicU64,
    pub(super) ring: Ring,
}

impl Shard {
    pub(crate) fn new(common: Arc<Common>) -> Arc<Self> {
        let (ring, filler) = Ring::new();
        let agenda = Agenda::new(common.clock.moment());
        let [retired, completed, ring_since] = [0; 3].map(AtomicU64::new);
        Arc::new(Self {
            door: CachePadded::new(Door {
                inbox: Inbox::new(),
                wake_time: WakeTime::never(),
                pushes: AtomicU32::new(0),
            }),
            inside: CachePadded::new(Claim::new(Inside { intake: Intake::new(), agenda, filler })),
            runs: CachePadded::new(Runs { retired, completed, ring_since, ring }),
            bell: CachePadded::new(Bell::new()),
            closed: AtomicBool::new(false),
            common,
        })
    }

    #[inline]
    pub(crate) fn common(&self) -> &Common {
        &self.common
    }

    /// Where this shard's own worker sleeps.
    pub(crate) fn bell(&self) -> &Bell {
        &self.bell
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    /// Makes sure that the shard is advanced by `deadline`.
    #[inline]
    pub(super) fn request(&self, deadline: Moment) {
        if self.door.wake_time.is_after(deadline) {
            self.wake_earlier(deadline);
        }
    }

    #[cold]
    fn wake_earlier(&self, deadline: Moment) {
        let wake_time = self.common.wake_time_for(deadline);
        if self.door.wake_time.lower(wake_time) {
            self.bell.ring(wake_time);
            self.common.watchdog.ring(wake_time);
            self.common.clock.notify_earlier();
        }
    }

    /// For a simulated clock's driver. The wake time, or `None` if no timer will ever be due. It is
    /// then raised to "never": one that a cancelled timer left behind would hide any later timer.
    pub(crate) fn wake_time_unless_idle(&self) -> Option<Moment> {
        let now = self.common.clock.moment();
        let next_work = |inside: &mut Inside| {
            self.drain(inside, usize::MAX);
            let next_work = inside.agenda.next_work();
            let mut deadlines = inside.agenda.entries().map(|entry| entry.deadline_hint());
            (next_work <= now || deadlines.any(|at| at < Moment::NEVER)).then_some(next_work)
        };
        let next_work = self.inside.with(|inside| {
            next_work(inside).or_else(|| {
                self.door.wake_time.raise(Moment::NEVER);
                next_work(inside)
            })
        })?;
        self.request(next_work);
        Some(next_work.min(self.door.wake_time.get()))
    }

    /// Files up to `steps` of the inbox, and returns when the shard next needs advancing.
    pub(super) fn file(&self, inside: &mut Inside, steps: usize) -> Moment {
        match self.drain(inside, steps) {
            Drained::Fully => inside.agenda.next_work(),
            Drained::Partly => Moment::ZERO,
        }
    }

    pub(super) fn drain(&self, inside: &mut Inside, steps: usize) -> Drained {
        inside.intake.drain(&self.door.inbox, steps, |notice| inside.agenda.receive(notice))
    }

    /// Waits for the claim and files the whole inbox before `work`. Not for the lock-free calls.
    pub(super) fn inspect<R>(&self, mut work: impl FnMut(&mut Inside) -> R) -> R {
        let (result, next_work) = self.inside.with(|inside| {
            self.drain(inside, usize::MAX);
            (work(inside), inside.agenda.next_work())
        });
        self.request(next_work);
        result
    }
}
