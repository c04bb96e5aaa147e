//! Lets timers pass a burst of slow tasks that is still waiting for threads.

use super::parts::Shard;
use crate::clock::Moment;
use std::iter;
use std::time::Duration;

impl Shard {
    /// Moves the first task in the ring to the back, with those that fell due within `burst` of it.
    ///
    /// Done without end, this would starve them. It is for the moment when threads are being added.
    pub(crate) fn let_later_tasks_pass(&self, burst: Duration) {
        let ring = &self.runs.ring;
        if ring.len() < 2 {
            return;
        }
        self.inside.try_with(|inside| {
            let mut tasks: Vec<_> = iter::from_fn(|| ring.pop()).collect();
            let end_of_burst = tasks.first().map(|first| first.deadline_hint().after(burst));
            tasks.sort_by_cached_key(|task| Some(task.deadline_hint()) <= end_of_burst);
            ring.room(&mut inside.filler);
            tasks.into_iter().for_each(|task| ring.push(&mut inside.filler, task));
        });
        // A worker may have found the ring empty meanwhile.
        self.request(Moment::ZERO);
    }
}
