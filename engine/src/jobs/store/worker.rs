//! The thread that does all the work with the database.

use super::clock::{Bounds, Contact};
use super::link::{Link, MemberId};
use super::member::{Draft, Member};
use super::roster::Roster;
use super::row::Row;
use super::table::{Change, Snapshot, Store, StoreError, bounded_lease};
use crate::Panic;
use crate::api::{Scheduler, Timer};
use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

/// Loading more often would show other replicas' changes sooner, and cost more while nothing happens.
const MAX_LOAD_PERIOD: Duration = Duration::from_secs(2);

/// The most changes in one save. More would take fewer calls, and come nearer to a statement's time limit.
const MAX_BATCH: usize = 250;
const MIN_BATCH: usize = 10;

/// Of the runs that are due together, a replica claims one in this many at a time. With more, they would
/// spread over more replicas, and a lone replica would start the last of them later.
const SHARES: usize = 3;

/// How long it then leaves the rest to the others. That is about the time of one save.
const YIELD: Duration = Duration::from_millis(3);

pub(super) struct Worker {
    store: Box<dyn Store>,
    link: Arc<Link>,
    scheduler: Scheduler,
    lease: Duration,
    new_members: Receiver<(MemberId, Member)>,
    members: Roster,
    /// `None` until the table has been loaded, and after an error. It is as of the last answer.
    contact: Option<Contact>,
    load_at: Instant,
    /// A database that only reads still answers loads, so only a save can end such an outage.
    has_failed_to_save: bool,
    /// It halves after each save that fails, which may have been too large for a time limit.
    batch: usize,
    /// How many claims the last save was allowed, if it has left some runs unclaimed.
    share: usize,
    /// How many calls of `sync` have been heard of, and how many of them the store has caught up with.
    syncs: u64,
    synced: u64,
}

enum Exchange {
    /// The store is away, and it is not yet time to try again.
    Postponed,
    Done,
    /// Some operations have yet to be sent, or to be sent again.
    Behind,
}

impl Worker {
    pub(super) fn new(
        store: Box<dyn Store>,
        link: Arc<Link>,
        new_members: Receiver<(MemberId, Member)>,
        scheduler: Scheduler,
    ) -> Self {
        Self {
            lease: bounded_lease(store.lease()),
            load_at: link.now(),
            store,
            link,
            scheduler,
            new_members,
            members: Roster::default(),
            contact: None,
            has_failed_to_save: false,
            batch: MAX_BATCH,
            share: 0,
            syncs: 0,
            synced: 0,
        }
    }

    pub(super) fn run(mut self) {
        loop {
            self.link.wait(self.next_look());
            // A trigger's destructor is the user's code too.
            match catch_unwind(AssertUnwindSafe(|| self.step())) {
                Ok(true) => {}
                Ok(false) => return,
                Err(panic) => self.fail(&panicked(Panic(panic))),
            }
        }
    }

    /// Acts on the news, and on what is due. False once there is nothing left to serve.
    pub(super) fn step(&mut self) -> bool {
        let (news, now) = (self.link.take_news(), self.link.now());
        let new_members = self.new_members.try_iter().map(|(id, member)| (id, Box::new(member)));
        self.members.active.extend(new_members);
        for id in news.touched {
            self.members.look_at(id, now);
        }
        let must_load = news.syncs > self.syncs || self.load_at <= now && !self.members.is_empty();
        self.syncs = news.syncs;
        match self.exchange(must_load) {
            Ok(Exchange::Postponed) => {}
            Ok(Exchange::Done) => {
                self.synced = self.syncs;
                self.link.succeed(self.synced);
            }
            Ok(Exchange::Behind) => {
                self.link.succeed(self.synced);
                self.lock_error().inspect(|error| self.link.fail_syncs(error));
            }
            Err(error) => self.fail(&error),
        }
        let now = self.link.now();
        self.members.active.retain(|&id, member| {
            let is_done = member.look_at.is_some_and(|at| at <= now) && member.is_done();
            if is_done {
                self.link.remove(id);
            }
            !is_done
        });
        self.members.rest_until(self.load_at);
        !(news.is_closed && self.members.is_empty())
    }

    pub(super) fn next_look(&self) -> Option<Instant> {
        let looks = self.members.active.values().filter_map(|member| member.look_at);
        let looks = looks.filter(|_| self.contact.is_some());
        (!self.members.is_empty()).then(|| looks.fold(self.load_at, Instant::min))
    }

    fn fail(&mut self, error: &StoreError) {
        let now = self.link.now();
        (self.contact, self.load_at) = (None, now + self.load_period());
        for member in self.members.all() {
            member.end_claiming();
            if error.excludes_all_writers() {
                // The others may have begun to count anew a third of a lease ago.
                member.extend_lease(now, self.lease * 2 / 3);
            }
        }
        self.link.fail(error);
    }

    /// Set if a `sync` would have to wait for a row that has long been locked.
    fn lock_error(&self) -> Option<StoreError> {
        let mut held_up = self.members.active.values().filter(|member| member.is_held_up());
        held_up
            .find_map(|member| member.lock_error(self.link.now(), self.lease))
            .map(StoreError::new)
    }

    fn load_period(&self) -> Duration {
        MAX_LOAD_PERIOD.min(self.lease / 15)
    }

