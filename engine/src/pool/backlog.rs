//! Due tasks of the kinds that have been seen to be slow, in one queue for each kind.
//!
//! They are moved here as they come out of a shard, so that quick tasks never wait behind them. Any
//! thread with no quick work takes one. The kinds that are within their limits take turns, and each
//! gives its oldest task.

use super::policy::{self, Load};
use crate::clock::Moment;
use crate::entry::Kind;
use crate::shard::Keep;
use crate::state::DueTask;
use crate::sync::lock;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

/// A run this long is slow. It is about what it costs to wake another thread.
pub(super) const SLOW: Duration = Duration::from_micros(25);

/// So many quick runs in a row make a kind quick again.
pub(super) const QUICK_RUNS: u32 = 16;

const TRIM_PERIOD: Duration = Duration::from_secs(1);

const FILTER_BITS: u32 = 9;

/// A queue this short is not worth purging or shrinking.
const SHORT: usize = 64;

/// The atomics are relaxed hints that save taking the lock, under which they are written.
pub(super) struct Backlog {
    queues: Mutex<Queues>,
    /// How many slow kinds have each hash, so that a quick task passes with one load.
    filter: [AtomicU32; 1 << FILTER_BITS],
    has_waiting: AtomicBool,
    has_startable: AtomicBool,
}

struct Queues {
    list: Vec<Queue>,
    workers: usize,
    slow_thread_limit: usize,
    /// How many slow runs did not come from here, as the watchdog last saw it.
    other_runs: usize,
    /// How many tasks have been taken.
    turns: u64,
    keep: Option<Keep>,
}

struct Queue {
    kind: Kind,
    /// Each with the time from which it has waited.
    tasks: VecDeque<(Moment, DueTask)>,
    running: usize,
    /// It also has a run that did not come from here.
    runs_elsewhere: bool,
    limit: usize,
    /// The most that have run at once since the limit was last trimmed, and when it is trimmed next.
    peak: (usize, Moment),
    last_turn: u64,
    /// The kind is slow while this is above zero.
    quick_runs_needed: u32,
    /// At this length, the tasks that have been cancelled are dropped.
    purge_at: usize,
}

/// What the watchdog sees of a kind that has tasks waiting.
pub(super) struct Waiting {
    pub(super) kind: Kind,
    pub(super) load: Load,
    pub(super) since: Moment,
}

impl Backlog {
    pub(super) fn new(workers: usize, max_threads: usize) -> Self {
        let slow_thread_limit = policy::slow_thread_limit(workers, max_threads);
        let queues = Queues {
            list: Vec::new(),
            workers,
            slow_thread_limit,
            other_runs: 0,
            turns: 0,
            keep: None,
        };
        Self {
            queues: Mutex::new(queues),
            filter: std::array::from_fn(|_| AtomicU32::new(0)),
            has_waiting: AtomicBool::new(false),
            has_startable: AtomicBool::new(false),
        }
    }

    pub(super) fn has_waiting(&self) -> bool {
        self.has_waiting.load(Relaxed)
    }

    pub(super) fn has_startable(&self) -> bool {
        self.has_startable.load(Relaxed)
    }

    /// Keeps a task if its kind is slow, and otherwise gives it back to be run.
    #[inline]
    pub(super) fn offer(&self, kind: Kind, task: DueTask, now: Moment) -> Option<DueTask> {
        if self.filter(kind).load(Relaxed) == 0 {
            return Some(task);
        }
        self.change(|queues| {
            // It left its shard just before a shutdown, and so counts as started.
            let is_kept = queues.keep.is_none_or(|keep| keep.allows(&task.entry));
            match queues.find(kind).filter(|queue| is_kept && queue.quick_runs_needed > 0) {
                Some(queue) => queue.push(task, now),
                None => return Some(task),
            }
            None
        })
    }

    /// Takes a task that may start. The caller must then [`finish`](Self::finish) it.
    pub(super) fn take(&self, now: Moment) -> Option<DueTask> {
        if !self.has_startable() {
            return None;
        }
        self.change(|queues| {
            let room = queues.room();
            let startable =
                queues.list.iter_mut().filter(|queue| policy::startable([queue.load()], room) > 0);
            let queue = startable.min_by_key(|queue| queue.last_turn)?;
            queues.turns += 1;
            (queue.last_turn, queue.running) = (queues.turns, queue.running + 1);
            queue.trim_limit(now, queues.workers);
            queue.pop()
        })
    }

    /// `took` is `None` if the task did not run after all.
    pub(super) fn finish(&self, kind: Kind, took: Option<Duration>) {
        self.change(|queues| {
            let queue = queues.find(kind).expect("a queue stays while a task of it runs");
            queue.running -= 1;
            match took {
                Some(took) if took >= SLOW => self.set_quick_runs_needed(queue, QUICK_RUNS),
                Some(_) => {
                    self.set_quick_runs_needed(queue, queue.quick_runs_needed.saturating_sub(1))
                }
                None => {}
            }
        });
    }

    pub(super) fn mark_slow(&self, kind: Kind) {
        self.change(|queues| {
            if queues.find(kind).is_none() {
                queues.list.push(Queue::new(kind, queues.workers));
            }
            self.set_quick_runs_needed(queues.find(kind).expect("just added"), QUICK_RUNS);
        });
    }

