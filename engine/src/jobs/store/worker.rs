//! The thread that does all the work with the database.

use super::clock::{Present, Reading};
use super::link::{Link, MemberId};
use super::member::Member;
use super::{Row, Snapshot, Store, StoreError};
use crate::Panic;
use crate::api::{Scheduler, Timer};
use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

const MIN_LEASE: Duration = Duration::from_millis(100);
const MAX_LEASE: Duration = Duration::from_secs(86_400);
const MAX_LOAD_PERIOD: Duration = Duration::from_secs(2);

pub(super) struct Worker {
    store: Box<dyn Store>,
    link: Arc<Link>,
    scheduler: Scheduler,
    lease: Duration,
    members: HashMap<MemberId, Member>,
    /// `None` until the table has been loaded, and after an error. `now` is as of the last answer.
    contact: Option<Present>,
    load_at: Instant,
    /// A database that only reads still answers loads, so only a save can end such an outage.
    has_failed_to_save: bool,
}

impl Worker {
    pub(super) fn new(store: Box<dyn Store>, link: Arc<Link>, scheduler: Scheduler) -> Self {
        let (lease, members) = (store.lease().clamp(MIN_LEASE, MAX_LEASE), HashMap::new());
        let (contact, load_at) = (None, Instant::now());
        Self { store, link, scheduler, lease, members, contact, load_at, has_failed_to_save: false }
    }

    pub(super) fn run(mut self) {
        let (mut syncs, mut synced) = (0, 0);
        loop {
            let news = self.link.wait(self.next_look());
            let now = Instant::now();
            self.members.extend(news.added);
            for id in news.touched {
                self.members.entry(id).and_modify(|member| member.look_at = Some(now));
            }
            let must_load = news.syncs > syncs || self.load_at <= now && !self.members.is_empty();
            syncs = news.syncs;
            match self.exchange(must_load) {
                Ok(Exchange::Postponed) => {}
                Ok(Exchange::Done { is_behind }) => {
                    synced = if is_behind { synced } else { syncs };
                    self.link.succeed(synced);
                    if let Some(error) = is_behind.then(|| self.lock_error()).flatten() {
                        self.link.fail_syncs(&error);
                    }
                }
                Err(error) => {
                    (self.contact, self.load_at) = (None, Instant::now() + self.load_period());
                    self.members.values().for_each(Member::end_claiming);
                    self.link.fail(&error);
                }
            }
            self.members.retain(|&id, member| {
                let is_done = member.look_at.is_some_and(|at| at <= now) && member.is_done();
                if is_done {
                    self.link.remove(id);
                }
                !is_done
            });
            if news.is_closed && self.members.is_empty() {
                return;
            }
        }
    }

    /// Set if a `sync` would have to wait for a row that has long been locked.
    fn lock_error(&self) -> Option<StoreError> {
        let mut held_up = self.members.values().filter(|member| member.is_held_up());
        held_up.find_map(|member| member.lock_error(self.lease)).map(StoreError::new)
    }

    fn load_period(&self) -> Duration {
        MAX_LOAD_PERIOD.min(self.lease / 15)
    }

    fn next_look(&self) -> Option<Instant> {
        let looks = self.members.values().filter_map(|member| member.look_at);
        let looks = looks.filter(|_| self.contact.is_some());
        (!self.members.is_empty()).then(|| looks.fold(self.load_at, Instant::min))
    }

    fn exchange(&mut self, must_load: bool) -> Result<Exchange, StoreError> {
        if must_load {
            self.load_at = Instant::now() + self.load_period();
            let (rows, present) = self.call(|store| store.load())?;
            for member in self.members.values_mut() {
                member.observe(rows.get(member.job().name()), present);
            }
        }
        let Some(contact) = self.contact else { return Ok(Exchange::Postponed) };

        let (mut ids, mut changes, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        let (due_by, mut is_behind) = (Instant::now(), false);
        for (&id, member) in &mut self.members {
            if member.look_at.is_none_or(|at| at > due_by) {
                is_behind |= member.is_held_up();
                continue;
            }
            let must_write = self.has_failed_to_save && changes.is_empty();
            if names.contains(member.job().name()) {
                is_behind |= member.has_operations();
            } else if let Some(change) =
                member.propose(Present { now: contact.now.now(), ..contact }, must_write)
            {
                names.insert(change.row.name.clone());
                ids.push(id);
                changes.push(change);
            } else if member.is_done() {
                member.look_at = Some(contact.now.instant);
            }
        }
        if !changes.is_empty() || self.has_failed_to_save {
            let saved = self.call(|store| store.save(&changes));
            self.has_failed_to_save = saved.is_err();
            let (rows, present) = saved?;
            for (id, change) in ids.iter().zip(&changes) {
                let Some(member) = self.members.get_mut(id) else { continue };
                let row = rows.get(&change.row.name);
                member.observe(row, present);
                if row.map(|row| row.version) == change.replaces {
                    member.back_off(present.now.instant);
                }
                let was_made = row.is_some_and(|row| row.version == change.row.version);
                is_behind |= !was_made && member.has_operations();
            }
        }
        Ok(Exchange::Done { is_behind })
    }

    fn call(
        &mut self,
        call: impl FnOnce(&mut dyn Store) -> Result<Snapshot, StoreError>,
    ) -> Result<(HashMap<String, Row>, Present), StoreError> {
        // A call cannot be broken off, but those who wait can be told.
        let (link, patience, sent) = (Arc::clone(&self.link), self.lease / 3, Instant::now());
        let watch = self.scheduler.schedule(patience, move || {
            // Virtual time may have run ahead.
            if sent.elapsed() >= patience {
                link.stall(&StoreError::new(format!("no answer for {patience:.0?}")));
            }
        });
        let watch = watch.ok().map(Timer::cancel_on_drop);
        let answer = catch_unwind(AssertUnwindSafe(|| call(&mut *self.store)));
        drop(watch);
        let panicked = |panic| StoreError::new(format!("it panicked: {}", Panic(panic)));
        let Snapshot { now, rows } = answer.map_err(panicked)??;

        let now = Reading::new(now, sent);
        let present = match self.contact {
            // A long silence is a break too: the process or the database stood still.
            Some(last) if now.instant - last.now.instant < self.lease / 2 => {
                Present { now: now.narrowed_by(last.now), ..last }
            }
            _ => Present { now, connected: now, lease: self.lease },
        };
        self.contact = Some(present);
        Ok((rows.into_iter().map(|row| (row.name.clone(), row)).collect(), present))
    }
}

enum Exchange {
    /// The store is away, and it is not yet time to try again.
    Postponed,
    /// `is_behind` says that some operations have to be sent again.
    Done { is_behind: bool },
}
