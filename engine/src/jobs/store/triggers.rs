//! The triggers that a replica has for one job.

use super::text;
use crate::clock::Clock;
use crate::jobs::life::{NewTrigger, Planner, is_same_definition};
use crate::jobs::outcome::JobOutcome;

pub(super) struct Triggers {
    pub(super) declared: NewTrigger,
    /// The last other text that the row named, and its trigger or why this replica cannot follow it.
    other: Option<(String, Result<Planner, String>)>,
}

/// The trigger of a stored text, or why there is none.
pub(super) fn read(text: &str) -> Result<Planner, String> {
    let trigger = text::parse_exact(text)
        .ok_or("it is neither built in nor the one that the job was added with")?;
    Ok(NewTrigger::check(trigger, &Clock::Exact).map_err(|refusal| refusal.to_string())?.planner)
}

impl Triggers {
    pub(super) fn new(declared: NewTrigger) -> Self {
        Self { declared, other: None }
    }

    pub(super) fn get(&mut self, text: Option<&str>) -> Result<&mut Planner, JobOutcome> {
        let own = self.declared.text.as_deref();
        // Another first delay is followed where the text can be read, since a `reschedule` may mean it.
        let is_unreadable = || text.and_then(text::parse_exact).is_none();
        if own == text || is_same_definition(own, text) && is_unreadable() {
            return Ok(&mut self.declared.planner);
        }
        let text = text.unwrap_or_default();
        self.other.take_if(|(known, _)| known != text);
        self.other.get_or_insert_with(|| (text.to_owned(), read(text))).1.as_mut().map_err(
            |cause| {
                JobOutcome::StoreFailed(format!(
                    "this replica cannot follow the stored trigger {text:?}: {cause}"
                ))
            },
        )
    }
}
