//! The items of each slot: a queue, stored in linked chunks.
//!
//! Arrays, because walking a linked list of cold entries costs a cache miss each, while an array
//! can be prefetched. Chunks, because a growing `Vec` would stall one caller for the whole copy. A
//! removal from the middle fills its hole with the last item, so only the two end chunks have room.

use super::geometry::{SLOTS, SlotId};
use super::store::{ItemStore, Place};
use std::{array, mem};

/// A chunk of indices takes 256 bytes, and one of pointers 512. Larger chunks would be linked less often,
/// and waste more room in a slot with few items.
const CELLS: u32 = 64;
/// Empty chunks kept for reuse. The rest go back to the allocator. More would save allocations under
/// the lock, and hold more memory in an idle wheel.
const SPARE_CHUNKS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ChunkId(u32);

impl Place {
    /// True of the place that an empty slot gives out.
    #[inline]
    pub(super) fn begins_chunk(self) -> bool {
        self.cell() == 0
    }

    #[inline]
    fn new(chunk: ChunkId, cell: u32) -> Self {
        Self(chunk.0 * CELLS + cell)
    }

    #[inline]
    fn chunk(self) -> ChunkId {
        ChunkId(self.0 / CELLS)
    }

    #[inline]
    fn cell(self) -> u32 {
        self.0 % CELLS
    }
}

/// The links are kept apart from the cells, in a table that is small enough to stay in the cache.
#[derive(Clone)]
struct Chunk<T> {
    /// `None` once the memory has been given back.
    cells: Option<Box<[Option<T>; CELLS as usize]>>,
    /// Means nothing in a queue's first chunk.
    previous: ChunkId,
    /// The chunk itself, in a queue's last chunk.
    next: ChunkId,
    slot: SlotId,
}

/// The cells from `first` to `last` are filled. Neither means anything while `len` is zero.
#[derive(Clone, Copy)]
struct SlotQueue {
    last: Place,
    first: Place,
    len: u32,
}

#[derive(Clone)]
pub(super) struct Slots<T> {
    queues: Box<[SlotQueue; SLOTS]>,
    chunks: Vec<Chunk<T>>,
    /// Unused chunks that still have their cells.
    spare: Vec<ChunkId>,
    /// Unused chunks whose cells have been freed.
    vacant: Vec<ChunkId>,
}

