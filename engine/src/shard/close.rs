//! Shutting a shard down. Unlike everything on the hot path, this waits for the claim.

use super::evicted::Evicted;
use super::inbox::Gate;
use super::keep::Keep;
use super::parts::Shard;
use crate::panics::PanicHandler;
use std::sync::atomic::Ordering::Relaxed;

impl Shard {
    /// Refuses new tasks from now on.
    pub(crate) fn close(&self) {
        self.lower_gate(Gate::Closed);
    }

    /// Evicts the timers of a closed shard that `keep` does not allow, now and from now on.
    pub(crate) fn restrict(&self, keep: Keep) -> Evicted<'_> {
        let evicted = self.inspect(|inside| {
            while let Some(task) = self.runs.ring.pop() {
                inside.agenda.take_back(task);
            }
            inside.agenda.restrict(keep);
            inside.agenda.take_evicted()
        });
        Evicted::new(self, evicted)
    }

    /// Refuses everything from now on, and sends the alarms away. Only once no task is pending.
    pub(crate) fn seal(&self, panics: &PanicHandler) {
        self.lower_gate(Gate::Sealed);
        self.restrict(Keep::NOTHING).cancel(panics);
    }

    fn lower_gate(&self, gate: Gate) {
        self.inside.with(|inside| {
            self.closed.store(true, Relaxed);
            inside.intake.lower_gate(gate);
            self.request(self.file(inside, usize::MAX));
        });
    }
}
