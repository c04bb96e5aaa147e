//! One record for each thread, which any thread can read without a lock.
//!
//! The list only grows. A thread that ends leaves its record as it is, for the next thread to take
//! over, so the list is as long as the most threads that there have been at once.

use crate::sync::{Arc, AtomicBool, AtomicPtr};
use crossbeam_utils::CachePadded;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub(crate) struct Registry<T> {
    /// Null, or from `Arc::into_raw`, and so is each `next`.
    first: AtomicPtr<Record<T>>,
    owns: PhantomData<Arc<T>>,
}

struct Record<T> {
    value: CachePadded<T>,
    in_use: AtomicBool,
    /// Relaxed: it is only written before the record is published.
    next: AtomicPtr<Record<T>>,
}

/// The use of one record, until this is dropped.
pub(crate) struct Registration<T>(Arc<Record<T>>);

impl<T> Registry<T> {
    pub(crate) fn new() -> Self {
        Self { first: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    /// Takes over a record that is free, or else adds one.
    pub(crate) fn register(&self, new: impl FnOnce() -> T) -> Registration<T> {
        for record in self.records() {
            // SAFETY: the list keeps a count of each record, which came from `Arc::into_raw`.
            unsafe {
                // Acquire: what the last user wrote to the value.
                if (*record).in_use.compare_exchange(false, true, Acquire, Relaxed).is_ok() {
                    Arc::increment_strong_count(record);
                    return Registration(Arc::from_raw(record));
                }
            }
        }
        let (value, next) = (CachePadded::new(new()), AtomicPtr::new(ptr::null_mut()));
        let record = Arc::new(Record { value, in_use: AtomicBool::new(true), next });
        let address = Arc::into_raw(Arc::clone(&record)).cast_mut();
        // Release: publishes the record. The older ones follow through the release sequence.
        let _ = self.first.fetch_update(Release, Relaxed, |first| {
            record.next.store(first, Relaxed);
            Some(address)
        });
        Registration(record)
    }

    /// Every record, those that are free included, always in the same order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        // SAFETY: records live as long as the list.
        self.records().map(|record| unsafe { &*(*record).value })
    }

    fn records(&self) -> impl Iterator<Item = *const Record<T>> + use<'_, T> {
        let some = |record: *mut Record<T>| (!record.is_null()).then_some(record.cast_const());
        // Acquire: pairs with the push in `register`.
        std::iter::successors(some(self.first.load(Acquire)), move |&record| {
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
        // Release: pairs with the CAS in `register`.
        self.0.in_use.store(false, Release);
    }
}
