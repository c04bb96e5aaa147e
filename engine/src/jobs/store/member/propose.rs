//! Working out the next change of a row.

use super::{Member, Seen, Sent};
use crate::jobs::life::{Claimant, Operation, Present, Record, Token, Work, is_same_definition};
use crate::jobs::lock;
use crate::jobs::outcome::JobOutcome;
use crate::jobs::store::clock::Contact;
use crate::jobs::store::mirror::RunPhase;
use crate::jobs::store::row::Row;
use crate::jobs::store::table::Change;
use crate::jobs::timeline::Start;
use crate::trigger::{RunOptions, later};
use std::mem;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// How long before a job's next run a replica reads how another one's run has ended. With less it could
/// not claim in time, and with more that run would more often still be going.
const REREAD_LEAD: Duration = Duration::from_millis(20);

/// The record as this replica wants it, short of a claim.
pub(in crate::jobs::store) struct Draft {
    record: Record,
    sent: Sent,
    is_needed: bool,
    /// What could be claimed now, and since when.
    ready: Option<(Work, SystemTime, RunOptions)>,
    start_within: Option<Duration>,
    must_reread: bool,
}

impl Draft {
    pub(in crate::jobs::store) fn is_ready(&self) -> bool {
        self.ready.is_some()
    }

    pub(in crate::jobs::store) fn is_empty(&self) -> bool {
        !self.is_needed && !self.is_ready() && !self.must_reread
    }

    /// Leaves the run to a later draft, or to another replica.
    pub(in crate::jobs::store) fn leave_unclaimed(&mut self) {
        self.ready = None;
    }
}

impl Member {
    /// `None` if the row is damaged.
    pub(in crate::jobs::store) fn draft(&mut self, contact: Contact) -> Option<Draft> {
        self.look_at = None;
        let mut mirror = lock(&self.mirror);
        let operations: Vec<_> = mirror.operations.iter().cloned().collect();
        let (declared, start_within) = (mirror.new_declaration.take(), mirror.start_within);
        let (is_live, is_idle) = (!mirror.is_closed, matches!(mirror.phase, RunPhase::Idle));
        drop(mirror);
        if let Some(declared) = declared {
            self.triggers.declared = declared;
        }
        let record = match &self.seen {
            Some(Seen { record: Some(record), .. }) => record.clone(),
            Some(Seen { record: None, .. }) => {
                let error = "its row is damaged, and deleting that starts the job afresh";
                self.set_obstacle(Some(JobOutcome::StoreFailed(error.to_owned())));
                if is_idle {
                    self.permit.give_back();
                }
                return None;
            }
            None => Record::new(
                self.triggers.declared.text.clone(),
                self.starts_paused,
                contact.now.earliest,
            ),
        };
        let sent = Sent {
            version: Row::new_version(),
            operations: operations.len(),
            failures: Vec::new(),
            claim: None,
            leased: None,
        };
        let mut draft =
            Draft { record, sent, is_needed: false, ready: None, start_within, must_reread: false };
        for (operation, instant) in &operations {
            if is_fenced_out(operation, &draft.record) {
                draft.sent.failures.push(JobOutcome::LeaseLost);
            }
            draft.record.apply(operation, contact.now.time_of(*instant));
        }
        if is_live {
            self.contest(&mut draft.record, contact);
        }
        self.renew(&mut draft, contact);
        let planned = self.plan(&mut draft, contact, is_idle && is_live);
        if is_idle && !draft.is_ready() {
            self.permit.give_back();
        }
        draft.ready.take_if(|_| !self.permit.try_take());

        let before = self.seen.as_ref().and_then(|seen| seen.record.as_ref());
        draft.is_needed = before != Some(&draft.record) || !operations.is_empty();
        self.refused_since.take_if(|_| !draft.is_needed && !draft.is_ready());
        let locked =
            self.lock_error(contact.now.instant, contact.lease).map(JobOutcome::StoreFailed);
        self.set_obstacle(planned.err().or(locked));
        Some(draft)
    }

    /// The change for a draft, if one is needed or it `must_write`.
    pub(in crate::jobs::store) fn propose(
        &mut self,
        mut draft: Draft,
        contact: Contact,
        must_write: bool,
    ) -> Option<Change> {
        self.claim(&mut draft, contact);
        let Draft { record, sent, is_needed, must_reread, .. } = draft;
        let writes = is_needed || must_write || sent.claim.is_some();
        if !writes && !must_reread {
            return None;
        }
        let row = Row::encode(self.name(), sent.version, &record);
        self.look_at = Some(contact.now.instant);
        if !writes {
            return Some(Change::only_read(row));
        }
        let not_before = sent.claim.map_or(UNIX_EPOCH, |start| start.deadline);
        self.sent = Some(sent);
        Some(Change { row, replaces: self.seen.as_ref().map(|seen| seen.version), not_before })
    }

