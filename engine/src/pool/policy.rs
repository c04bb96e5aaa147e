//! The rule for how many threads there are: a pure function from what the watchdog saw to what it does.
//!
//! **Work that has waited gets another thread, unless as many threads as there are workers are already
//! making progress on work of its group.**
//!
//! What waits in the shards is one group. In the backlog, each [`Group`] has a limit on the threads that
//! it may occupy, which this rule moves.

use super::GRACE;
use crate::clock::Moment;
use crate::entry::Kind;
use std::time::Duration;

/// About what it costs to wake another thread. With less, help would come sooner, and cost more CPU time
/// than it saves.
pub(super) const WORTH_A_WAKE_UP: Duration = Duration::from_micros(25);

/// How long the pool believes what it has seen: that a group needs its threads, and that a run which
/// computes will end. So a task that never ends holds up no other for longer.
pub(super) const MEMORY: Duration = Duration::from_secs(1);

/// How much the limit of one group may rise at one look. A stall of 20 ms then adds some 60 threads,
/// and a hundred tasks that block are all under way within 40 ms.
const GROWTH: usize = 3;

/// Starting a thread takes some 50 µs, and the watchdog must not miss its next look.
const MOST_STAND_INS_AT_ONCE: usize = 8;

/// Each run makes up one part in this many of a [`Mean`]. More would be fooled by fewer stalls, and take
/// longer to forgive one.
const RUNS_IN_MEAN: u64 = 4;

/// How many threads all long computing kinds may occupy together, for each worker. It is more than one
/// kind may, so that a batch holds up no other kind. Many more would crowd out the rest of the process.
pub(super) const COMPUTING_THREADS_PER_WORKER: usize = 2;

/// One stand-in in this many is held back from slow tasks. A larger reserve would keep quick timers going beside
/// more stuck kinds, and run fewer slow tasks at once.
const STAND_INS_PER_RESERVE: usize = 64;

/// Kinds of task that share one limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Group {
    /// All whose runs are shorter than the [`GRACE`]. They can take turns on the same threads.
    Short,
    Long(Kind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// No limit keeps it from the tasks of [`Group::Short`].
    Worker,
    StandIn,
}

/// A running mean of the length of runs.
#[derive(Clone, Copy, Default)]
pub(super) struct Mean {
    /// Not a `Duration`, whose arithmetic is too slow to follow every run.
    micros: u64,
}

impl Mean {
    #[inline]
    pub(super) fn add(&mut self, micros: u64) {
        self.micros = ((RUNS_IN_MEAN - 1) * self.micros + micros) / RUNS_IN_MEAN;
    }

    /// For a run that has not ended.
    pub(super) fn raise_to(&mut self, so_far: Duration) {
        self.micros = self.micros.max(so_far.as_micros() as u64);
    }

    pub(super) fn get(self) -> Duration {
        Duration::from_micros(self.micros)
    }

    #[inline]
    pub(super) fn is_worth_a_wake_up(self) -> bool {
        u128::from(self.micros) >= WORTH_A_WAKE_UP.as_micros()
    }

    /// The runs are too short to measure, which is under a few microseconds.
    #[inline]
    pub(super) fn is_tiny(self) -> bool {
        self.micros == 0
    }

    pub(super) fn is_long(self) -> bool {
        u128::from(self.micros) >= GRACE.as_micros()
    }
}

/// The most threads that a group may occupy.
pub(super) struct ThreadLimit {
    threads: usize,
    /// The most that it has occupied since it was last trimmed.
    peak: usize,
    trim_at: Moment,
}

impl ThreadLimit {
    pub(super) fn new(workers: usize) -> Self {
        Self { threads: workers, peak: 0, trim_at: Moment::ZERO }
    }

    pub(super) fn get(&self) -> usize {
        self.threads
    }

    pub(super) fn set(&mut self, threads: usize) {
        self.threads = threads;
    }

