//! What the engine's threads do to a shard: turn its wheels, and take and run what is due.

use super::common::Order;
use super::evicted::Evicted;
use super::inbox::Drained;
use super::parts::{Inside, Shard};
use crate::clock::Moment;
use crate::entry::{Conclusion, Host, Requeue, Start};
use crate::panics::PanicHandler;
use crate::wheel::Budget;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::task::Waker;

/// These three keep one turn of the wheels to some tens of microseconds.
const FILING_STEPS: usize = 2_048;
const MOVES: usize = 1_024;
const ALARMS: usize = 128;

/// Whether the thread that advances a shard is going to run its tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Runner,
    Bystander,
}

/// What came of [`Shard::advance`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub(crate) woken: usize,
    /// No alarm is due before this, going by what has reached the shard.
    pub(crate) next_alarm: Moment,
}

impl Shard {
    /// Somebody must advance the shard by then.
    pub(crate) fn wake_time(&self) -> Moment {
        self.door.wake_time.get()
    }

    /// When the shard needs a thread, or since when it has needed one.
    pub(crate) fn needed_at(&self) -> Moment {
        // In this order: tasks enter the ring before the wake time is raised past them.
        let wake_time = self.wake_time();
        if self.runs.ring.len() == 0 {
            return wake_time;
        }
        wake_time.min(Moment::from_micros(self.runs.ring_since.load(Relaxed)))
    }

    /// How many tasks are in the ring.
    pub(crate) fn ready(&self) -> usize {
        self.runs.ring.len()
    }

    /// How many tasks have ever been taken from the ring.
    pub(crate) fn taken(&self) -> u64 {
        self.runs.ring.taken()
    }

    /// Files the inbox, moves due tasks into the ring and wakes due alarms, each within a budget.
    /// The wake time stays in the past while there is more. `None` if the claim was taken.
    pub(crate) fn advance(&self, now: Moment, role: Role, panics: &PanicHandler) -> Option<Turn> {
        let mut wakers = Vec::new();
        let (next_work, next_alarm, evicted) = self.inside.try_with(|inside| {
            let mut drained = self.expire(inside, now, role, &mut wakers);
            let evicted = inside.agenda.take_evicted();
            let mut next_work = inside.agenda.next_work();
            if drained == Drained::Fully && next_work > now {
                self.door.wake_time.raise(self.common.wake_time_for(next_work));
                drained = self.drain(inside, FILING_STEPS);
                next_work = inside.agenda.next_work();
            }
            match drained {
                Drained::Fully => (next_work, inside.agenda.next_alarm(), evicted),
                Drained::Partly => (now, now, evicted),
            }
        })?;
        self.request(next_work);

        let woken = wakers.len();
        wakers.into_iter().for_each(|waker| panics.contain(|| waker.wake()));
        Evicted::new(self, evicted).cancel(panics);
        Some(Turn { woken, next_alarm })
    }

    fn expire(
        &self,
        inside: &mut Inside,
        now: Moment,
        role: Role,
        wakers: &mut Vec<Waker>,
    ) -> Drained {
        let (order, ring) = (self.common.order, &self.runs.ring);
        let drained =
            self.drain(inside, if order == Order::Strict { usize::MAX } else { FILING_STEPS });
        inside.agenda.expire_alarms(now, Budget { due: ALARMS, moves: MOVES }, wakers);

        let was_empty = ring.len() == 0;
        if was_empty {
            self.runs.ring_since.store(now.micros(), Relaxed);
        }
        // Which task is first can only be said at the moment when one is about to start.
        let may_fill = order == Order::Loose || (role == Role::Runner && was_empty);
        let room = if may_fill { ring.room(&mut inside.filler) } else { 0 };
        let budget = Budget { due: room, moves: MOVES };
        inside.agenda.expire_tasks(now, order, budget, |task| ring.push(&mut inside.filler, task));
        drained
    }

    /// Takes one task from the ring and runs it, unless it was cancelled or postponed meanwhile.
    /// `now` has passed. `None` if the ring is empty, and otherwise whether a task ran.
    #[inline]
    pub(crate) fn run_next(&self, now: Moment, host: &impl Host) -> Option<bool> {
        let (clock, panics) = (&self.common.clock, host.panics());
        match self.runs.ring.pop()?.start(now, clock) {
            Start::Once(run) => {
                self.retire_task();
                let ending = run.call(clock, host);
                self.count_run(ending.returned());
                ending.publish(panics);
            }
            Start::Repeating(mut run) => {
                let lap = run.call(clock, host);
                self.count_run(lap.returned);
                match run.conclude(lap.then, panics) {
                    Conclusion::Again(requeue) => self.requeue(requeue),
                    Conclusion::Cancelled(ending) => ending.publish(panics),
                    Conclusion::Ended(ending) => {
                        self.retire_task();
                        ending.publish(panics);
                    }
                }
            }
            Start::Early(requeue) => {
                self.requeue(requeue);
                return Some(false);
            }
            Start::Cancelled => return Some(false),
        }
        Some(true)
    }

    fn requeue(&self, Requeue { entry, notice }: Requeue) {
        self.deliver(&entry, notice);
        if entry.follows_wall_clock() {
            self.follow_wall_clock(&entry);
        }
    }

    #[inline]
    fn retire_task(&self) {
        self.common.unreserve();
        // `tally` writes this word too. So either it sees our count, or we acquire `closed`.
        // Release: who sees the count sees the capacity freed.
        self.runs.retired.fetch_add(1, AcqRel);
        if self.is_closed() {
            self.common.watchdog.ring(Moment::ZERO);
        }
    }

    #[inline]
    fn count_run(&self, returned: bool) {
        // Relaxed: a statistic. It comes before the outcome, so that `join` implies it.
        self.runs.completed.fetch_add(u64::from(returned), Relaxed);
    }
}
