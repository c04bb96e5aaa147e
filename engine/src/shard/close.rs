//! Shutting a shard down. Unlike everything on the hot path, this waits for the claim.

use super::inbox::Gate;
use super::keep::Keep;
use super::parts::Shard;
use crate::entry::{Held, Salvaged};
use crate::panics::Firewall;
use std::sync::atomic::Ordering::Relaxed;

/// Entries that a shutdown turned away. They still wait, until one of the methods here is called.
#[must_use]
pub(crate) struct Evicted<'a>(&'a Shard, Vec<Held>);

impl Shard {
    /// Refuses new tasks from now on, and evicts the timers that `keep` does not allow.
    pub(crate) fn close(&self, keep: Keep) -> Evicted<'_> {
        self.shut(Gate::Closed, keep)
    }

    /// Refuses everything from now on, and sends the alarms away. Only once no task is pending.
    pub(crate) fn seal(&self, firewall: &Firewall) {
        self.shut(Gate::Sealed, Keep::NOTHING).cancel(firewall);
    }

    fn shut(&self, gate: Gate, keep: Keep) -> Evicted<'_> {
        let evicted = self.inspect(|inside| {
            self.closed.store(true, Relaxed);
            inside.intake.lower_gate(gate);
            self.drain(inside, usize::MAX);
            while let Some(task) = self.runs.ring.pop() {
                inside.agenda.take_back(task);
            }
            inside.agenda.restrict(keep);
            inside.agenda.take_evicted()
        });
        Evicted(self, evicted)
    }
}

impl Evicted<'_> {
    pub(crate) fn cancel(self, firewall: &Firewall) {
        self.0.cancel_all(self.1, firewall);
    }

    /// Cancels them all, but keeps the closures of the one-shots.
    pub(crate) fn salvage(self, firewall: &Firewall) -> Vec<Salvaged> {
        let mut salvaged = Vec::new();
        for entry in self.1 {
            firewall.contain(|| {
                let parts = self.0.cancel(&entry).and_then(|cancelled| cancelled.salvage());
                if let Some((task, waiter)) = parts {
                    salvaged.push(task);
                    waiter.into_iter().for_each(|waker| waker.wake());
                }
            });
        }
        salvaged
    }
}
