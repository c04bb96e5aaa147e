//! The triggers that a replica has for one job.

use super::text;
use super::times::BoxedPlan;
use crate::Panic;
use crate::api::Scheduler;
use crate::jobs::outcome::JobOutcome;
use crate::jobs::timeline::{NewTrigger, is_same_definition};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A trigger by its text, or the reason that this replica cannot follow it.
pub(super) struct Known {
    pub(super) text: String,
    plan: Result<BoxedPlan, JobOutcome>,
}

impl Known {
    /// The plan must have been asked for its first run, from which a `take` counts.
    pub(super) fn new(text: String, plan: BoxedPlan) -> Self {
        Self { text, plan: Ok(plan) }
    }

    fn read(text: &str, scheduler: &Scheduler) -> Self {
        let cause = match text::parse(text).map(|trigger| NewTrigger::check(trigger, scheduler)) {
            Some(Ok(trigger)) => return Self::new(text.to_owned(), trigger.plan),
            Some(Err(refusal)) => refusal.to_string(),
            None => "it is neither built in nor the one that the job was added with".to_owned(),
        };
        let error = format!("this replica cannot follow the stored trigger {text:?}: {cause}");
        Self { text: text.to_owned(), plan: Err(JobOutcome::StoreFailed(error)) }
    }

    /// A trigger that panics is not asked again. The row stays, for a replica with a mended one.
    pub(super) fn ask<T>(
        &mut self,
        ask: impl FnOnce(&mut BoxedPlan) -> T,
    ) -> Result<T, JobOutcome> {
        let plan = self.plan.as_mut().map_err(|failure| failure.clone())?;
        catch_unwind(AssertUnwindSafe(|| ask(plan))).map_err(|panic| {
            let failure = JobOutcome::of_trigger_panic(&Panic(panic).to_string());
            self.plan = Err(failure.clone());
            failure
        })
    }
}

pub(super) struct Triggers {
    pub(super) declared: Known,
    /// The last other one that the row named.
    other: Option<Known>,
}

impl Triggers {
    pub(super) fn new(declared: Known) -> Self {
        Self { declared, other: None }
    }

    pub(super) fn get(&mut self, text: &str, scheduler: &Scheduler) -> &mut Known {
        // Another first delay is followed where the text can be read, since a `reschedule` may mean it.
        let own = &self.declared.text;
        if own == text || is_same_definition(own, text) && text::parse(text).is_none() {
            return &mut self.declared;
        }
        self.other.take_if(|other| other.text != text);
        self.other.get_or_insert_with(|| Known::read(text, scheduler))
    }
}
