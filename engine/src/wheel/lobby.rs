//! Where distant items wait unsorted.
//!
//! Most timeouts are cancelled within moments, and about in the order they were set. In one queue
//! that touches memory in sequence, and finding a slot for them is saved altogether.

use super::geometry;
use super::slots::SlotId;
use crate::clock::Moment;
use std::time::Duration;

/// How long a crowd stays unsorted.
const STAY: Duration = Duration::from_secs(2);
/// How long there is to sort it then: enough for some hundred million items.
const LEAD: Duration = Duration::from_secs(2);

pub(super) struct Lobby {
    /// Only deadlines after this get in.
    horizon: Moment,
    pub(super) sort_from: Moment,
}

impl Lobby {
    /// The queue after those of the levels.
    pub(super) const SLOT: SlotId = SlotId(geometry::SLOTS as u16);

    /// From a stale `cursor`, near items get in too. But then a crowd is sorted as soon as it forms.
    pub(super) fn open(cursor: Moment) -> Self {
        Self { horizon: cursor.after(STAY + LEAD), sort_from: cursor.after(STAY) }
    }

    /// So that sorting comes to an end.
    pub(super) fn close(&mut self) {
        self.horizon = Moment::NEVER;
    }

    pub(super) fn is_closed(&self) -> bool {
        self.horizon == Moment::NEVER
    }

    #[inline]
    pub(super) fn admits(&self, deadline: Moment) -> bool {
        deadline > self.horizon
    }
}
