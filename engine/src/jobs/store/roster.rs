//! The jobs of a store's thread. Most have nothing to do before the next load, and are set aside until
//! then, so that the work for one run does not grow with the number of jobs.

use super::link::MemberId;
use super::member::Member;
use std::collections::HashMap;
use std::time::Instant;

/// Boxed, because each moves from one map to the other and back at every load.
type MemberMap = HashMap<MemberId, Box<Member>>;

#[derive(Default)]
pub(super) struct Roster {
    pub(super) active: MemberMap,
    resting: MemberMap,
}

impl Roster {
    pub(super) fn is_empty(&self) -> bool {
        self.active.is_empty() && self.resting.is_empty()
    }

    /// Has a member looked at from `time` on.
    pub(super) fn look_at(&mut self, id: MemberId, time: Instant) {
        self.active.extend(self.resting.remove_entry(&id));
        self.active.entry(id).and_modify(|member| member.look_at = Some(time));
    }

    /// Every member, for news that concerns them all. They are all active afterwards.
    pub(super) fn all(&mut self) -> impl Iterator<Item = &mut Box<Member>> {
        self.active.extend(self.resting.drain());
        self.active.values_mut()
    }

    /// Sets aside the members that need nothing before the next load, which is at `load_at`.
    pub(super) fn rest_until(&mut self, load_at: Instant) {
        let can_rest =
            |member: &Member| member.look_at.is_none_or(|at| at >= load_at) && !member.is_held_up();
        let ids: Vec<_> =
            self.active.iter().filter(|(_, member)| can_rest(member)).map(|(&id, _)| id).collect();
        self.resting.extend(ids.iter().filter_map(|id| self.active.remove_entry(id)));
    }
}
