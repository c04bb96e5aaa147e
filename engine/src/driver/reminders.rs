//! Wakers that our thread calls at times which their owners may change.
//!
//! An alarm would not do: a reminder is set in the middle of a call that sets an alarm, it must not
//! allocate there, and `stats()` must not count it.
#![cfg_attr(not(feature = "tokio"), allow(dead_code, reason = "only a tokio runtime has one"))]

use crate::clock::Moment;
use crate::shard::Shards;
use crate::sync::{Arc, AtomicU64, Mutex, Weak, lock};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Waker;

/// The reminders of one thread.
pub(crate) struct Reminders {
    /// The thread is their supervisor, and sleeps in their parker.
    shards: Arc<Shards>,
    list: Mutex<Vec<Weak<Reminder>>>,
}

pub(crate) struct Reminder {
    at: AtomicU64,
    waker: Waker,
    shards: Arc<Shards>,
}

impl Reminders {
    pub(crate) fn new(shards: Arc<Shards>) -> Self {
        Self { shards, list: Mutex::new(Vec::new()) }
    }

    /// A reminder that is not set yet.
    pub(crate) fn add(&self, waker: Waker) -> Arc<Reminder> {
        let at = AtomicU64::new(Moment::NEVER.micros());
        let reminder = Arc::new(Reminder { at, waker, shards: Arc::clone(&self.shards) });
        let mut list = lock(&self.list);
        list.retain(|reminder| reminder.upgrade().is_some());
        list.push(Arc::downgrade(&reminder));
        reminder
    }

    /// The earliest time that one is set for.
    pub(crate) fn next(&self) -> Moment {
        // Relaxed: the parker's fences order it, as they do a wake time.
        let at = |reminder: Arc<Reminder>| Moment::from_micros(reminder.at.load(Relaxed));
        lock(&self.list).iter().filter_map(Weak::upgrade).map(at).fold(Moment::NEVER, Moment::min)
    }

    /// Unsets a reminder that is due, and returns its waker.
    pub(crate) fn pop(&self, now: Moment) -> Option<Waker> {
        let unset = |at| (at <= now.micros()).then_some(Moment::NEVER.micros());
        // Acquire: the waker sees whatever the reminder was set for.
        let is_due =
            |reminder: &Arc<Reminder>| reminder.at.fetch_update(Acquire, Relaxed, unset).is_ok();
        let due = lock(&self.list).iter().filter_map(Weak::upgrade).find(is_due)?;
        Some(due.waker.clone())
    }
}

impl Reminder {
    /// Has the waker called at `at`, in place of any earlier setting. It takes no lock.
    pub(crate) fn set(&self, at: Moment) {
        // Release: pairs with `pop`.
        self.at.store(at.micros(), Release);
        self.shards.common().supervisor.unpark_by(at);
    }
}
