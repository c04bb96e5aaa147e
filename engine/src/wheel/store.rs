//! What the wheel needs to know about its items.

/// A point on a wheel's time line. The wheel's owner chooses the unit and the origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(pub(crate) u64);

impl Time {
    pub(crate) const MAX: Self = Self(u64::MAX);
}

/// Where an item is in its wheel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place(pub(crate) u32);

impl Place {
    /// The wheel gives out no place from here up, so an item's owner may use these numbers as marks.
    pub(crate) const LIMIT: u32 = u32::MAX - 63;
}

/// Knows the deadlines of items and records their places, so that an item can be a bare index.
pub(crate) trait ItemStore<T> {
    /// Due items this many units apart may come out in either order, which saves sorting them.
    const DISORDER: u64;

    /// A deadline may change at any time, so the wheel reads it once for each decision.
    ///
    /// A later deadline needs no notice: the wheel looks again before it hands the item out. An
    /// earlier one is only sure to be met once the item has been removed and inserted again.
    fn deadline(&self, item: &T) -> Time;

    /// Called whenever the item moves. The last place is the key for removing it.
    fn set_place(&mut self, item: &T, place: Place);

    /// The wheel is about to ask for the deadline.
    fn prefetch(&self, item: &T);
}
