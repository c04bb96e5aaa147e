//! What any thread may do: set, move and cancel timers. Nothing here waits for another thread.

use super::appender::{Appender, Destination};
use super::counters::{Counter, Counters};
use super::inbox::{Gate, Inbox, Pushed};
use super::local::ShardsHandle;
use super::urgency::TIDY_DELAY;
use super::{Common, Routing, Shard, Shards};
use crate::clock::{Moment, Resolution};
use crate::entry::{
    Alarm, Basis, Cancellation, Deadline, Entry, EntryType, Home, Joiner, Queued, Reset, Timing,
    Unconfirmed, Unsorted,
};
use crate::sync::{Arc, Registration};
use std::ops::Range;
use std::task::Waker;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Closed,
    Full,
}

/// One thread's state for one set of shards.
pub(super) struct Producer {
    /// One for each shard, or one for all: see [`Routing`].
    appenders: Box<[Appender]>,
    pub(super) counters: Registration<Counters>,
    addresses: Range<usize>,
    pub(super) common: Arc<Common>,
    shards: ShardsHandle,
    /// The handle of a future that has been dropped, which saves the next future two atomic operations.
    spare: Option<ShardsHandle>,
}

/// The timer has started or is finished, so it cannot be reset.
pub(super) struct TooLate;

impl Shards {
    /// Sets a task, or gives its body back.
    ///
    /// Once the task can run, this call uses the entry only through a reference of its own. So
    /// `allocate` may give the handle away, to a task that frees it.
    #[inline(always)]
    pub(crate) fn admit<B, T>(
        &self,
        entry_type: EntryType,
        deadline: Deadline,
        resolution: Resolution,
        body: B,
        allocate: impl FnOnce(B, Timing) -> (Unconfirmed<B, T>, Unsorted),
    ) -> Result<Joiner<T>, (Refusal, B)> {
        // The inbox decides the race with a shutdown. But an alarm or a reset may push this thread's
        // segment onto a closed inbox, and a task behind them needs no push. This check refuses such a
        // task, because the earlier push has acquired `Common::closed`.
        if self.common.is_closed() || self.common.is_inherited() {
            return Err((Refusal::Closed, body));
        }
        if !self.common.reserve() {
            return Err((Refusal::Full, body));
        }
        let sequence = self.common.next_sequence();
        let (task, entry) = allocate(body, Timing { deadline, resolution, sequence });
        let mut _keeps_the_entry = None;
        let appended = self[0].with_producer(|producer| {
            producer.counters.added[entry_type as usize].add(1);
            let before_a_push = || _keeps_the_entry = Some(task.handle.share());
            producer.appenders[0].append(self, entry, deadline.at, Gate::Open, before_a_push)
        });
        let Err(_keeps_the_cell) = appended else { return Ok(task.handle) };
        match self.withdraw(entry_type, task) {
            Ok(body) => Err((Refusal::Closed, body)),
            Err(accepted_after_all) => Ok(accepted_after_all),
        }
    }

    #[cold]
    fn withdraw<B, T>(
        &self,
        entry_type: EntryType,
        task: Unconfirmed<B, T>,
    ) -> Result<B, Joiner<T>> {
        let body = task.withdraw()?;
        self[0].with_producer(|producer| {
            self.common.unreserve();
            producer.counters.withdrawn[entry_type as usize].add(1);
        });
        Ok(body)
    }

    /// Replaces the estimated deadline of a task of these shards. False if it has none by now.
    pub(crate) fn revise(&self, task: &Entry, estimate: impl Fn(Basis, Moment) -> Moment) -> bool {
        let reset = task.revise(estimate);
        self[0].with_producer(|producer| producer.follow_up(task, reset)).is_ok()
    }

    /// Has the calling thread's timers go to the shard at `index`.
    pub(crate) fn adopt(&self, index: usize) {
        self[0]
            .with_producer(|producer| producer.appenders[0].target = Destination::Any(Some(index)));
    }

    /// A handle on these shards that writes no reference count of another thread.
    #[inline]
    pub(crate) fn handle(&self) -> ShardsHandle {
        self[0].with_producer(|producer| {
            producer.spare.take().unwrap_or_else(|| producer.shards.clone())
        })
    }

    /// Sets an alarm in the shard at `index`, which is zero under [`Routing::Free`]. `None` if the engine has stopped.
    #[inline]
    pub(crate) fn arm(&self, index: usize, deadline: Moment, waker: Waker) -> Option<Alarm> {
        if self.common.is_inherited() {
            return None;
        }
        let (alarm, entry) = Alarm::new(waker, deadline);
        let appended = self[0].with_producer(|producer| {
            producer.counters.added[EntryType::Alarm as usize].add(1);
            producer.appenders[index].append(self, entry, deadline, Gate::Closed, || ())
        });
        if let Err(_keeps_the_cell) = appended {
            self.disarm(alarm);
            return None;
        }
        Some(alarm)
    }

    /// Cancels an alarm, and returns its waker unless the waker has been called.
    #[inline]
    pub(crate) fn disarm(&self, alarm: Alarm) -> Option<Waker> {
        if alarm.is_finished() {
            return None;
        }
        self[0].with_producer(|producer| producer.cancel(&alarm))?.take_waker()
    }

