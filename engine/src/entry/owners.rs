//! The engine's ways of owning an entry. Each lets go when it is dropped.

use super::layout::Entry;
use super::state::{INBOX, Phase, SHARD};
use std::mem;
use std::ptr::NonNull;

/// Owns the `INBOX` bit, and so the entry's link.
pub(crate) struct Queued(pub(super) Entry);

/// Owns the `SHARD` bit. Dropping this while the entry still waits would lose the timer.
pub(crate) struct Held(pub(super) Entry);

/// Owns one reference.
pub(crate) struct Reference(pub(super) Entry);

/// What a shard finds in a cell or in an inbox.
pub(crate) enum Found {
    /// A timer to insert.
    Entry(Held),
    /// A cancelled or finished entry. Dropping this reference may free the entry.
    Leftover(Reference),
}

/// An owner turned into a pointer, to be kept in an atomic. Null for none.
pub(crate) type RawLink = *mut ();

/// An owning pointer to something with room for a link.
///
/// # Safety
/// `as_link` is aligned to at least four, and `from_link` undoes it.
pub(crate) unsafe trait Node: Sized + Send {
    fn as_link(&self) -> RawLink;

    /// # Safety
    /// `link` is null, or stands for a forgotten `Self` that the caller now owns.
    unsafe fn from_link(link: RawLink) -> Option<Self>;

    /// Sets the link, and returns the old one.
    ///
    /// # Safety
    /// The caller has the right to the link.
    unsafe fn relink(&mut self, next: RawLink) -> RawLink;
}

// SAFETY: an entry's header is aligned like its state word.
unsafe impl Node for Queued {
    #[inline]
    fn as_link(&self) -> RawLink {
        self.0.0.as_ptr().cast()
    }

    #[inline]
    unsafe fn from_link(link: RawLink) -> Option<Self> {
        NonNull::new(link.cast()).map(|header| Self(Entry(header)))
    }

    #[inline]
    unsafe fn relink(&mut self, next: RawLink) -> RawLink {
        // SAFETY: the link belongs to the owner of the `INBOX` bit.
        self.header().link.with_mut(|link| unsafe { link.replace(next) })
    }
}

impl Queued {
    /// Leaves the inbox. `sorted` is the same entry, if the shard has just taken it out of the wheel.
    ///
    /// One CAS clears `INBOX` and reads the phase. So a change either is seen here, or finds the flag
    /// clear and posts a new notice, and none is lost in between.
    ///
    /// The shard gets no entry to insert if the timer has been cancelled. Nor does it if a due task has
    /// left the wheel, which guards against a second run: the thread that starts the task sees the change.
    #[inline]
    pub(crate) fn arrive(self, sorted: Option<Held>) -> Option<Found> {
        assert!(sorted.as_ref().is_none_or(|held| held.0.0 == self.0.0));
        let (entry, was_sorted) = (self.alias(), sorted.is_some());
        let mine = if was_sorted { INBOX | SHARD } else { INBOX };
        mem::forget((self, sorted));

        let mut keep = false;
        let update = entry.state().update(|state| {
            keep = state.is(Phase::Waiting) && (was_sorted || !state.has(SHARD));
            if keep {
                Some(state - INBOX + SHARD)
            } else {
                (state.owners() != mine).then(|| state - mine)
            }
        });
        match update {
            // Ours were the last owner bits, so their common reference is ours too.
            Err(_) => Some(Found::Leftover(Reference(entry))),
            Ok(_) => keep.then(|| Found::Entry(Held(entry))),
        }
    }
}

impl Held {
    #[inline]
    pub(crate) fn into_link(self) -> RawLink {
        mem::ManuallyDrop::new(self).0.0.as_ptr().cast()
    }

    /// # Safety
    /// `link` is null, or came from [`into_link`](Self::into_link) and the caller now owns it.
    #[inline]
    pub(crate) unsafe fn from_link(link: RawLink) -> Option<Self> {
        NonNull::new(link.cast()).map(|header| Self(Entry(header)))
    }
}

impl Entry {
    pub(crate) fn share(&self) -> Reference {
        self.add_ref();
        Reference(self.alias())
    }
}

impl Clone for Reference {
    fn clone(&self) -> Self {
        self.share()
    }
}

impl Drop for Queued {
    fn drop(&mut self) {
        // SAFETY: this type owns the bit.
        unsafe { self.release(INBOX) };
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this type owns the bit.
        unsafe { self.release(SHARD) };
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: this type owns a reference.
        unsafe { self.remove_ref() };
    }
}

macro_rules! deref_to_entry {
    ($($owner:ident $(<$output:ident>)?),*) => {$(
        impl$(<$output>)? std::ops::Deref for $owner$(<$output>)? {
            type Target = Entry;

            #[inline]
            fn deref(&self) -> &Entry {
                &self.0
            }
        }
    )*};
}
pub(super) use deref_to_entry;

deref_to_entry!(Queued, Held, Reference);
