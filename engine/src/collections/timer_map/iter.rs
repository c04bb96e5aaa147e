use super::Pair;
use crate::collections::cells::{CellIter, iterator};
use crate::collections::slab::{Page, Slab};
use std::{slice, vec};

/// The keys and values of a [`TimerMap`](super::TimerMap), in no particular order.
pub struct Iter<'a, K, V>(CellIter<slice::Iter<'a, Page<Pair<K, V>>>>);

impl<'a, K, V> Iter<'a, K, V> {
    pub(super) fn new(slab: &'a Slab<Pair<K, V>>) -> Self {
        Self(CellIter::new(slab.len(), slab.pages()))
    }
}

iterator!(<'a, K, V> Iter => (&'a K, &'a V), |cell, index| {
    cell.as_ref(index).map(|(_, pair)| (&pair.key, &pair.value))
});

impl<K, V> Clone for Iter<'_, K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Like [`Iter`], to change the values.
pub struct IterMut<'a, K, V>(CellIter<slice::IterMut<'a, Page<Pair<K, V>>>>);

impl<'a, K, V> IterMut<'a, K, V> {
    pub(super) fn new(slab: &'a mut Slab<Pair<K, V>>) -> Self {
        Self(CellIter::new(slab.len(), slab.pages_mut()))
    }
}

iterator!(<'a, K, V> IterMut => (&'a K, &'a mut V), |cell, index| {
    cell.as_mut(index).map(|(_, pair)| (&pair.key, &mut pair.value))
});

/// Everything that a [`TimerMap`](super::TimerMap) held, due or not, in no particular order.
pub struct IntoIter<K, V>(CellIter<vec::IntoIter<Page<Pair<K, V>>>>);

impl<K, V> IntoIter<K, V> {
    pub(super) fn new(slab: Slab<Pair<K, V>>) -> Self {
        Self(CellIter::new(slab.len(), slab.into_pages()))
    }
}

iterator!(<K, V> IntoIter => (K, V), |cell, _| {
    cell.into_entry().map(|entry| (entry.value.key, entry.value.value))
});