    fn exchange(&mut self, must_load: bool) -> Result<Exchange, StoreError> {
        if must_load {
            self.load()?;
        }
        let Some(contact) = self.contact else { return Ok(Exchange::Postponed) };
        let contact = contact.at(self.link.now());
        let (mut drafts, mut is_behind) = self.drafts(contact);
        let unclaimed = self.limit_claims(&mut drafts);
        let (mut ids, mut changes) = (Vec::new(), Vec::new());
        for (id, draft) in drafts {
            let must_write = self.has_failed_to_save && changes.is_empty();
            let change = self
                .members
                .active
                .get_mut(&id)
                .and_then(|it| it.propose(draft, contact, must_write));
            ids.extend(change.is_some().then_some(id));
            changes.extend(change);
        }
        let saved = match changes.is_empty() && !self.has_failed_to_save {
            true => Ok(false),
            false => self.save(&ids, &changes),
        };
        let yield_until = self.link.now() + YIELD;
        for id in unclaimed {
            self.members.look_at(id, yield_until);
        }
        is_behind |= saved?;
        Ok(if is_behind { Exchange::Behind } else { Exchange::Done })
    }

    fn load(&mut self) -> Result<(), StoreError> {
        self.load_at = self.link.now() + self.load_period();
        let (rows, contact) = self.call(|store| store.load())?;
        self.members.all().for_each(|member| member.observe(rows.get(member.name()), contact));
        // A holder's silence counts only while it could have written, so find out whether anybody can.
        let is_silent =
            |member: &Member| member.sees_a_silent_holder(contact.now.instant, self.lease);
        if self.members.active.values().any(|member| is_silent(member)) {
            self.save(&[], &[])?;
        }
        Ok(())
    }

    /// The drafts for one save, longest overdue first. Also tells whether any operation is left out.
    fn drafts(&mut self, contact: Contact) -> (Vec<(MemberId, Draft)>, bool) {
        let is_due = |member: &Member| member.look_at.is_some_and(|at| at <= contact.now.instant);
        let mut is_behind =
            self.members.active.values().any(|member| !is_due(member) && member.is_held_up());
        let mut due: Vec<_> =
            self.members.active.iter_mut().filter(|(_, member)| is_due(member)).collect();
        due.sort_by_key(|(_, member)| member.look_at);
        let (mut drafts, mut names) = (Vec::new(), HashSet::new());
        for (&id, member) in due {
            if drafts.len() == self.batch || names.contains(member.name()) {
                is_behind = is_behind || member.has_operations();
                continue;
            }
            let is_wanted =
                |draft: &Draft| !draft.is_empty() || self.has_failed_to_save && drafts.is_empty();
            if let Some(draft) = member.draft(contact).filter(is_wanted) {
                names.insert(member.name().to_owned());
                drafts.push((id, draft));
            } else if member.is_done() {
                member.look_at = Some(contact.now.instant);
            }
        }
        (drafts, is_behind)
    }

    /// Keeps this replica's share of the claims, and returns the jobs of the others. Each replica has its
    /// jobs in another order, so they choose different ones.
    fn limit_claims(&mut self, drafts: &mut [(MemberId, Draft)]) -> Vec<MemberId> {
        let mut ready: Vec<_> = drafts.iter_mut().filter(|(_, draft)| draft.is_ready()).collect();
        if ready.is_empty() {
            return Vec::new();
        }
        ready.sort_by_cached_key(|(id, _)| self.members.active.hasher().hash_one(id));
        let share = self.share.max(ready.len().div_ceil(SHARES));
        self.share = if share < ready.len() { share } else { 0 };
        let leave = |(id, draft): &mut (MemberId, Draft)| {
            draft.leave_unclaimed();
            *id
        };
        ready.into_iter().skip(share).map(leave).collect()
    }

    /// Returns whether any operation has to be sent again.
    fn save(&mut self, ids: &[MemberId], changes: &[Change]) -> Result<bool, StoreError> {
        let saved = self.call(|store| store.save(changes));
        self.has_failed_to_save = saved.is_err();
        self.batch = match saved {
            Ok(_) if changes.len() == self.batch => MAX_BATCH.min(self.batch + 1),
            Ok(_) => self.batch,
            Err(_) if changes.len() > MIN_BATCH => MIN_BATCH.max(changes.len() / 2),
            Err(_) => self.batch,
        };
        let ((rows, contact), mut is_behind) = (saved?, false);
        for (id, change) in ids.iter().zip(changes) {
            let Some(member) = self.members.active.get_mut(id) else { continue };
            let row = rows.get(&change.row.name);
            member.observe(row, contact);
            if row.map(|row| row.version) == change.replaces {
                member.back_off(contact.now.instant);
            }
            let was_made = row.is_some_and(|row| row.version == change.row.version);
            is_behind |= !was_made && member.has_operations();
        }
        Ok(is_behind)
    }

    fn call(
        &mut self,
        call: impl FnOnce(&mut dyn Store) -> Result<Snapshot, StoreError>,
    ) -> Result<(HashMap<String, Row>, Contact), StoreError> {
        // A call cannot be broken off, but those who wait can be told.
        let (link, patience, sent) = (Arc::clone(&self.link), self.lease / 3, self.link.now());
        let watch = self.scheduler.schedule(patience, move || {
            // Virtual time may have run ahead.
            if link.now() - sent >= patience {
                link.stall(&StoreError::new(format!("no answer for {patience:.0?}")));
            }
        });
        let watch = watch.ok().map(Timer::cancel_on_drop);
        let answer = catch_unwind(AssertUnwindSafe(|| call(&mut *self.store)));
        drop(watch);
        let Snapshot { now, rows } = answer.map_err(|panic| panicked(Panic(panic)))??;

        let contact =
            Contact::new(Bounds::new(now, sent, self.link.now()), self.lease, self.contact);
        self.contact = Some(contact);
        if contact.has_stepped {
            for member in self.members.all() {
                (member.put_back, member.look_at) = (contact.put_back, Some(contact.now.instant));
            }
        }
        Ok((rows.into_iter().map(|row| (row.name.clone(), row)).collect(), contact))
    }
}

fn panicked(panic: Panic) -> StoreError {
    StoreError::new(format!("it panicked: {panic}"))
}
