//! Setting a task whose handle is stored before the task can run. Only the C library needs that, since
//! its callbacks may use or free the place where the handle goes.
//!
//! Each method calls `show` with the handle that it is going to return, unless it refuses the task first.
//! If the task is accepted, the method never again reaches the entry through that handle. So the
//! caller may copy the handle in `show`, have the copy dropped at any time, and forget the original.

use super::scheduler::Scheduler;
use super::timer::Timer;
use crate::schedule_error::ScheduleError;
use crate::trigger::{Tick, Trigger};
use std::time::{Duration, Instant};

#[doc(hidden)]
impl Scheduler {
    #[inline]
    pub fn schedule_and_show<F: FnOnce() + Send + 'static>(
        &self,
        delay: Duration,
        task: F,
        show: impl FnOnce(&Timer<()>),
    ) -> Result<Timer<()>, ScheduleError<F>> {
        self.once(self.rounded(self.shared.clock().after(delay)), task, show)
    }

    #[inline]
    pub fn schedule_at_and_show<F: FnOnce() + Send + 'static>(
        &self,
        deadline: Instant,
        task: F,
        show: impl FnOnce(&Timer<()>),
    ) -> Result<Timer<()>, ScheduleError<F>> {
        self.once(self.rounded(self.shared.clock().at(deadline)), task, show)
    }

    pub fn schedule_repeating_and_show<F: FnMut(&Tick) + Send + 'static>(
        &self,
        trigger: impl Trigger,
        task: F,
        show: impl FnOnce(&Timer<()>),
    ) -> Result<Timer<()>, ScheduleError<F>> {
        self.repeating(trigger, task, show)
    }
}