    /// Now and then this brings the limit down to what the group has used, so that each stall does not
    /// start from the limit that the last one has left.
    pub(super) fn note_use(&mut self, running: usize, workers: usize, now: Moment) {
        self.peak = self.peak.max(running);
        if self.trim_at <= now {
            self.threads = self.threads.min(self.peak.max(workers));
            (self.peak, self.trim_at) = (running, now.after(MEMORY));
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Observation {
    pub(super) workers: usize,
    pub(super) idle_workers: usize,
    /// Threads that are awake and not in a slow run, so they will soon look at the shards.
    pub(super) free_threads: usize,
    /// The free threads that are in a short run from the backlog, and so already count against a limit.
    pub(super) in_short_runs: usize,
    /// Shards whose due work has waited for too long.
    pub(super) overdue_shards: usize,
    /// Kinds of task that were taken for quick, and in which a thread has only just got stuck.
    pub(super) newly_stuck: usize,
    pub(super) room: Room,
    pub(super) groups: Vec<Backlogged>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Backlogged {
    pub(super) load: Load,
    /// Its oldest task has waited for too long, and its limit has not just been moved.
    pub(super) is_overdue: bool,
    /// How many of its runs are blocked, or have computed for longer than the [`MEMORY`].
    pub(super) stuck: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Load {
    pub(super) waiting: usize,
    pub(super) running: usize,
    pub(super) limit: usize,
    /// Its runs are long, and none was stuck when the watchdog last saw any.
    pub(super) computes: bool,
}

/// How many more threads the backlog's tasks may occupy.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    /// See [`slow_thread_limit`].
    pub(super) in_all: usize,
    /// See [`COMPUTING_THREADS_PER_WORKER`].
    pub(super) for_computing: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Decision {
    /// The new limit of each group.
    pub(super) limits: Vec<usize>,
    /// How many idle workers to wake.
    pub(super) workers: usize,
    /// How many stand-ins to wake, or else to start.
    pub(super) stand_ins: usize,
}

pub(super) fn decide(seen: &Observation) -> Decision {
    let limits: Vec<_> = seen.groups.iter().map(|group| limit(group, seen.workers)).collect();
    let loads = seen.groups.iter().zip(&limits).map(|(group, &limit)| Load { limit, ..group.load });
    let for_slow = startable(loads, seen.room)
        .saturating_sub(seen.free_threads.saturating_sub(seen.in_short_runs));
    let for_quick = match (seen.overdue_shards, seen.free_threads) {
        // The next tasks may be slow too, and each of another kind. So the threads double.
        (overdue @ 1.., 0) if seen.idle_workers == 0 => {
            overdue.min(seen.workers).max(2 * seen.newly_stuck)
        }
        (overdue, free) => overdue.min(seen.workers.saturating_sub(free)),
    };

    let workers = (for_slow + for_quick).min(seen.idle_workers);
    let stand_ins = (for_slow + for_quick - workers).min(MOST_STAND_INS_AT_ONCE);
    Decision { limits, workers, stand_ins }
}

fn limit(group: &Backlogged, workers: usize) -> usize {
    let Load { running, limit, .. } = group.load;
    if !group.is_overdue {
        limit
    } else if group.stuck > 0 && running < group.stuck + workers {
        limit.max(running + GROWTH)
    } else {
        // More threads would only share the same cores.
        group.stuck + workers
    }
}

/// How many waiting tasks could start now, if there were threads for them.
pub(super) fn startable(loads: impl IntoIterator<Item = Load>, room: Room) -> usize {
    let (mut within_limits, mut without_a_thread, mut for_computing) = (0, 0, room.for_computing);
    for load in loads {
        let mut tasks = load.waiting.min(load.limit.saturating_sub(load.running));
        if load.computes {
            tasks = tasks.min(for_computing);
            for_computing -= tasks;
        }
        within_limits += tasks;
        without_a_thread += usize::from(tasks > 0 && load.running == 0);
    }
    // A group that has no thread may take one of the threads that are held back.
    within_limits.min(room.in_all).max(without_a_thread)
}

/// How many threads slow tasks may occupy. The rest are held back for quick tasks, and for groups that
/// have no thread yet. A fixed pool has none to hold back.
pub(super) fn slow_thread_limit(workers: usize, max_threads: usize) -> usize {
    max_threads - (max_threads - workers).div_ceil(STAND_INS_PER_RESERVE)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two workers, both in slow runs, and nothing waiting.
    const STUCK: Observation = Observation {
        workers: 2,
        idle_workers: 0,
        free_threads: 0,
        in_short_runs: 0,
        overdue_shards: 0,
        newly_stuck: 0,
        room: Room { in_all: 500, for_computing: 4 },
        groups: Vec::new(),
    };

    /// A kind with a long backlog, which is at its limit.
    fn kind(running: usize, runnable: usize) -> Backlogged {
        let load = Load { waiting: 1_000, running, limit: running.max(2), computes: false };
        Backlogged { load, is_overdue: true, stuck: running - runnable }
    }

    fn with(kinds: &[Backlogged]) -> Observation {
        Observation { groups: kinds.into(), ..STUCK }
    }

    /// The workers and stand-ins that are called.
    fn called(seen: &Observation) -> (usize, usize) {
        let decision = decide(seen);
        (decision.workers, decision.stand_ins)
    }

    #[test]
    fn without_a_backlog_slow_runs_get_no_company() {
        assert_eq!(called(&STUCK), (0, 0));
    }

    #[test]
    fn an_overdue_shard_gets_an_idle_worker_or_else_a_stand_in() {
        assert_eq!(called(&Observation { overdue_shards: 1, idle_workers: 1, ..STUCK }), (1, 0));
        assert_eq!(called(&Observation { overdue_shards: 1, ..STUCK }), (0, 1));
    }

    #[test]
    fn the_threads_double_while_each_gets_stuck_in_a_new_kind() {
        assert_eq!(called(&Observation { overdue_shards: 1, newly_stuck: 3, ..STUCK }), (0, 6));
        assert_eq!(called(&Observation { newly_stuck: 3, ..STUCK }), (0, 0));
    }

    #[test]
    fn an_idle_worker_comes_before_any_doubling() {
        let seen = Observation { overdue_shards: 1, newly_stuck: 1, idle_workers: 1, ..STUCK };
        assert_eq!(called(&seen), (1, 0));
    }

    #[test]
    fn a_flood_of_quick_tasks_gets_the_workers_and_no_more() {
        let flood = Observation { overdue_shards: 2, free_threads: 1, idle_workers: 1, ..STUCK };
        assert_eq!(called(&flood), (1, 0));
        assert_eq!(called(&Observation { free_threads: 2, idle_workers: 0, ..flood }), (0, 0));
    }

    #[test]
    fn tasks_that_block_get_threads_at_a_limited_rate() {
        let decision = decide(&with(&[kind(40, 1)]));
        assert_eq!(decision, Decision { limits: vec![40 + GROWTH], workers: 0, stand_ins: GROWTH });
        assert_eq!(called(&with(&[Backlogged { is_overdue: false, ..kind(40, 0) }])), (0, 0));
        assert_eq!(called(&with(&[kind(40, 0); 9])), (0, MOST_STAND_INS_AT_ONCE));
    }

    #[test]
    fn tasks_that_compute_share_the_cores() {
        assert_eq!(
            decide(&with(&[kind(2, 2)])),
            Decision { limits: vec![2], workers: 0, stand_ins: 0 }
        );
        // Ten are blocked. The other thirty have turned from blocking to computing.
        assert_eq!(decide(&with(&[kind(40, 30)])).limits, [12]);
    }

    #[test]
    fn a_kind_that_computes_takes_nothing_from_one_that_blocks() {
        assert_eq!(decide(&with(&[kind(2, 2), kind(5, 0)])).limits, [2, 5 + GROWTH]);
    }

    #[test]
    fn threads_that_are_about_to_be_free_are_counted() {
        assert_eq!(
            called(&Observation { free_threads: 2, ..with(&[kind(40, 0)]) }),
            (0, GROWTH - 2)
        );
    }

    #[test]
    fn threads_in_short_runs_are_not_counted_twice() {
        let seen = Observation { free_threads: 4, in_short_runs: 4, ..with(&[kind(4, 0)]) };
        assert_eq!(called(&seen), (0, GROWTH));
    }

    #[test]
    fn many_computing_kinds_share_a_few_threads_and_hold_up_no_blocking_one() {
        let new = kind(0, 0);
        let mut kinds = vec![Backlogged { load: Load { computes: true, ..new.load }, ..new }; 100];
        assert_eq!(called(&with(&kinds)), (0, 4));
        kinds.push(new);
        let room = Room { for_computing: 0, ..STUCK.room };
        assert_eq!(called(&Observation { room, ..with(&kinds) }), (0, 2));
    }

    #[test]
    fn the_last_threads_go_only_to_quick_tasks_and_to_kinds_without_one() {
        let full = Observation { room: Room { in_all: 0, ..STUCK.room }, ..with(&[kind(504, 0)]) };
        assert_eq!(called(&full), (0, 0));
        assert_eq!(called(&Observation { overdue_shards: 1, ..full.clone() }), (0, 1));
        assert_eq!(called(&Observation { groups: vec![kind(504, 0), kind(0, 0)], ..full }), (0, 1));
    }

    #[test]
    fn only_a_fixed_pool_holds_no_thread_back() {
        let limits =
            [(2, 2), (2, 3), (2, 512)].map(|(workers, max)| slow_thread_limit(workers, max));
        assert_eq!(limits, [2, 2, 504]);
    }
}
