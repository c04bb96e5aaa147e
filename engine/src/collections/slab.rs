//! Where the values live.
//!
//! The cells are in pages, so that growing copies little and never doubles the memory. Each cell
//! counts its generations, so that a [`Key`] outlives its value harmlessly.

use crate::cpu;
use crate::wheel::{ItemStore, Place, Time};
use std::num::NonZeroU32;
use std::{fmt, mem, slice, vec};

pub(super) const PAGE: usize = 1024;
/// With this many, every cell's number and the one after it fit an [`Index`].
const MAX_PAGES: usize = u32::MAX as usize / PAGE;

/// The generation of a cell that has used them all up, and stays vacant for good.
const RETIRED: NonZeroU32 = NonZeroU32::MAX;

/// Names one value in a [`TimerQueue`](super::TimerQueue).
///
/// Once the value has expired or been removed, the key is stale for good: the queue never gives the
/// same key out twice. Keys of different queues can be equal, so use each with its own queue.
/// A key takes 8 bytes, and so does an `Option<Key>`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    index: Index,
    generation: NonZeroU32,
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({}v{})", self.index.number(), self.generation)
    }
}

impl Key {
    #[inline]
    pub(super) fn index(self) -> Index {
        self.index
    }
}

/// A cell's number plus one, which lets the wheel keep an `Option<Index>` in four bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Index(NonZeroU32);

impl Index {
    #[inline]
    pub(super) fn new(number: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(number as u32))
    }

    #[inline]
    pub(super) fn number(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Clone)]
pub(super) struct Occupant<T> {
    pub(super) value: T,
    pub(super) deadline: Time,
    pub(super) place: Place,
    generation: NonZeroU32,
}

impl<T> Occupant<T> {
    #[inline]
    pub(super) fn generation(&self) -> NonZeroU32 {
        self.generation
    }

    /// All that is needed to unlink the entry, without borrowing it.
    #[inline]
    pub(super) fn link(&self) -> Occupant<()> {
        Occupant {
            value: (),
            deadline: self.deadline,
            place: self.place,
            generation: self.generation,
        }
    }
}

#[derive(Clone)]
pub(super) enum Cell<T> {
    Occupied(Occupant<T>),
    /// `generation` is that of the cell's next value.
    Vacant {
        generation: NonZeroU32,
        next: Option<Index>,
    },
}

/// Up to [`PAGE`] cells.
pub(super) type Page<T> = Vec<Cell<T>>;

#[derive(Clone)]
pub(super) struct Slab<T> {
    pages: Vec<Page<T>>,
    /// For each page, the generation that its new cells start at. It is later than any that its
    /// freed cells had, so that shrinking and growing again cannot revive a stale key.
    first_generations: Vec<NonZeroU32>,
    /// The pages before this one have all their cells.
    growing: usize,
    first_vacant: Option<Index>,
    len: usize,
    capacity: usize,
}