impl<T> Slots<T> {
    pub(super) fn new() -> Self {
        Self {
            queues: Box::new([SlotQueue { first: Place(0), last: Place(0), len: 0 }; SLOTS]),
            chunks: Vec::new(),
            spare: Vec::new(),
            vacant: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn len(&self, slot: SlotId) -> u32 {
        self.queues[slot.index()].len
    }

    /// Appends `item`, after `record` has been told its place. Returns the place.
    #[inline(always)] // A call would pass the item through memory, and reading it back stalls.
    pub(super) fn push(&mut self, slot: SlotId, item: T, record: impl FnOnce(&T, Place)) -> Place {
        let SlotQueue { last, len, .. } = self.queues[slot.index()];
        let next = Place(last.0 + 1);
        let place = if len == 0 || next.begins_chunk() { self.append_chunk(slot) } else { next };
        let queue = &mut self.queues[slot.index()];
        (queue.last, queue.len) = (place, len + 1);
        record(&item, place);
        let before = self.cell(place).replace(item);
        debug_assert!(before.is_none());
        // Dropping `before` would load the cell, only to find it empty.
        mem::forget(before);
        place
    }

    /// The oldest item of a slot that is not empty.
    #[inline]
    pub(super) fn oldest(&mut self, slot: SlotId) -> &T {
        self.cell(self.queues[slot.index()].first).as_ref().expect("a filled slot")
    }

    /// Takes the oldest item of a slot.
    #[inline(always)]
    pub(super) fn pop(&mut self, slot: SlotId, store: &impl ItemStore<T>) -> Option<T> {
        let SlotQueue { first, len, .. } = self.queues[slot.index()];
        if len > CELLS {
            let ahead = Place::new(self.chunk(first.chunk()).next, first.cell());
            self.cell(ahead).iter().for_each(|item| store.prefetch(item));
        }
        if len > 0 { self.take_first(slot) } else { None }
    }

    /// Takes the item at `place`, and tells which slot it was in.
    ///
    /// Nothing here reads the item, so a caller that knows the item already saves a cache miss.
    #[inline(always)]
    pub(super) fn remove(
        &mut self,
        place: Place,
        store: &mut impl ItemStore<T>,
    ) -> (Option<T>, SlotId) {
        let slot = self.chunk(place.chunk()).slot;
        let SlotQueue { first, len, .. } = self.queues[slot.index()];
        // Timeouts often leave in the order they came, and then nothing needs to move. In a short
        // queue the test for that case would be hard to predict, for little gain.
        if len == 1 || (len > CELLS && place == first) {
            return (self.take_first(slot), slot);
        }
        let (filler, last) = self.take_last(slot);
        if place == last {
            return (Some(filler), slot);
        }
        store.set_place(&filler, place);
        (self.cell(place).replace(filler), slot)
    }

    /// Every item, in no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.chunks.iter().filter_map(|chunk| chunk.cells.as_deref()).flatten().flatten()
    }

    #[inline(always)]
    fn take_first(&mut self, slot: SlotId) -> Option<T> {
        let queue = &mut self.queues[slot.index()];
        let first = queue.first;
        (queue.first, queue.len) = (Place(first.0 + 1), queue.len - 1);
        let empties_chunk = queue.len == 0 || first.cell() == CELLS - 1;
        let item = self.cell(first).take();
        if empties_chunk {
            self.queues[slot.index()].first = Place::new(self.chunk(first.chunk()).next, 0);
            self.release(first.chunk());
        }
        item
    }

    #[inline(always)]
    fn take_last(&mut self, slot: SlotId) -> (T, Place) {
        let queue = &mut self.queues[slot.index()];
        debug_assert!(queue.len > 1, "an only item is taken as the first");
        let last = queue.last;
        (queue.last, queue.len) = (Place(last.0.wrapping_sub(1)), queue.len - 1);
        let item = self.cell(last).take().expect("a filled place");
        if last.cell() == 0 {
            let previous = self.chunk(last.chunk()).previous;
            self.chunk(previous).next = previous;
            self.queues[slot.index()].last = Place::new(previous, CELLS - 1);
            self.release(last.chunk());
        }
        (item, last)
    }

    #[inline]
    fn chunk(&mut self, id: ChunkId) -> &mut Chunk<T> {
        &mut self.chunks[id.0 as usize]
    }

    #[inline]
    fn cell(&mut self, place: Place) -> &mut Option<T> {
        let cells = self.chunk(place.chunk()).cells.as_mut().expect("a linked chunk has cells");
        &mut cells[place.cell() as usize]
    }

    /// Returns the first place in the new chunk.
    #[cold]
    fn append_chunk(&mut self, slot: SlotId) -> Place {
        let id = self.spare.pop().unwrap_or_else(|| self.allocate(slot));
        let SlotQueue { last, len, .. } = self.queues[slot.index()];
        let chunk = self.chunk(id);
        (chunk.previous, chunk.next, chunk.slot) = (last.chunk(), id, slot);
        match len {
            0 => self.queues[slot.index()].first = Place::new(id, 0),
            _ => self.chunk(last.chunk()).next = id,
        }
        Place::new(id, 0)
    }

    #[cold]
    fn allocate(&mut self, slot: SlotId) -> ChunkId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            let id = ChunkId(self.chunks.len() as u32);
            assert!(id.0 < Place::LIMIT / CELLS, "too many timers in one wheel");
            self.chunks.push(Chunk { cells: None, previous: id, next: id, slot });
            id
        });
        self.chunk(id).cells = Some(Box::new(array::from_fn(|_| None)));
        id
    }

    #[cold]
    fn release(&mut self, id: ChunkId) {
        debug_assert!(self.chunk(id).cells.iter().all(|cells| cells.iter().all(Option::is_none)));
        if self.spare.len() < SPARE_CHUNKS {
            self.spare.push(id);
        } else {
            self.free(id);
        }
    }

    #[cold]
    fn free(&mut self, id: ChunkId) {
        self.chunk(id).cells = None;
        self.vacant.push(id);
        // Places point into the table, so it keeps its greatest size until nothing is left.
        if self.vacant.len() + self.spare.len() == self.chunks.len() {
            (self.chunks, self.vacant) = Default::default();
            self.spare.clear();
        }
    }
}
