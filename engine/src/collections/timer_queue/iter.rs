use crate::collections::cells::{CellIter, iterator};
use crate::collections::slab::{Cell, Key, Page, Slab};
use std::{slice, vec};

/// The keys and values of a [`TimerQueue`](super::TimerQueue), in no particular order.
pub struct Iter<'a, T>(CellIter<slice::Iter<'a, Page<T>>>);

impl<'a, T> Iter<'a, T> {
    pub(super) fn new(slab: &'a Slab<T>) -> Self {
        Self(CellIter::new(slab.len(), slab.pages()))
    }
}

iterator!(<'a, T> Iter => (Key, &'a T), Cell::as_ref);

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Like [`Iter`], to change the values.
pub struct IterMut<'a, T>(CellIter<slice::IterMut<'a, Page<T>>>);

impl<'a, T> IterMut<'a, T> {
    pub(super) fn new(slab: &'a mut Slab<T>) -> Self {
        Self(CellIter::new(slab.len(), slab.pages_mut()))
    }
}

iterator!(<'a, T> IterMut => (Key, &'a mut T), Cell::as_mut);

/// Everything that a [`TimerQueue`](super::TimerQueue) held, due or not, in no particular order.
pub struct IntoIter<T>(CellIter<vec::IntoIter<Page<T>>>);

impl<T> IntoIter<T> {
    pub(super) fn new(slab: Slab<T>) -> Self {
        Self(CellIter::new(slab.len(), slab.into_pages()))
    }
}

iterator!(<T> IntoIter => T, |cell, _| cell.into_entry().map(|entry| entry.value));