    /// Nobody can tell an old replica that restarts from a rollback, so the last one to start has its
    /// way. This mends the row if that replica then goes away.
    fn contest(&self, record: &mut Record, contact: Contact) {
        let (own, now) = (&self.triggers.declared.text, contact.now.earliest);
        let is_over =
            |seen: &Seen| contact.a_lease_after(seen.contest_since) <= contact.now.instant;
        let is_unanswered =
            record.contested_at.is_some() && self.seen.as_ref().is_some_and(is_over);
        if is_same_definition(record.declared.as_deref(), own.as_deref()) || is_unanswered {
            record.apply(&Operation::Declare(own.clone()), now);
        } else {
            record.contested_at.get_or_insert(now);
        }
    }

    fn renew(&mut self, draft: &mut Draft, contact: Contact) {
        let Some((token, renew_at)) = self.tenure.as_ref().map(|it| (it.token, it.renew_at)) else {
            return;
        };
        let Some(lease) = draft.record.lease_of(token) else { return };
        if renew_at > contact.now.instant {
            return self.look_by(renew_at);
        }
        (lease.until, lease.renewed_at) =
            (later(contact.now.latest, contact.lease), Some(contact.now.earliest));
        // A replica of 0.3 may have changed the row, and so made its notes void.
        lease.replica = Some(self.replica.to_string());
        draft.sent.leased = Some((token, contact.now.instant));
    }

    /// Brings the next run up to date, and finds what is ready or when something will be.
    fn plan(
        &mut self,
        draft: &mut Draft,
        contact: Contact,
        may_start: bool,
    ) -> Result<(), JobOutcome> {
        let Draft { record, sent, start_within, .. } = draft;
        let (planner, instant) =
            (self.triggers.get(record.trigger.as_deref())?, contact.now.instant);
        let mut present = contact.present(planner.is_on_wall_clock());
        present.put_back = mem::take(&mut self.put_back);
        record.infer_step(planner, Present { now: contact.now.latest, ..present });
        sent.failures.extend(record.plan(planner, present, *start_within));

        let mut look_at = None;
        let is_running_elsewhere = may_start && record.running().is_some();
        if let Some(seen) = self.seen.as_mut().filter(|_| is_running_elsewhere) {
            // Otherwise a replica learns of a quick job's next run too late, and another has them all.
            let reread_at = seen.reread_at.get_or_insert_with(|| {
                let next = contact.now.instant_of(record.guess_next(planner, present)?);
                next.checked_sub(REREAD_LEAD).filter(|&at| at > instant)
            });
            draft.must_reread = reread_at.take_if(|at| *at <= instant).is_some();
            let until =
                record.work(planner, present, None).map(|(_, until)| contact.now.instant_of(until));
            let silent_at = contact.a_lease_after(seen.lease_since).max(until.unwrap_or(instant));
            if silent_at <= instant {
                record.apply(&Operation::Expire, present.now);
                sent.failures.push(JobOutcome::LeaseLost);
                sent.failures.extend(record.plan(planner, present, *start_within));
            } else {
                look_at = Some(reread_at.map_or(silent_at, |at| at.min(silent_at)));
            }
        }
        match record.work(planner, present, *start_within) {
            _ if !may_start || record.running().is_some() => {}
            Some((work, at)) if at <= present.now => {
                draft.ready = Some((work, at, planner.options()))
            }
            later => look_at = later.map(|(_, at)| contact.now.instant_of(at)),
        }
        look_at.into_iter().for_each(|at| self.look_by(at));
        Ok(())
    }

    fn claim(
        &mut self,
        Draft { record, sent, ready, start_within, .. }: &mut Draft,
        contact: Contact,
    ) {
        let Some((work, deadline, options)) = *ready else { return };
        let mut mirror = lock(&self.mirror);
        // An operation that has come meanwhile may be a pause.
        if mirror.is_closed || mirror.operations.len() != sent.operations {
            return;
        }
        mirror.phase = RunPhase::Claiming;
        let (token, clocks) = (Token::random(), contact.present(false));
        let by = Claimant {
            token,
            replica: &self.replica,
            until: later(contact.now.latest, contact.lease),
        };
        let attempt = record.claim(work, clocks.now, by);
        let (slot, latest) = (Start::slot_of(work), Start::latest(work, *start_within));
        sent.claim = Some(Start { attempt, token, slot, options, deadline, latest, clocks });
        sent.leased = Some((token, contact.now.instant));
    }
}

/// Whether it ends a run that was taken over, and whose own outcome does not say so.
fn is_fenced_out(operation: &Operation, record: &Record) -> bool {
    matches!(operation, Operation::Finish(token, end)
        if *token != record.token && end.run.outcome != JobOutcome::LeaseLost)
}
