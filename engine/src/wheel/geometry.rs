//! Which slot a deadline belongs to.
//!
//! A slot of level `n` is `64^n` units wide. Each level has 128 slots, which span the current slot
//! of the level above *and the next one*. The second half is what lets a slot cascade a whole
//! slot's width before its time.

use super::store::Time;
use std::iter;

/// More bits would move each item down fewer times, and need larger bitmaps and tables.
const LEVEL_BITS: u32 = 6;
const SLOTS_PER_LEVEL: usize = 2 << LEVEL_BITS;
const LEVELS: usize = u64::BITS.div_ceil(LEVEL_BITS) as usize;
pub(super) const SLOTS: usize = LEVELS * SLOTS_PER_LEVEL;

/// By the highest bit of a distance: the lower of the two levels that it may need. A table, since
/// this is on every insert.
const LOWEST_LEVEL: [u8; u64::BITS as usize] = {
    let (mut table, mut bit) = ([0; u64::BITS as usize], 1);
    while bit < table.len() {
        let level = (bit - 1) / LEVEL_BITS as usize;
        table[bit] = if level < LEVELS - 2 { level } else { LEVELS - 2 } as u8;
        bit += 1;
    }
    table
};

/// One slot of one level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SlotId(u16);

impl SlotId {
    /// The slot for `deadline`, on the lowest level that reaches it from `cursor`.
    #[inline]
    pub(super) fn of(deadline: Time, cursor: Time) -> Self {
        debug_assert!(cursor <= deadline);
        // A level reaches between 64 and 128 slots ahead, so the distance leaves two candidates.
        let lowest = u32::from(LOWEST_LEVEL[((deadline.0 - cursor.0) | 1).ilog2() as usize]);
        let above = (lowest + 1) * LEVEL_BITS;
        let is_beyond = (deadline.0 >> above) - (cursor.0 >> above) > 1;
        let level = lowest + u32::from(is_beyond);
        Self::new(level, deadline.0 >> (level * LEVEL_BITS))
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..SLOTS as u16).map(Self)
    }

    /// `number` counts the level's slots from time zero.
    #[inline]
    fn new(level: u32, number: u64) -> Self {
        Self((level as usize * SLOTS_PER_LEVEL + number as usize % SLOTS_PER_LEVEL) as u16)
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        usize::from(self.0)
    }

    #[inline]
    pub(super) fn level(self) -> usize {
        self.index() / SLOTS_PER_LEVEL
    }

    /// The first cursor from which the level below reaches the whole slot that contains `time`.
    #[inline]
    pub(super) fn cascades_from(self, time: Time) -> Time {
        let shift = self.level() as u32 * LEVEL_BITS;
        Time((time.0 >> shift).saturating_sub(1) << shift)
    }
}

/// One bit for each slot.
#[derive(Clone, Default)]
pub(super) struct SlotSet {
    slots: [u128; LEVELS],
    /// One bit for each level that has a member.
    levels: u32,
}

impl SlotSet {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.levels == 0
    }

    #[inline]
    pub(super) fn insert(&mut self, slot: SlotId) {
        self.slots[slot.level()] |= 1 << (slot.index() % SLOTS_PER_LEVEL);
        self.levels |= 1 << slot.level();
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: SlotId) {
        let members = &mut self.slots[slot.level()];
        *members &= !(1 << (slot.index() % SLOTS_PER_LEVEL));
        self.levels &= !(u32::from(*members == 0) << slot.level());
    }

    /// The first member of each level as seen from `cursor`, lowest level first.
    #[inline]
    pub(super) fn firsts(&self, cursor: Time) -> impl Iterator<Item = SlotId> {
        let mut levels = self.levels;
        iter::from_fn(move || {
            let level = (levels != 0).then(|| levels.trailing_zeros())?;
            levels &= levels - 1;
            let current = (cursor.0 >> (level * LEVEL_BITS)) % SLOTS_PER_LEVEL as u64;
            let ahead = self.slots[level as usize].rotate_right(current as u32).trailing_zeros();
            Some(SlotId::new(level, current + u64::from(ahead)))
        })
    }
}
