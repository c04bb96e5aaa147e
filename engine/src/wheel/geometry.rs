//! Which slot a deadline belongs to.
//!
//! A slot of level `n` is `64^n` µs wide. Each level is a ring of 128 slots, which spans the current
//! slot of the level above *and the next one*. That second half is what lets a slot move down a
//! whole slot's width before its time.

use super::slots::SlotId;
use crate::clock::Moment;

const LEVEL_BITS: u32 = 6;
const RING: usize = 2 << LEVEL_BITS;
pub(super) const LEVELS: usize = Moment::BITS.div_ceil(LEVEL_BITS) as usize;
pub(super) const SLOTS: usize = LEVELS * RING;

/// The slot for `deadline`, which is not before `cursor`: on the lowest level whose ring reaches it.
#[inline]
pub(super) fn slot_for(deadline: Moment, cursor: Moment) -> SlotId {
    let (deadline, cursor) = (deadline.micros(), cursor.micros());
    // A ring reaches between 64 and 128 slots ahead, so the distance leaves two candidates.
    let lowest = (((deadline - cursor) | 2).ilog2() - 1) / LEVEL_BITS;
    let above = (lowest + 1) * LEVEL_BITS;
    let level = lowest + u32::from((deadline >> above) - (cursor >> above) > 1);
    slot(level as usize, deadline >> (level * LEVEL_BITS))
}

fn slot(level: usize, number: u64) -> SlotId {
    SlotId((level * RING + number as usize % RING) as u16)
}

/// One bit for each slot.
#[derive(Default)]
pub(super) struct SlotSet([u128; LEVELS]);

impl SlotSet {
    #[inline]
    pub(super) fn insert(&mut self, slot: SlotId) {
        self.0[usize::from(slot.0) / RING] |= 1 << (usize::from(slot.0) % RING);
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: SlotId) {
        self.0[usize::from(slot.0) / RING] &= !(1 << (usize::from(slot.0) % RING));
    }

    /// The first member of each level from `lowest` up, as seen from `cursor`, with the moment from
    /// which its items fit into the level below.
    #[inline]
    pub(super) fn firsts(
        &self,
        lowest: usize,
        cursor: Moment,
    ) -> impl Iterator<Item = (SlotId, Moment)> {
        (lowest..LEVELS).filter(|&level| self.0[level] != 0).map(move |level| {
            let shift = level as u32 * LEVEL_BITS;
            let current = cursor.micros() >> shift;
            let ahead = self.0[level].rotate_right((current % RING as u64) as u32).trailing_zeros();
            let number = current + u64::from(ahead);
            (slot(level, number), Moment::from_micros(number.saturating_sub(1) << shift))
        })
    }
}
