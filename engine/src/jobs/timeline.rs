//! What decides when a job runs, and remembers how that went.

use super::error::JobErrorKind;
use super::outcome::JobOutcome;
use super::status::{JobRun, JobStatus};
use crate::api::Scheduler;
use crate::trigger::{Due, Plan, Request, RunOptions, Trigger};
use std::time::{Duration, Instant, SystemTime};

/// Every method is called under the job's lock, and none waits. The job sees to it that runs do not
/// overlap, and that none starts after [`close`](Self::close).
pub(super) trait Timeline: Send {
    /// When to call [`start`](Self::start). `None` if that is not a matter of time.
    fn next_start(&mut self) -> Option<Due>;

    /// Starts an attempt, if one is due.
    fn start(&mut self) -> Option<Start>;

    /// The body has ended. The hooks come next.
    fn end(&mut self, end: End);

    /// False if it was paused already.
    fn pause(&mut self) -> bool;

    /// False if it was not paused.
    fn resume(&mut self) -> bool;

    fn run_now(&mut self);

    /// Takes from `new` what it needs, and leaves there what is to be dropped outside the lock.
    fn set_trigger(&mut self, new: &mut NewTrigger, origin: Origin) -> Result<(), JobErrorKind>;

    fn status(&self, name: &str) -> JobStatus;

    /// A failure outside any run, of which the hook has not heard.
    fn take_failure(&mut self) -> Option<JobOutcome> {
        None
    }

    /// The hooks have returned too.
    fn settle(&mut self) {}

    /// The job has been stopped.
    fn close(&mut self) {}

    /// Whether the attempts run under a lease.
    fn has_leases(&self) -> bool {
        false
    }

    /// Whether the attempt in progress may be running elsewhere by now.
    fn has_lost_lease(&self) -> bool {
        false
    }

    /// Whether the process could end now, and lose nothing that is meant to last.
    fn is_saved(&self) -> bool {
        true
    }
}

/// A trigger that has been found valid.
pub(super) struct NewTrigger {
    pub(super) plan: Plan<Box<dyn Trigger>>,
    /// `None` if its time is over.
    pub(super) first: Option<Due>,
    pub(super) text: Option<String>,
}

impl NewTrigger {
    pub(super) fn check(
        trigger: Box<dyn Trigger>,
        scheduler: &Scheduler,
    ) -> Result<Self, JobErrorKind> {
        let (text, mut plan) = (trigger.text(), Plan::new(trigger));
        Ok(Self { first: plan.first_unless_expired(scheduler.shared.clock())?, plan, text })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// The program defines the job with this trigger. An operator's choice stands until that changes.
    Declared,
    Rescheduled,
}

/// Whether two triggers' texts define the same job. A first delay is often worked out at each start of
/// the program, so it makes no difference.
pub(super) fn is_same_definition(one: &str, other: &str) -> bool {
    let is_lasting = |part: &&str| !part.starts_with("first after ");
    one.split("; ").filter(is_lasting).eq(other.split("; ").filter(is_lasting))
}

/// One try at one scheduled time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Attempt {
    pub(super) scheduled: SystemTime,
    pub(super) skipped: u64,
    pub(super) number: u32,
    /// How many of the earlier ones count for `Retry`. Those that were taken over do not.
    pub(super) failures: u32,
    /// It goes back to `run_now`, so a pause does not hold it.
    pub(super) is_manual: bool,
}

impl Attempt {
    pub(super) fn first(scheduled: SystemTime, skipped: u64) -> Self {
        Self { scheduled, skipped, number: 1, failures: 0, is_manual: false }
    }

    pub(super) fn manual(requested: SystemTime) -> Self {
        Self { is_manual: true, ..Self::first(requested, 0) }
    }

    pub(super) fn retried(self) -> Self {
        Self { failures: self.failures.saturating_add(1), ..self.taken_over() }
    }

    pub(super) fn taken_over(self) -> Self {
        Self { number: self.number.saturating_add(1), ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Start {
    pub(super) attempt: Attempt,
    pub(super) deadline: Instant,
    pub(super) options: RunOptions,
}

#[derive(Clone)]
pub(super) struct End {
    pub(super) attempt: Attempt,
    pub(super) run: JobRun,
    pub(super) request: Request,
    /// Set if it failed, and has attempts left.
    pub(super) retry_in: Option<Duration>,
    /// It failed because this process gave it up, so another may well succeed.
    pub(super) was_cut_short: bool,
}

impl End {
    /// The attempt that follows outside the schedule, and the pause before it.
    pub(super) fn follow_up(&self, now: SystemTime) -> Option<(Attempt, Duration)> {
        match self.request {
            Request::Stop => None,
            Request::NextIn(delay) => {
                let scheduled = crate::trigger::later(now, delay);
                let is_manual = self.attempt.is_manual;
                Some((Attempt { is_manual, ..Attempt::first(scheduled, 0) }, delay))
            }
            Request::None => self.retry_in.map(|pause| (self.attempt.retried(), pause)),
        }
    }
}
