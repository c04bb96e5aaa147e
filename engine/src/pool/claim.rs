//! Keeping one kind of task from the threads that are held back.
//!
//! The backlog knows only the runs that the watchdog has seen, so a burst of a new kind could take every
//! thread. Each thread therefore claims a kind before it starts a task. Once the pool has more threads than
//! one kind may occupy, it also counts the other claims.
//!
//! A claim is a store, a fence and loads. Of any two threads, the one with the later fence sees the other's
//! claim, and also its start, since a thread is counted before it runs. So the last of too many gives up.

use crate::entry::Kind;
use crate::sync::{AtomicU64, fence};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// No kind is zero, because a kind is an address.
const NONE: u64 = 0;

/// The kind that a thread may run. Only that thread writes it.
pub(crate) struct Claim(AtomicU64);

impl Claim {
    pub(crate) fn new() -> Self {
        Self(AtomicU64::new(NONE))
    }

    /// False if more than `limit` threads might then be in `kind`. Several may be refused at once.
    ///
    /// `all` gives the claim of every thread, or nothing if there are no more than `limit` threads.
    #[inline]
    pub(crate) fn take<'a, I>(
        &self,
        kind: Kind,
        limit: usize,
        all: impl FnOnce() -> Option<I>,
    ) -> bool
    where
        I: Iterator<Item = &'a Self>,
    {
        if self.is_for(kind) {
            return true;
        }
        self.0.store(kind.0 as u64, Relaxed);
        fence(SeqCst);
        let is_granted =
            all().is_none_or(|all| all.filter(|claim| claim.is_for(kind)).count() <= limit);
        if !is_granted {
            self.release();
        }
        is_granted
    }

    #[inline]
    pub(crate) fn release(&self) {
        self.0.store(NONE, Relaxed);
    }

    #[inline]
    fn is_for(&self, kind: Kind) -> bool {
        self.0.load(Relaxed) == kind.0 as u64
    }
}