impl<T> Slab<T> {
    pub(super) fn new() -> Self {
        Self {
            pages: Vec::new(),
            first_generations: Vec::new(),
            growing: 0,
            first_vacant: None,
            len: 0,
            capacity: 0,
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// `link` is told the value's index, and returns its place.
    #[inline(always)]
    pub(super) fn insert(
        &mut self,
        value: T,
        deadline: Time,
        link: impl FnOnce(Index) -> Place,
    ) -> Key {
        if self.first_vacant.is_none() {
            self.grow(self.capacity.max(4));
        }
        let index = self.first_vacant.expect("grown");
        let Some(cell @ &mut Cell::Vacant { generation, next }) = self.cell_mut(index) else {
            unreachable!("a cell on the vacant list is not vacant")
        };
        *cell = Cell::Occupied(Occupant { value, deadline, place: link(index), generation });
        self.first_vacant = next;
        self.len += 1;
        Key { index, generation }
    }

    /// Takes out the entry at `index`, if there is one and `is_wanted`.
    #[inline(always)]
    pub(super) fn remove_if(
        &mut self,
        index: Index,
        is_wanted: impl FnOnce(Key, &mut T) -> bool,
    ) -> Option<Occupant<T>> {
        let next = self.first_vacant;
        let cell = self.cell_mut(index)?;
        let (key, value) = cell.as_mut(index)?;
        if !is_wanted(key, value) {
            return None;
        }
        let generation = key.generation.saturating_add(1);
        let before = mem::replace(cell, Cell::Vacant { generation, next });
        if generation == RETIRED {
            self.capacity -= 1;
        } else {
            self.first_vacant = Some(index);
        }
        self.len -= 1;
        before.into_entry()
    }

    #[inline]
    pub(super) fn get(&self, key: Key) -> Option<&Occupant<T>> {
        self.at(key.index).filter(|entry| entry.generation == key.generation)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, key: Key) -> Option<&mut Occupant<T>> {
        self.at_mut(key.index).filter(|entry| entry.generation == key.generation)
    }

    /// The key and the value at `index`, which must have one.
    #[inline]
    pub(super) fn key_value(&self, index: Index) -> (Key, &T) {
        self.cell(index).and_then(|cell| cell.as_ref(index)).expect("the index of a value")
    }

    /// Every index that may have an entry.
    pub(super) fn indices(&self) -> impl Iterator<Item = Index> + use<T> {
        (0..self.end()).map(Index::new)
    }

    /// The number after that of the last cell.
    pub(super) fn end(&self) -> usize {
        self.pages.last().map_or(0, |last| (self.pages.len() - 1) * PAGE + last.len())
    }

    pub(super) fn reserve(&mut self, additional: usize) {
        let wanted = self.len.saturating_add(additional);
        assert!(wanted <= MAX_PAGES * PAGE, "capacity overflow: {wanted} timers are too many");
        while self.capacity < wanted {
            self.grow((wanted - self.capacity).max(self.capacity));
        }
    }

    /// Gives up the vacant cells at the end of each page.
    pub(super) fn shrink_to_fit(&mut self) {
        (self.growing, self.first_vacant, self.capacity) = (0, None, self.len);
        for (number, page) in self.pages.iter_mut().enumerate().rev() {
            let first_generation = &mut self.first_generations[number];
            while let Some(generation) = page.last().and_then(Cell::next_generation) {
                *first_generation = generation.max(*first_generation);
                page.pop();
            }
            page.shrink_to_fit();
            for (offset, cell) in page.iter_mut().enumerate().rev() {
                if let Some(generation) = cell.next_generation() {
                    let next = self.first_vacant.replace(Index::new(number * PAGE + offset));
                    *cell = Cell::Vacant { generation, next };
                    self.capacity += 1;
                }
            }
        }
        let in_use = self.pages.iter().rposition(|page| !page.is_empty());
        self.pages.truncate(in_use.map_or(0, |last| last + 1));
        self.pages.shrink_to_fit();
    }

    /// Adds at least one vacant cell and at most `wanted`, all in one page.
    #[cold]
    fn grow(&mut self, wanted: usize) {
        while self.pages.get(self.growing).is_some_and(|page| page.len() == PAGE) {
            self.growing += 1;
        }
        assert!(self.growing < MAX_PAGES, "capacity overflow: too many timers");
        if self.growing == self.pages.len() {
            self.pages.push(Vec::new());
        }
        if self.growing == self.first_generations.len() {
            self.first_generations.push(NonZeroU32::MIN);
        }
        let (page, generation) =
            (&mut self.pages[self.growing], self.first_generations[self.growing]);
        let (start, count) = (self.growing * PAGE + page.len(), wanted.min(PAGE - page.len()));
        let rest = self.first_vacant.replace(Index::new(start));
        let links = (start + 1..start + count).map(|number| Some(Index::new(number))).chain([rest]);
        page.reserve_exact(count);
        page.extend(links.map(|next| Cell::Vacant { generation, next }));
        self.capacity += count;
    }

    #[inline]
    fn cell(&self, index: Index) -> Option<&Cell<T>> {
        self.pages.get(index.number() / PAGE)?.get(index.number() % PAGE)
    }

    #[inline]
    fn cell_mut(&mut self, index: Index) -> Option<&mut Cell<T>> {
        self.pages.get_mut(index.number() / PAGE)?.get_mut(index.number() % PAGE)
    }

    #[inline]
    pub(super) fn at(&self, index: Index) -> Option<&Occupant<T>> {
        if let Cell::Occupied(entry) = self.cell(index)? { Some(entry) } else { None }
    }

    #[inline]
    fn at_mut(&mut self, index: Index) -> Option<&mut Occupant<T>> {
        if let Cell::Occupied(entry) = self.cell_mut(index)? { Some(entry) } else { None }
    }

    pub(super) fn pages(&self) -> slice::Iter<'_, Page<T>> {
        self.pages.iter()
    }

    pub(super) fn pages_mut(&mut self) -> slice::IterMut<'_, Page<T>> {
        self.pages.iter_mut()
    }