    /// Returns the kinds that have tasks waiting, and how many more threads they may occupy.
    pub(super) fn survey(&self, other_runs: Vec<Option<Kind>>) -> (Vec<Waiting>, usize) {
        self.change(|queues| {
            for queue in &mut queues.list {
                queue.runs_elsewhere = other_runs.contains(&Some(queue.kind));
                // Or a cancelled task would keep the watchdog looking, for as long as it has no thread.
                while queue.tasks.front().is_some_and(|(_, task)| task.entry.is_finished()) {
                    queue.pop();
                }
            }
            queues.other_runs = other_runs.len();
            let waiting = queues.list.iter().filter_map(|queue| {
                Some(Waiting { kind: queue.kind, load: queue.load(), since: queue.since()? })
            });
            (waiting.collect(), queues.room())
        })
    }

    pub(super) fn set_limits(&self, limits: impl Iterator<Item = (Kind, usize)>) {
        self.change(|queues| {
            for (kind, limit) in limits {
                queues.find(kind).into_iter().for_each(|queue| queue.limit = limit);
            }
        });
    }

    /// Takes out the tasks that `keep` does not allow, and lets no more of them in.
    pub(super) fn restrict(&self, keep: Keep) -> Vec<DueTask> {
        self.change(|queues| {
            queues.keep = Some(queues.keep.map_or(keep, |earlier| earlier.and(keep)));
            let mut unwanted = Vec::new();
            for queue in &mut queues.list {
                for (since, task) in std::mem::take(&mut queue.tasks) {
                    if keep.allows(&task.entry) {
                        queue.tasks.push_back((since, task));
                    } else {
                        unwanted.push(task);
                    }
                }
            }
            unwanted
        })
    }

    /// Makes a change under the lock, and brings the hints up to date.
    fn change<R>(&self, change: impl FnOnce(&mut Queues) -> R) -> R {
        let mut queues = lock(&self.queues);
        let result = change(&mut queues);
        queues
            .list
            .retain(|queue| queue.quick_runs_needed > 0 || queue.running + queue.tasks.len() > 0);
        let startable = policy::startable(queues.list.iter().map(Queue::load), queues.room());
        self.has_startable.store(startable > 0, Relaxed);
        self.has_waiting.store(queues.list.iter().any(|queue| !queue.tasks.is_empty()), Relaxed);
        result
    }

    fn set_quick_runs_needed(&self, queue: &mut Queue, runs: u32) {
        match (std::mem::replace(&mut queue.quick_runs_needed, runs), runs) {
            (0, 1..) => _ = self.filter(queue.kind).fetch_add(1, Relaxed),
            (1.., 0) => _ = self.filter(queue.kind).fetch_sub(1, Relaxed),
            _ => {}
        }
    }

    #[inline]
    fn filter(&self, kind: Kind) -> &AtomicU32 {
        // Fibonacci hashing.
        let hash = (kind.0 as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        &self.filter[(hash >> (u64::BITS - FILTER_BITS)) as usize]
    }
}

impl Queues {
    fn find(&mut self, kind: Kind) -> Option<&mut Queue> {
        self.list.iter_mut().find(|queue| queue.kind == kind)
    }

    fn room(&self) -> usize {
        let running: usize = self.list.iter().map(|queue| queue.running).sum();
        self.slow_thread_limit.saturating_sub(running + self.other_runs)
    }
}

impl Queue {
    fn new(kind: Kind, limit: usize) -> Self {
        Self {
            kind,
            tasks: VecDeque::new(),
            running: 0,
            runs_elsewhere: false,
            peak: (0, Moment::ZERO),
            last_turn: 0,
            limit,
            quick_runs_needed: 0,
            purge_at: SHORT,
        }
    }

    fn load(&self) -> Load {
        let has_thread = self.running > 0 || self.runs_elsewhere;
        Load { waiting: self.tasks.len(), running: self.running, limit: self.limit, has_thread }
    }

    /// Brings the limit down to what the kind has used lately, so that each stall does not start
    /// from the limit that the last one has left.
    fn trim_limit(&mut self, now: Moment, workers: usize) {
        let (peak, trim_at) = (self.peak.0.max(self.running), self.peak.1);
        self.peak = (peak, trim_at);
        if trim_at <= now {
            self.limit = self.limit.min(peak.max(workers));
            self.peak = (self.running, now.after(TRIM_PERIOD));
        }
    }

    fn since(&self) -> Option<Moment> {
        self.tasks.front().map(|(since, _)| *since)
    }

    fn push(&mut self, task: DueTask, now: Moment) {
        if self.tasks.len() >= self.purge_at {
            self.tasks.retain(|(_, task)| !task.entry.is_finished());
            self.purge_at = SHORT.max(2 * self.tasks.len());
        }
        self.tasks.push_back((task.entry.deadline_hint().min(now), task));
    }

    fn pop(&mut self) -> Option<DueTask> {
        let (_, task) = self.tasks.pop_front()?;
        if self.tasks.is_empty() {
            self.tasks.shrink_to(SHORT);
            self.purge_at = SHORT;
        }
        Some(task)
    }
}
