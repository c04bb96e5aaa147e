//! Which timers outlast a shutdown.

use crate::clock::Moment;
use crate::entry::{Entry, Kind};

/// For each kind, the latest deadline that is kept. `None` keeps none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keep {
    once: Option<Moment>,
    repeating: Option<Moment>,
    alarms: Option<Moment>,
}

impl Keep {
    pub(super) const NOTHING: Self = Self { once: None, repeating: None, alarms: None };
    pub(crate) const NO_TASKS: Self = Self { alarms: Some(Moment::NEVER), ..Self::NOTHING };

    pub(crate) fn one_shots_until(deadline: Moment) -> Self {
        Self { once: Some(deadline.min(Moment::LAST)), ..Self::NO_TASKS }
    }

    pub(crate) fn with_repeating(self, keep: bool) -> Self {
        Self { repeating: keep.then_some(Moment::LAST), ..self }
    }

    /// What both allow.
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            once: self.once.min(other.once),
            repeating: self.repeating.min(other.repeating),
            alarms: self.alarms.min(other.alarms),
        }
    }

    /// A `reset` that this misses sees the shard as closed, and has the entry looked at again.
    pub(super) fn allows(self, entry: &Entry) -> bool {
        let latest = match entry.kind() {
            Kind::Once => self.once,
            Kind::Repeating => self.repeating,
            Kind::Alarm => self.alarms,
        };
        latest.is_some_and(|latest| entry.settled_deadline() <= latest)
    }
}
