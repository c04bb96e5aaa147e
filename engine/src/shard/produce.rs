//! What any thread may do to a shard. Nothing here waits for another thread.

use super::inbox::Gate;
use super::parts::Shard;
use crate::clock::{Deadline, Moment};
use crate::entry::{Alarm, Cancellation, Entry, Home, Joiner, Kind, Queued, Repeat, Reset, Unsent};
use crate::sync::MODEL;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;

/// Every so many pushes, a producer files the inbox itself. That bounds the inbox while the worker
/// sleeps or is stuck, and finds the entries still in the producer's cache.
const HELP_EVERY: u32 = if MODEL { 2 } else { 64 };
/// Enough for four times the pushes, so that helpers catch up after a pause.
const HELP_STEPS: usize = 8 * HELP_EVERY as usize;
/// How soon a worker takes over after a producer could not help.
const HELP_FALLBACK: Duration = Duration::from_millis(10);

/// A deadline this far past the wake time may skip the inbox. Nearer ones stay off the claim, which
/// the worker is about to need.
const DISTANT: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Closed,
    Full,
}

impl Shard {
    #[inline]
    pub(crate) fn schedule_once<F, T>(
        self: &Arc<Self>,
        aim: Deadline,
        body: F,
    ) -> Result<Joiner<T>, (Refusal, F)>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.admit(aim, body, Unsent::once)
    }

    pub(crate) fn schedule_repeating<R: Repeat>(
        self: &Arc<Self>,
        aim: Deadline,
        body: R,
    ) -> Result<Joiner<()>, (Refusal, R)> {
        self.admit(aim, body, Unsent::repeating)
    }

    #[inline]
    fn admit<B, T>(
        self: &Arc<Self>,
        aim: Deadline,
        body: B,
        allocate: impl FnOnce(B, Deadline, Home) -> Unsent<B, T>,
    ) -> Result<Joiner<T>, (Refusal, B)> {
        if !self.common.reserve() {
            return Err((if self.is_closed() { Refusal::Closed } else { Refusal::Full }, body));
        }
        let task = allocate(body, aim, self.home());
        let accepted = self.add_directly(task, aim.at).or_else(|task| self.post(task));
        match accepted {
            Ok(handle) => {
                self.announce(&handle, aim);
                Ok(handle)
            }
            Err(body) => {
                self.common.unreserve();
                Err((Refusal::Closed, body))
            }
        }
    }

    #[inline(never)]
    fn post<B, T>(&self, task: Unsent<B, T>) -> Result<Joiner<T>, B> {
        task.send(|entry| self.push(entry, Gate::Open))
    }

    /// The short cut for a distant deadline.
    #[inline]
    fn add_directly<B, T>(
        &self,
        task: Unsent<B, T>,
        deadline: Moment,
    ) -> Result<Joiner<T>, Unsent<B, T>> {
        if self.door.wake_time.is_after(deadline.before(DISTANT)) {
            return Err(task);
        }
        // The inbox takes twice the atomic operations. But it batches, which is better once threads
        // meet on a shard, and then it is seldom empty.
        if !self.door.inbox.is_clear() {
            return Err(task);
        }
        let mut task = Some(task);
        let added = self.inside.try_with(|inside| {
            // Ties keep their order, since nothing that this thread pushed is left to be filed.
            let (handle, entry) = task.take_if(|_| inside.intake.is_open_and_empty())?.hand_over();
            Some((handle, inside.agenda.add(entry)))
        });
        let Some((handle, next_work)) = added.flatten() else {
            return Err(task.expect("not taken"));
        };
        self.request(next_work);
        Ok(handle)
    }

    /// `None` if the engine has stopped.
    #[inline]
    pub(crate) fn arm(self: &Arc<Self>, aim: Deadline, waker: Waker) -> Option<Alarm> {
        let (alarm, entry) = Alarm::new(waker, aim, self.home());
        if let Err(_refused) = self.push(entry, Gate::Closed) {
            self.disarm(alarm);
            return None;
        }
        self.announce(&alarm, aim);
        Some(alarm)
    }

    #[inline]
    pub(crate) fn disarm(&self, alarm: Alarm) {
        let (notice, _waker) = alarm.abandon();
        self.notify(notice);
    }

    /// Cancels a task of this shard. Dropping the result runs user code.
    #[inline]
    pub(super) fn cancel_task<'a>(&self, task: &'a Entry) -> Option<Cancellation<'a>> {
        match self.strike(task) {
            Some(cancellation) => {
                self.common.unreserve();
                Some(cancellation)
            }
            None => self.cancel(task),
        }
    }

    /// The short cut for a task that is filed. A shutdown only hears of cancels through the inbox.
    #[inline]
    fn strike<'a>(&self, task: &'a Entry) -> Option<Cancellation<'a>> {
        if task.place() == Entry::FRESH {
            return None;
        }
        self.inside.try_with(|inside| (!self.is_closed()).then(|| inside.agenda.strike(task))?)?
    }

    /// Cancels any entry of this shard, by way of the inbox. Dropping the result runs user code.
    #[inline(never)]
    pub(super) fn cancel<'a>(&self, entry: &'a Entry) -> Option<Cancellation<'a>> {
        let (cancellation, notice) = entry.cancel()?;
        if entry.kind() != Kind::Alarm {
            self.common.unreserve();
        }
        self.notify(notice);
        Some(cancellation)
    }

    /// Moves an entry of this shard.
    #[inline]
    pub(crate) fn reset(&self, entry: &Entry, deadline: Moment) -> bool {
        self.follow_up(entry, entry.reset(deadline))
    }

    /// Aims a wall-clock entry by the clocks as they are now.
    pub(super) fn follow_wall_clock(&self, entry: &Entry) {
        let reading = self.common.clock.read();
        if self.follow_up(entry, entry.reestimate(reading)) {
            self.common.aimed_under(reading.skew());
        }
    }

    /// Brings a waiting entry, whose deadline others may be changing, to the shard's attention.
    pub(super) fn deliver(&self, entry: &Entry, notice: Option<Queued>) {
        self.notify(notice);
        // A second reset may have come between our CAS and our push. It left the push to us, and
        // its request may have been used up on an empty inbox. So ask for the deadline as it is now.
        self.request(entry.settled_deadline());
    }

    #[inline]
    fn follow_up(&self, entry: &Entry, reset: Reset) -> bool {
        match reset {
            Reset::Refused => return false,
            // The new deadline may be one that the shutdown does not wait for.
            Reset::Later if self.is_closed() => self.notify(entry.nudge()),
            Reset::Later => {}
            Reset::Earlier(notice) => self.deliver(entry, notice),
        }
        true
    }

    #[inline]
    fn announce(&self, entry: &Entry, aim: Deadline) {
        self.request(aim.at);
        if aim.wall.is_some() {
            self.follow_wall_clock(entry);
        }
    }

    #[inline]
    fn notify(&self, notice: Option<Queued>) {
        if let Some(notice) = notice {
            // A sealed shard has let go of the entry already, and needs no news of it.
            let _ = self.push(notice, Gate::Closed);
        }
    }

    #[inline]
    fn push(&self, entry: Queued, limit: Gate) -> Result<(), Queued> {
        if self.door.inbox.push(entry, limit)? == Gate::Closed {
            // This may be the cancel that the shutdown has been waiting for.
            self.common.watchdog.ring(Moment::ZERO);
        }
        let pushes = self.door.pushes.load(Relaxed) + 1;
        self.door.pushes.store(pushes % HELP_EVERY, Relaxed);
        if pushes == HELP_EVERY {
            self.help();
        }
        Ok(())
    }

    /// Files a bounded slice of the inbox. Fires nothing, and runs no user code.
    #[inline(never)]
    fn help(&self) {
        let filed = self.inside.try_with(|inside| self.file(inside, HELP_STEPS));
        self.request(filed.unwrap_or_else(|| self.common.clock.after(HELP_FALLBACK)));
    }

    #[inline]
    fn home(self: &Arc<Self>) -> Home {
        Home(Arc::as_ptr(self).cast())
    }
}