    pub(super) fn into_pages(self) -> vec::IntoIter<Page<T>> {
        self.pages.into_iter()
    }
}

impl<T> std::ops::Index<Index> for Slab<T> {
    type Output = Occupant<T>;

    #[inline]
    fn index(&self, index: Index) -> &Occupant<T> {
        self.at(index).expect("the index of a value")
    }
}

impl<T> std::ops::IndexMut<Index> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, index: Index) -> &mut Occupant<T> {
        self.at_mut(index).expect("the index of a value")
    }
}

impl<T> ItemStore<Index> for Slab<T> {
    const DISORDER: u64 = 0;

    #[inline]
    fn deadline(&self, &index: &Index) -> Time {
        self[index].deadline
    }

    #[inline]
    fn set_place(&mut self, &index: &Index, place: Place) {
        self[index].place = place;
    }

    #[inline]
    fn prefetch(&self, &index: &Index) {
        if let Some(cell) = self.cell(index) {
            cpu::prefetch(cell);
        }
    }
}

impl<T> Cell<T> {
    /// `None` unless the cell can take a value.
    fn next_generation(&self) -> Option<NonZeroU32> {
        match *self {
            Self::Vacant { generation, .. } if generation != RETIRED => Some(generation),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn as_ref(&self, index: Index) -> Option<(Key, &T)> {
        let Self::Occupied(entry) = self else { return None };
        Some((Key { index, generation: entry.generation }, &entry.value))
    }

    #[inline]
    pub(super) fn as_mut(&mut self, index: Index) -> Option<(Key, &mut T)> {
        let Self::Occupied(entry) = self else { return None };
        Some((Key { index, generation: entry.generation }, &mut entry.value))
    }

    #[inline]
    pub(super) fn into_entry(self) -> Option<Occupant<T>> {
        if let Self::Occupied(entry) = self { Some(entry) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_that_has_used_up_its_generations_is_never_used_again() {
        let mut slab = Slab::new();
        slab.first_generations.push(NonZeroU32::new(RETIRED.get() - 1).unwrap());
        let last = slab.insert("last", Time(0), |_| Place(0));
        assert_eq!(slab.remove_if(last.index, |_, _| true).map(|entry| entry.value), Some("last"));
        slab.shrink_to_fit();
        assert_eq!(slab.capacity(), 0);
        assert!((0..10).all(|_| slab.insert("next", Time(0), |_| Place(0)).index != last.index));
        assert!(slab.get(last).is_none());
    }

    #[test]
    fn a_cell_adds_sixteen_bytes_to_its_value() {
        assert_eq!(size_of::<Cell<u64>>(), 24);
        assert_eq!(size_of::<Option<Key>>(), 8);
    }
}
