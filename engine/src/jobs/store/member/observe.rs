//! Taking in a row as the store has it, which is also how a change is found to have been made.

use super::{Member, Seen, Sent, Tenure};
use crate::jobs::abort::DeadlineCheck;
use crate::jobs::life::{Present, Record};
use crate::jobs::lock;
use crate::jobs::store::clock::Contact;
use crate::jobs::store::mirror::RunPhase;
use crate::jobs::store::row::Row;
use crate::jobs::timeline::Start;

impl Member {
    pub(in crate::jobs::store) fn observe(&mut self, row: Option<&Row>, contact: Contact) {
        let instant = contact.now.instant;
        self.look_at = Some(instant);
        if row.map(|row| row.version) == self.seen.as_ref().map(|seen| seen.version) {
            return self.end_claiming();
        }
        self.refused_since = None;
        let made =
            self.sent.take().filter(|sent| row.is_some_and(|row| row.version == sent.version));
        let mut record = row.and_then(Row::decode);
        self.seen = row.map(|row| {
            let old = self.seen.as_ref().and_then(|seen| Some((seen, seen.record.as_ref()?)));
            let both = old.zip(record.as_ref());
            let terms = |record: &Record| record.lease.as_ref().map(|it| (record.token, it.until));
            let same_lease = both.filter(|((_, old), new)| terms(old) == terms(new));
            let same_contest = both.filter(|((_, old), new)| old.contested_at == new.contested_at);
            Seen {
                version: row.version,
                record: record.clone(),
                lease_since: same_lease.map_or(instant, |((seen, _), _)| seen.lease_since),
                contest_since: same_contest.map_or(instant, |((seen, _), _)| seen.contest_since),
                reread_at: None,
            }
        });
        self.tenure
            .take_if(|tenure| record.as_mut().and_then(|new| new.lease_of(tenure.token)).is_none());
        self.update_mirror(record, made, contact);
        self.job.check_deadlines();
        self.end_claiming();
    }

    fn update_mirror(&mut self, record: Option<Record>, made: Option<Sent>, contact: Contact) {
        let clocks = Present::new(contact.now.earliest, self.job.scheduler().now());
        let mut mirror = lock(&self.mirror);
        mirror.has_been_read = true;
        if let Some(record) = record {
            mirror.record = record;
        }
        if self.tenure.is_none() {
            mirror.lease_end = None;
        }
        let Some(Sent { operations, failures, claim, leased, .. }) = made else { return };
        mirror.operations.drain(..operations);
        if let Some((_, leased_at)) = leased {
            mirror.lease_end = mirror.lease_end.max(Some(leased_at + contact.lease));
        }
        if let Some(start) = claim {
            mirror.phase = RunPhase::Claimed(Start { clocks, ..start });
            if mirror.is_closed {
                mirror.release(contact.now.instant);
            }
        }
        let left = mirror.lease_end.map(|end| end - contact.now.instant);
        drop(mirror);

        if let Some(((token, leased_at), left)) = leased.zip(left) {
            let (renew_at, alarm) =
                (leased_at + contact.lease / 3, DeadlineCheck::after(left, &self.job));
            self.tenure = Some(Tenure { token, renew_at, alarm });
        }
        failures.into_iter().for_each(|failure| self.job.report_later(failure));
        if claim.is_some() {
            self.job.wake_task();
        }
    }
}
