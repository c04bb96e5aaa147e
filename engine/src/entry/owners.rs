//! The engine's ways of owning an entry. Each lets go when it is dropped.

use super::layout::{Entry, Header};
use super::state::{INBOX, Phase, SHARD};
use std::mem;
use std::ops::Deref;
use std::ptr::NonNull;

/// Owns the `INBOX` bit, and with it the link.
pub(crate) struct Queued(pub(super) Entry);

/// Owns the `SHARD` bit. Dropping it while the entry still waits would lose the timer.
pub(crate) struct Held(pub(super) Entry);

/// Owns one reference.
pub(crate) struct Shared(Entry);

/// An owner turned into a pointer, to be kept in an atomic. Null for none.
pub(crate) type Link = *mut ();

/// What a shard finds when it takes an entry out of its inbox.
pub(crate) enum Arrival {
    /// It waits, and is the shard's to file.
    Waiting(Held),
    /// It was cancelled. Each cancel is reported exactly once.
    Cancelled,
    /// It is in the ring or further, where the runner will see what changed.
    Elsewhere,
}

impl Queued {
    /// Stays valid for as long as this owner does, in whatever form.
    #[inline]
    pub(crate) fn as_link(&self) -> Link {
        self.0.0.as_ptr().cast()
    }

    /// # Safety
    /// `link` is null, or stands for a forgotten `Queued` that the caller now owns.
    #[inline]
    pub(crate) unsafe fn from_link(link: Link) -> Option<Self> {
        NonNull::new(link.cast()).map(|header| Self(Entry(header)))
    }

    /// Sets the link to the next entry of a list, and returns the old one.
    #[inline]
    pub(crate) fn relink(&mut self, next: Link) -> Link {
        // SAFETY: the link belongs to the owner of the `INBOX` bit.
        self.header().link.with_mut(|link| unsafe { link.replace(next.cast::<Header>()).cast() })
    }

    /// Leaves the inbox. `filed` is the same entry, if the shard had it in the wheel.
    #[inline]
    pub(crate) fn arrive(self, filed: Option<Held>) -> Arrival {
        assert!(filed.as_ref().is_none_or(|held| held.0.0 == self.0.0));
        let (entry, was_filed) = (self.alias(), filed.is_some());
        let mine = if was_filed { INBOX | SHARD } else { INBOX };
        mem::forget((self, filed));

        let mut keep = false;
        let update = entry.state().update(|state| {
            keep = state.is(Phase::Waiting) && (was_filed || !state.has(SHARD));
            if keep {
                Some(state - INBOX + SHARD)
            } else {
                (state.owners() != mine).then(|| state - mine)
            }
        });
        let state = update.unwrap_or_else(|last| {
            // SAFETY: ours were the last owner bits.
            unsafe { entry.remove_ref() };
            last
        });
        match state.phase() {
            _ if keep => Arrival::Waiting(Held(entry)),
            Phase::Cancelled | Phase::Stopping => Arrival::Cancelled,
            _ => Arrival::Elsewhere,
        }
    }
}

impl Held {
    #[inline]
    pub(crate) fn into_link(self) -> Link {
        mem::ManuallyDrop::new(self).0.0.as_ptr().cast()
    }

    /// # Safety
    /// `link` is null, or came from [`into_link`](Self::into_link) and the caller now owns it.
    #[inline]
    pub(crate) unsafe fn from_link(link: Link) -> Option<Self> {
        NonNull::new(link.cast()).map(|header| Self(Entry(header)))
    }
}

impl Entry {
    pub(crate) fn share(&self) -> Shared {
        self.add_ref();
        Shared(self.alias())
    }
}

impl Clone for Shared {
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

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: this type owns a reference.
        unsafe { self.remove_ref() };
    }
}

macro_rules! deref_to_entry {
    ($($owner:ty),*) => {$(
        impl Deref for $owner {
            type Target = Entry;

            #[inline]
            fn deref(&self) -> &Entry {
                &self.0
            }
        }
    )*};
}
deref_to_entry!(Queued, Held, Shared);
