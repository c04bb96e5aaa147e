//! The timeline of a job in a store. It answers from the mirror, and never waits for the database.

use super::link::{Link, MemberId};
use super::mirror::{Mirror, RunPhase};
use super::text;
use crate::jobs::error::JobErrorKind;
use crate::jobs::life::{NewTrigger, Operation, is_same_definition};
use crate::jobs::lock;
use crate::jobs::outcome::JobOutcome;
use crate::jobs::status::JobStatus;
use crate::jobs::timeline::{Start, Timeline, TriggerOrigin};
use crate::trigger::Due;
use std::mem;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

#[derive(Clone)]
pub(in crate::jobs) struct Stored {
    pub(super) link: Arc<Link>,
    pub(super) id: MemberId,
    pub(super) mirror: Arc<Mutex<Mirror>>,
    pub(super) declared: String,
}

impl Stored {
    /// Changes the mirror, and has the store's thread act on it.
    fn update<R>(&self, change: impl FnOnce(&mut Mirror) -> R) -> R {
        let result = change(&mut lock(&self.mirror));
        self.link.touch(self.id);
        result
    }
}

impl Timeline for Stored {
    fn next_start(&mut self) -> Option<Due> {
        let RunPhase::Claimed(start) = lock(&self.mirror).phase else { return None };
        Some(Due::at(start.deadline()))
    }

    fn start(&mut self) -> Option<Start> {
        let (now, mut mirror) = (self.link.now(), lock(&self.mirror));
        let RunPhase::Claimed(start) = mirror.phase else { return None };
        if mirror.has_lease(now) {
            mirror.phase = RunPhase::Running;
            return Some(start);
        }
        drop(mirror);
        self.update(|mirror| mirror.release(now));
        None
    }

    /// Even an operation that seems to change nothing is sent, because the mirror may be behind.
    fn apply(&mut self, operation: Operation) {
        let ends_the_run = matches!(operation, Operation::Finish(..) | Operation::Release(..));
        let mut mirror = lock(&self.mirror);
        mirror.operations.push_back((operation, self.link.now()));
        if ends_the_run {
            mirror.phase = RunPhase::Reporting; // One save takes this, and what the hooks do.
        } else {
            drop(mirror);
            self.link.touch(self.id);
        }
    }

    fn set_trigger(
        &mut self,
        new: &mut Option<NewTrigger>,
        origin: TriggerOrigin,
    ) -> Result<(), JobErrorKind> {
        let Some(trigger) = new else { return Ok(()) };
        let text = storable_text(trigger)?.to_owned();
        match origin {
            TriggerOrigin::Rescheduled
                if text != self.declared && text::parse_exact(&text).is_none() =>
            {
                return Err(JobErrorKind::UnstorableTrigger);
            }
            TriggerOrigin::Rescheduled => self.apply(Operation::Reschedule(Some(text))),
            TriggerOrigin::Declared { start_within } => {
                let old = mem::replace(&mut self.declared, text.clone());
                let is_new = !is_same_definition(Some(&old), Some(&text));
                let declaration = is_new.then(|| (Operation::Declare(Some(text)), self.link.now()));
                self.update(|mirror| {
                    mirror.operations.extend(declaration);
                    mirror.start_within = start_within;
                    mem::swap(&mut mirror.new_declaration, new);
                });
            }
        }
        Ok(())
    }

    fn status(&mut self, name: &str) -> JobStatus {
        let mirror = lock(&self.mirror);
        let status = mirror.expected(SystemTime::now()).status(name);
        let outage = self.link.outage().map(|error| JobOutcome::StoreFailed(error.to_string()));
        let error = outage.as_ref().or(mirror.obstacle.as_ref()).map(JobOutcome::to_string);
        let unread =
            (!mirror.has_been_read).then(|| "has yet to be read from its store".to_owned());
        JobStatus { error: error.or(unread).or(status.error), ..status }
    }

    fn settle(&mut self) {
        self.update(|mirror| mirror.phase = RunPhase::Idle);
    }

    fn close(&mut self) {
        self.update(|mirror| {
            mirror.is_closed = true;
            mirror.release(self.link.now());
        });
    }

    fn has_leases(&self) -> bool {
        true
    }

    fn has_lost_lease(&self) -> bool {
        let mirror = lock(&self.mirror);
        matches!(mirror.phase, RunPhase::Running) && !mirror.has_lease(self.link.now())
    }

    /// A declaration does not count, since the next start makes it again.
    fn is_saved(&self) -> bool {
        let mirror = lock(&self.mirror);
        matches!(mirror.phase, RunPhase::Idle)
            && mirror
                .operations
                .iter()
                .all(|(operation, _)| matches!(operation, Operation::Declare(_)))
    }
}

pub(super) fn storable_text(new: &NewTrigger) -> Result<&str, JobErrorKind> {
    let text = new.text.as_deref().filter(|text| is_storable(text, text::MAX_BYTES));
    text.ok_or(JobErrorKind::UnstorableTrigger)
}

pub(super) fn is_storable(text: &str, limit: usize) -> bool {
    text.len() <= limit && !text.contains('\0')
}
