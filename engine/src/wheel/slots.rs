//! Queues of items, stored in linked chunks.
//!
//! Arrays, because walking a linked list of cold entries costs a cache miss each, while an array
//! can be prefetched. Chunks, because a growing `Vec` would stall one caller for the whole copy. A
//! removal from the middle fills its hole with the last item, so every chunk but the two ends stays full.

use super::item::{Item, Place};
use std::{array, mem};

/// With 16-byte items this makes a chunk of 512 bytes.
const CELLS: usize = 31;
/// A place is a chunk's number followed by this many bits for the cell.
const CELL_BITS: u32 = 5;
/// Empty chunks kept for reuse. The rest go back to the allocator.
const SPARE_CHUNKS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
struct ChunkId(u32);

impl ChunkId {
    const NONE: Self = Self(u32::MAX);

    fn place(self, cell: u8) -> Place {
        Place(self.0 << CELL_BITS | u32::from(cell))
    }
}

/// The number of one queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SlotId(pub(super) u16);

#[repr(C, align(64))]
struct Chunk<T> {
    previous: ChunkId,
    next: ChunkId,
    slot: SlotId,
    /// `cells[start..end]` are filled.
    start: u8,
    end: u8,
    cells: [Option<T>; CELLS],
}

#[derive(Clone, Copy)]
struct Queue {
    first: ChunkId,
    last: ChunkId,
    len: u32,
}

pub(super) struct Slots<T> {
    queues: Box<[Queue]>,
    chunks: Vec<Option<Box<Chunk<T>>>>,
    /// Unused numbers that still have their chunk.
    spare: Vec<ChunkId>,
    /// Unused numbers that do not.
    vacant: Vec<ChunkId>,
}

impl<T: Item> Slots<T> {
    pub(super) fn new(count: usize) -> Self {
        let empty = Queue { first: ChunkId::NONE, last: ChunkId::NONE, len: 0 };
        Self {
            queues: vec![empty; count].into(),
            chunks: Vec::new(),
            spare: Vec::with_capacity(SPARE_CHUNKS),
            vacant: Vec::new(),
        }
    }

    pub(super) fn len(&self, slot: SlotId) -> u32 {
        self.queues[usize::from(slot.0)].len
    }

    /// Appends `item`, and returns the queue's new length.
    #[inline(always)]
    pub(super) fn push(&mut self, slot: SlotId, item: T) -> u32 {
        let queue = self.queue(slot);
        queue.len += 1;
        let (last, len) = (queue.last, queue.len);
        let (id, chunk) = match self.chunks.get_mut(last.0 as usize) {
            Some(Some(chunk)) if usize::from(chunk.end) < CELLS => (last, &mut **chunk),
            _ => self.append_chunk(slot),
        };
        item.set_place(id.place(chunk.end));
        let cell = &mut chunk.cells[usize::from(chunk.end)];
        chunk.end += 1;
        // It is empty. An assignment would load it to find that out.
        mem::forget(cell.replace(item));
        len
    }

    /// Takes the oldest item of a queue.
    #[inline]
    pub(super) fn pop(&mut self, slot: SlotId) -> Option<T> {
        let queue = self.queue(slot);
        queue.len = queue.len.checked_sub(1)?;
        let id = queue.first;
        let chunk = self.chunk(id);
        let cell = usize::from(chunk.start);
        let item = chunk.cells[cell].take();
        chunk.start += 1;
        let next = chunk.next;
        if chunk.start == chunk.end {
            self.unlink(id);
        }
        if let Some(Some(ahead)) = self.chunks.get(next.0 as usize) {
            ahead.cells[cell].iter().for_each(T::prefetch);
        }
        item
    }

    /// Takes the item at `place`, and tells which queue it was in.
    #[inline(always)]
    pub(super) fn remove(&mut self, place: Place) -> (T, SlotId) {
        let (id, cell) = (ChunkId(place.0 >> CELL_BITS), place.0 as usize % (1 << CELL_BITS));
        let chunk = self.chunk(id);
        let (item, slot) = (chunk.cells[cell].take().expect("a filled place"), chunk.slot);
        if chunk.previous == ChunkId::NONE && usize::from(chunk.start) == cell {
            chunk.start += 1;
            if chunk.start == chunk.end {
                self.unlink(id);
            }
        } else {
            self.fill_hole(slot, id, cell);
        }
        self.queue(slot).len -= 1;
        (item, slot)
    }

    /// Moves the queue's last item there, unless the hole is the last.
    #[inline]
    fn fill_hole(&mut self, slot: SlotId, id: ChunkId, cell: usize) {
        let last_id = self.queue(slot).last;
        let last = self.chunk(last_id);
        last.end -= 1;
        let emptied = last.start == last.end;
        if let Some(filler) = last.cells[usize::from(last.end)].take() {
            filler.set_place(id.place(cell as u8));
            self.chunk(id).cells[cell] = Some(filler);
        }
        if emptied {
            self.unlink(last_id);
        }
    }

    /// Every item, in no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.chunks.iter().flatten().flat_map(|chunk| chunk.cells.iter().flatten())
    }

    #[inline]
    fn queue(&mut self, slot: SlotId) -> &mut Queue {
        &mut self.queues[usize::from(slot.0)]
    }

    #[inline]
    fn chunk(&mut self, id: ChunkId) -> &mut Chunk<T> {
        self.chunks[id.0 as usize].as_mut().expect("a linked chunk exists")
    }

    #[inline(never)]
    fn append_chunk(&mut self, slot: SlotId) -> (ChunkId, &mut Chunk<T>) {
        let id = self.spare.pop().unwrap_or_else(|| self.allocate());
        let previous = mem::replace(&mut self.queue(slot).last, id);
        let chunk = self.chunk(id);
        (chunk.previous, chunk.next, chunk.slot) = (previous, ChunkId::NONE, slot);
        (chunk.start, chunk.end) = (0, 0);
        match previous {
            ChunkId::NONE => self.queue(slot).first = id,
            _ => self.chunk(previous).next = id,
        }
        (id, self.chunk(id))
    }

    fn allocate(&mut self) -> ChunkId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            let number = self.chunks.len();
            assert!(number < (Place::LIMIT >> CELL_BITS) as usize, "too many timers on one shard");
            self.chunks.push(None);
            ChunkId(number as u32)
        });
        self.chunks[id.0 as usize] = Some(Box::new(Chunk {
            previous: ChunkId::NONE,
            next: ChunkId::NONE,
            slot: SlotId(0),
            start: 0,
            end: 0,
            cells: array::from_fn(|_| None),
        }));
        id
    }

    /// Takes an empty chunk out of its queue.
    #[inline(never)]
    fn unlink(&mut self, id: ChunkId) {
        let &mut Chunk { previous, next, slot, .. } = self.chunk(id);
        match previous {
            ChunkId::NONE => self.queue(slot).first = next,
            _ => self.chunk(previous).next = next,
        }
        match next {
            ChunkId::NONE => self.queue(slot).last = previous,
            _ => self.chunk(next).previous = previous,
        }
        if self.spare.len() < SPARE_CHUNKS {
            self.spare.push(id);
            return;
        }
        self.chunks[id.0 as usize] = None;
        self.vacant.push(id);
        // The tables have the size of the highest tide, and can only go when nothing is left.
        if self.vacant.len() + self.spare.len() == self.chunks.len() {
            (self.chunks, self.vacant) = Default::default();
            self.spare.clear();
        }
    }
}
