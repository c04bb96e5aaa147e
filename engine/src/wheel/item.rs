//! What the wheel asks of the things that it files.

use crate::clock::Moment;

/// Where an item is filed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place(pub(crate) u32);

impl Place {
    /// The wheel gives out no place from here up, so an item's owner may use those as marks.
    pub(crate) const LIMIT: u32 = u32::MAX - 31;
}

pub(crate) trait Item {
    /// May grow while the item is filed: the wheel looks again before it hands the item out. To
    /// make it earlier, remove the item and insert it again.
    fn deadline(&self) -> Moment;

    /// Told whenever the item moves. The last place is the key for removing it.
    fn set_place(&self, place: Place);

    /// The wheel is about to ask for the deadline.
    fn prefetch(&self) {}
}
