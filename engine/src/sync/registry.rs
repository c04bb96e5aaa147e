//! One record for each thread, which any thread can read without a lock.
//!
//! The list only grows. A thread that ends leaves its record as it is, for a later thread to take
//! over. A new thread searches only if a good share of the records is free, so its search is short on
//! average, and the list is little longer than the most threads that there have been at once.

use crate::sync::{Arc, AtomicBool, AtomicPtr};
use crossbeam_utils::CachePadded;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A new thread searches if one record in this many is free. A greater number would keep the list
/// shorter, and make the searches longer.
const SEARCH_SHARE: usize = 8;

pub(crate) struct Registry<T> {
    /// Null, or from `Arc::into_raw`, and so is each `next`.
    first: AtomicPtr<ThreadRecord<T>>,
    /// Null, or the record at which the last search has ended. The next one starts there.
    cursor: AtomicPtr<ThreadRecord<T>>,
    counts: std::sync::Arc<Counts>,
    owns: PhantomData<Arc<T>>,
}

/// Relaxed: the counts only say whether to search.
#[derive(Default)]
struct Counts {
    records: AtomicUsize,
    in_use: AtomicUsize,
}

struct ThreadRecord<T> {
    value: CachePadded<T>,
    in_use: AtomicBool,
    /// Relaxed: the link is only written before the record is published.
    next: AtomicPtr<ThreadRecord<T>>,
}

/// The use of one record, until this is dropped.
pub(crate) struct Registration<T>(Arc<ThreadRecord<T>>, std::sync::Arc<Counts>);

impl<T> Registry<T> {
    pub(crate) fn new() -> Self {
        let (first, cursor) = Default::default();
        Self { first, cursor, counts: std::sync::Arc::default(), owns: PhantomData }
    }

    /// Takes over a record that is free, or else adds one.
    pub(crate) fn register(&self, new: impl FnOnce() -> T) -> Registration<T> {
        let records = self.counts.records.load(Relaxed);
        let free = records.saturating_sub(self.counts.in_use.fetch_add(1, Relaxed));
        let found = (free * SEARCH_SHARE >= records).then(|| self.take_over()).flatten();
        Registration(found.unwrap_or_else(|| self.add(new)), std::sync::Arc::clone(&self.counts))
    }

    fn take_over(&self) -> Option<Arc<ThreadRecord<T>>> {
        // Acquire: the records from there on, as for `first`.
        let mut records = self.records_from(self.cursor.load(Acquire)).chain(self.records());
        // SAFETY: the list keeps a count of each record, which came from `Arc::into_raw`.
        unsafe {
            // Acquire: what the last user wrote to the value.
            let claim =
                |in_use: &AtomicBool| in_use.compare_exchange(false, true, Acquire, Relaxed);
            let record = records.find(|&record| claim(&(*record).in_use).is_ok())?;
            self.cursor.store(record.cast_mut(), Release);
            Arc::increment_strong_count(record);
            Some(Arc::from_raw(record))
        }
    }

    fn add(&self, new: impl FnOnce() -> T) -> Arc<ThreadRecord<T>> {
        self.counts.records.fetch_add(1, Relaxed);
        let (value, next) = (CachePadded::new(new()), AtomicPtr::default());
        let record = Arc::new(ThreadRecord { value, in_use: AtomicBool::new(true), next });
        let address = Arc::into_raw(Arc::clone(&record)).cast_mut();
        // Release: publishes the record. The older ones follow through the release sequence.
        let _ = self.first.fetch_update(Release, Relaxed, |first| {
            record.next.store(first, Relaxed);
            Some(address)
        });
        record
    }

    /// Every record, free or not, always in the same order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        // SAFETY: records live as long as the list.
        self.records().map(|record| unsafe { &*(*record).value })
    }

    fn records(&self) -> impl Iterator<Item = *const ThreadRecord<T>> + use<'_, T> {
        // Acquire: pairs with the push in `add`.
        self.records_from(self.first.load(Acquire))
    }

    fn records_from(
        &self,
        start: *mut ThreadRecord<T>,
    ) -> impl Iterator<Item = *const ThreadRecord<T>> + use<'_, T> {
        let some =
            |record: *mut ThreadRecord<T>| (!record.is_null()).then_some(record.cast_const());
        std::iter::successors(some(start), move |&record| {
            // SAFETY: records live as long as the list.
            some(unsafe { (*record).next.load(Relaxed) })
        })
    }
}

impl<T> Drop for Registry<T> {
    fn drop(&mut self) {
        // SAFETY: this is the list's own count. `successors` has read `next` by now.
        self.records().for_each(|record| drop(unsafe { Arc::from_raw(record) }));
    }
}

impl<T> Deref for Registration<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T> Drop for Registration<T> {
    fn drop(&mut self) {
        // Release: pairs with the CAS in `take_over`.
        self.0.in_use.store(false, Release);
        self.1.in_use.fetch_sub(1, Relaxed);
    }
}
