//! Ending the entries that a shutdown has turned away.

use super::parts::Shard;
use crate::entry::{Cancellation, Held, Salvaged};
use crate::panics::PanicHandler;

/// The entries still wait, until one of the methods here is called.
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

    /// All have their outcome before the first closure goes, whose destructor may wait for another.
    fn end(self, panics: &PanicHandler, mut dispose: impl FnMut(Cancellation<'_>)) {
        let mut won: Vec<_> =
            self.0.iter().filter_map(|(shard, entry)| shard.cancel(entry)).collect();
        won.iter_mut().for_each(|cancellation| panics.contain(|| cancellation.wake()));
        won.into_iter().for_each(|cancellation| panics.contain(|| dispose(cancellation)));
    }
}

impl FromIterator<Self> for Evicted<'_> {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}
