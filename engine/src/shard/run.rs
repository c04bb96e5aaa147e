//! Taking a due task from a shard, running it, and putting it back if it is to run again.

use super::Shard;
use super::ready::Side;
use crate::clock::Moment;
use crate::entry::{
    Conclusion, EntryType, Held, Host, NextAction, Ran, RepeatingRun, Requeue, StartOutcome,
};

impl Shard {
    #[inline]
    pub(crate) fn ready_tasks(&self) -> usize {
        self.ready.iter().map(|ready| ready.len()).sum()
    }

    /// Since when tasks have waited on one side. Never, if none does.
    #[inline]
    pub(crate) fn waiting_since(&self, side: Side) -> Moment {
        self.ready[side as usize].waiting_since()
    }

    /// Takes a due task, which the caller must [`run`](Self::run) or evict.
    #[inline]
    pub(crate) fn pop(&self) -> Option<Held> {
        self.pop_from(Side::Main).or_else(|| self.pop_from(Side::Stolen))
    }

    #[inline]
    pub(crate) fn pop_from(&self, side: Side) -> Option<Held> {
        self.ready[side as usize].pop()
    }

    /// Runs a due task of this shard, unless it has been cancelled or postponed meanwhile. Returns
    /// whether it ran. `now` has passed.
    #[inline]
    pub(crate) fn run(&self, task: Held, now: Moment, host: &impl Host) -> bool {
        let (clock, panics) = (&self.common.clock, host.panics());
        let lateness = now.micros().saturating_sub(task.deadline_hint().micros());
        match task.start(now, clock, host) {
            StartOutcome::Once(run) => {
                self.count_expired(EntryType::Once);
                let ending = run.call(clock, host);
                self.count_run(ending.returned(), lateness);
                ending.publish(panics);
                return true;
            }
            StartOutcome::Repeating(mut run) => {
                let result = run.call(clock, host);
                let has_run = result.ran != Ran::NotYet;
                if has_run {
                    self.count_run(result.ran == Ran::Returned, lateness);
                }
                self.conclude(run, result.next, host);
                return has_run;
            }
            StartOutcome::Early(requeue) => self.requeue(requeue, host),
            StartOutcome::Cancelled => {}
        }
        false
    }

    fn conclude(&self, run: RepeatingRun, next: NextAction, host: &impl Host) {
        let panics = host.panics();
        if let Some(sequence) = self.common.next_sequence() {
            run.entry().set_sequence(sequence);
        }
        match run.conclude(next, panics) {
            Conclusion::Again(requeue) => self.requeue(requeue, host),
            Conclusion::Cancelled(ending) => ending.publish(panics),
            Conclusion::Ended(ending) => {
                self.count_expired(EntryType::Repeating);
                ending.publish(panics);
            }
        }
    }

    fn requeue(&self, Requeue { entry, notice }: Requeue, host: &impl Host) {
        if let Some(notice) = notice {
            // Not through the inbox, where the task could wait behind a million resets.
            self.with_locked(|locked| locked.timers.receive(notice));
        }
        // Without a notice, a reset from before the run has set `INBOX`, and may have asked for a turn too
        // early to find the task back. And in virtual time, a run that is
        // catching up is due before the wheel's own time.
        self.request(entry.settled_deadline());
        if entry.is_estimate() {
            host.review(&entry);
        }
    }

    #[inline]
    fn count_expired(&self, entry_type: EntryType) {
        self.with_producer(|producer| producer.count_end(entry_type, |counters| &counters.expired));
    }

    /// The count comes before the outcome, so that `stats` shows a run that `join` has seen. `lateness` is in microseconds.
    #[inline]
    fn count_run(&self, returned: bool, lateness: u64) {
        self.with_producer(|producer| {
            producer.counters.completed.add(returned.into());
            producer.counters.task_lateness.record(lateness);
        });
    }
}