    /// Counts a future that has waited, and is ready now.
    #[inline]
    pub(crate) fn count_ready(&self, lateness: Duration) {
        self[0].with_producer(|producer| {
            producer.counters.future_lateness.record(lateness.as_micros() as u64)
        });
    }

    /// False if the alarm has fired or has been cancelled, and so has woken its task.
    #[inline]
    pub(crate) fn reset_alarm(&self, alarm: &Alarm, deadline: Moment) -> bool {
        match alarm.reset(deadline) {
            Reset::Later => true,
            reset => self[0].with_producer(|producer| producer.follow_up(alarm, reset)).is_ok(),
        }
    }
}

impl Producer {
    pub(super) fn new(shards: Arc<Shards>) -> Self {
        let Range { start, end } = shards.as_ptr_range();
        let now = shards.common.clock.moment();
        let appender = |target| Appender::new(now, target);
        Self {
            appenders: match shards.routing {
                Routing::Free => [appender(Destination::Any(None))].into(),
                Routing::ByCaller => {
                    (0..shards.len()).map(Destination::Only).map(appender).collect()
                }
            },
            counters: shards.common.counters.register(Counters::default),
            addresses: start.addr()..end.addr(),
            common: Arc::clone(&shards.common),
            shards: ShardsHandle::new(shards),
            spare: None,
        }
    }

    #[inline]
    pub(super) fn has_shard(&self, home: Home) -> bool {
        self.addresses.contains(&home.0.addr())
    }

    /// The index of the shard that has `entry`, which must belong to this set.
    #[inline]
    fn index_of(&self, entry: &Entry) -> usize {
        (entry.home().0.addr() - self.addresses.start) / size_of::<Shard>()
    }

    /// Cancels an entry of this engine. Dropping the result runs user code.
    #[inline]
    pub(super) fn cancel<'a>(&self, entry: &'a Entry) -> Option<Cancellation<'a>> {
        let (cancellation, notice) = entry.cancel()?;
        if let Some(notice) = notice {
            let shard = &self.shards[self.index_of(&notice)];
            // A sealed shard has let go of the entry already, and needs no notice.
            shard.post(&shard.inboxes.cancelled, notice);
        }
        self.count_end(entry.entry_type(), |counters| &counters.cancelled);
        Some(cancellation)
    }

    pub(super) fn keep_spare(&mut self, handle: ShardsHandle) {
        self.spare = Some(handle);
    }

    /// Counts a timer that is no longer pending, for which a shutdown may be waiting.
    #[inline(always)]
    pub(super) fn count_end(
        &self,
        entry_type: EntryType,
        how: impl Fn(&Counters) -> &[Counter; 3],
    ) {
        let (common, is_task) = (&*self.common, entry_type != EntryType::Alarm);
        if is_task {
            common.unreserve();
        }
        how(&self.counters)[entry_type as usize].add(1);
        // Without a fence this can miss a shutdown that begins just now, so the watchdog keeps looking.
        if is_task && common.is_closed() {
            common.supervisor.unpark();
        }
    }

    /// Tells the shard of a reset, if the shard must know.
    ///
    /// An alarm that a sealed shard turns away is cancelled, so that its task moves it elsewhere.
    /// Dropping the cancellation runs user code.
    #[inline(always)]
    pub(super) fn follow_up<'a>(
        &mut self,
        entry: &'a Entry,
        reset: Reset,
    ) -> Result<Option<Cancellation<'a>>, TooLate> {
        let notice = match reset {
            Reset::Refused => return Err(TooLate),
            // The new deadline may be one that the shutdown does not wait for.
            Reset::Later if self.common.is_closed() => entry.notify(),
            Reset::Later => return Ok(None),
            Reset::Earlier(notice) => notice,
            Reset::Detached(detached) => {
                let index = self.index_of(entry).min(self.appenders.len() - 1);
                let (appender, deadline) = (&mut self.appenders[index], entry.deadline_hint());
                let appended = appender.append_again(&self.shards, detached, deadline);
                return Ok(appended.as_ref().err().and_then(|_keeps_the_cell| self.cancel(entry)));
            }
        };
        let is_delivered = self.shards[self.index_of(entry)].deliver(entry, notice);
        Ok(if is_delivered { None } else { self.cancel(entry) })
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        self.appenders.iter_mut().for_each(|appender| appender.close(&self.shards));
    }
}

impl Shard {
    /// Brings a waiting entry, whose deadline others may be changing, to the shard's attention. False
    /// if the shard is sealed.
    fn deliver(&self, entry: &Entry, notice: Option<Queued>) -> bool {
        match notice.map(|notice| self.post(&self.inboxes.moved, notice)) {
            Some(None) => return false,
            Some(Some(Pushed { gate: Gate::Closed, .. })) => self.request(Moment::ZERO),
            // A second reset may have come between our CAS and our push. The second left the push to us, and
            // its request may have been used up on an empty inbox. So ask for the deadline as it is now.
            _ => self.request(entry.settled_deadline()),
        }
        true
    }

    #[inline]
    fn post(&self, inbox: &Inbox<Queued>, notice: Queued) -> Option<Pushed> {
        let pushed = inbox.post(notice)?;
        if pushed.was_empty {
            self.request(self.common.clock.after(TIDY_DELAY));
        }
        Some(pushed)
    }
}
