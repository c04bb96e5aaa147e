//! The task that awaits a collection, and its one [`Sleep`].

use crate::api::Scheduler;
use crate::time::Sleep;
use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Instant;

#[derive(Default)]
pub(super) struct Waiter {
    /// Taken and woken when the next deadline moves to before the end of the sleep.
    waker: Option<Waker>,
    /// `None` while the task waits on an empty collection.
    sleep: Option<(Scheduler, Sleep)>,
}

/// A clone of a collection has no waiting task: that task is waiting for the original.
impl Clone for Waiter {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Waiter {
    #[inline]
    pub(super) fn is_waiting(&self) -> bool {
        self.waker.is_some()
    }

    /// Has the task woken at `deadline` on the current scheduler.
    pub(super) fn wait(&mut self, deadline: Option<Instant>, context: &mut Context<'_>) {
        self.waker.get_or_insert_with(|| context.waker().clone()).clone_from(context.waker());
        // A sleep follows the clock of the scheduler that made it, so it is reused only on that one.
        let kept = self.sleep.take();
        let Some(deadline) = deadline else { return };
        let current = Scheduler::current();
        let mut sleep = match kept {
            Some((scheduler, mut sleep)) if scheduler.is_same_as(&current) => {
                if sleep.deadline().into_std() != deadline {
                    sleep.reset_at(deadline);
                }
                sleep
            }
            _ => current.sleep_until(deadline),
        };
        // Yield instead of looping, so that a long cascade does not hold up the executor.
        if Pin::new(&mut sleep).poll(context).is_ready() {
            context.waker().wake_by_ref();
        } else {
            self.sleep = Some((current, sleep));
        }
    }

    /// Wakes the task if it would sleep past `deadline`.
    pub(super) fn notify(&mut self, deadline: Instant) {
        let is_late =
            self.sleep.as_ref().is_none_or(|(_, sleep)| deadline < sleep.deadline().into_std());
        if let Some(waker) = self.waker.take_if(|_| is_late) {
            waker.wake();
        }
    }
}
