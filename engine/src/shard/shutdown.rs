//! Shutting a shard down: closing it, choosing which timers it keeps, and ending the others.

use super::Shard;
use super::inbox::Gate;
use crate::clock::Moment;
use crate::entry::{Cancellation, Entry, EntryType, Held, Salvaged};
use crate::panics::PanicHandler;
use std::mem;

impl Shard {
    /// Refuses new tasks from now on.
    pub(crate) fn close(&self) {
        self.common.close();
        self.inspect(Gate::Closed, |_| ());
    }

    /// Evicts the timers of a closed shard that `keep` does not allow, now and from now on. The limit also
    /// applies to the `due` tasks, which were taken from this shard but have not started.
    pub(crate) fn restrict(&self, keep: Keep, due: impl IntoIterator<Item = Held>) -> Evicted<'_> {
        self.inspect(Gate::Closed, |locked| {
            let ready = std::iter::from_fn(|| self.pop());
            due.into_iter().chain(ready).for_each(|task| locked.timers.insert(task));
            locked.timers.restrict(keep);
            Evicted::new(self, mem::take(&mut locked.timers.evicted))
        })
    }

    /// The one-shots that [`Keep::NO_TASKS`] has evicted so far.
    pub(crate) fn take_unstarted(&self) -> Evicted<'_> {
        self.inspect(Gate::Closed, |locked| {
            Evicted::new(self, mem::take(&mut locked.timers.unstarted))
        })
    }

    /// Refuses everything from now on, and sends the alarms away. Only once no task is pending.
    pub(crate) fn seal(&self, panics: &PanicHandler) {
        self.inspect(Gate::Sealed, |_| ());
        Evicted::from_iter([self.restrict(Keep::NOTHING, None), self.take_unstarted()])
            .cancel(panics);
    }
}

/// For each [`EntryType`], the latest deadline that is kept. `None` keeps none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keep([Option<Moment>; 3]);

impl Keep {
    const NOTHING: Self = Self([None; 3]);
    pub(crate) const NO_TASKS: Self = Self::NOTHING.with(EntryType::Alarm, Some(Moment::NEVER));

    pub(crate) fn one_shots_until(deadline: Moment) -> Self {
        Self::NO_TASKS.with(EntryType::Once, Some(deadline.min(Moment::LAST)))
    }

    pub(crate) fn with_repeating(self, keep: bool) -> Self {
        self.with(EntryType::Repeating, keep.then_some(Moment::LAST))
    }

    const fn with(mut self, entry_type: EntryType, latest: Option<Moment>) -> Self {
        self.0[entry_type as usize] = latest;
        self
    }

    /// What both allow.
    pub(crate) fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|entry_type| self.0[entry_type].min(other.0[entry_type])))
    }

    /// Whether an entry that is not allowed goes back to the caller of `shutdown_now`.
    pub(super) fn hands_back(self, entry: &Entry) -> bool {
        self.0[EntryType::Once as usize].is_none() && entry.entry_type() == EntryType::Once
    }

    /// If this call misses a `reset`, the `reset` sees the shard as closed, and posts a notice. So no
    /// task is moved past the limit unseen.
    pub(crate) fn allows(self, entry: &Entry) -> bool {
        self.0[entry.entry_type() as usize].is_some_and(|latest| entry.settled_deadline() <= latest)
    }
}

/// Entries that a shard has turned away. They still wait, until one of the methods here is called.
#[must_use]
pub(crate) struct Evicted<'a>(Vec<(&'a Shard, Held)>);

impl<'a> Evicted<'a> {
    pub(super) fn new(shard: &'a Shard, entries: Vec<Held>) -> Self {
        Self(entries.into_iter().map(|entry| (shard, entry)).collect())
    }

    pub(crate) fn cancel(self, panics: &PanicHandler) {
        self.end(panics, |cancellation| drop(cancellation));
    }

    /// Cancels them all, but keeps the closures of the one-shots.
    pub(crate) fn salvage(self, panics: &PanicHandler) -> Vec<Salvaged> {
        let mut salvaged = Vec::new();
        self.end(panics, |cancellation| salvaged.extend(cancellation.salvage()));
        salvaged
    }

    /// All entries have their outcome before the first closure goes, whose destructor may wait for another.
    fn end(mut self, panics: &PanicHandler, mut dispose: impl FnMut(Cancellation<'_>)) {
        self.0.sort_by_cached_key(|(_, entry)| (entry.deadline_hint(), entry.sequence()));
        let cancel =
            |(shard, entry)| Shard::with_producer(shard, |producer| producer.cancel(entry));
        let mut won: Vec<_> =
            self.0.iter().map(|(shard, entry)| (*shard, &**entry)).filter_map(cancel).collect();
        won.iter_mut().for_each(|cancellation| panics.contain(|| cancellation.wake()));
        won.into_iter().for_each(|cancellation| panics.contain(|| dispose(cancellation)));
    }
}

impl FromIterator<Self> for Evicted<'_> {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}
