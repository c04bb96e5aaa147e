//! Each rule of the pool on its own. The pool has no threads here: the test takes their steps, on a
//! clock that moves only when a task says that it has taken time.

use super::GRACE;
use super::backlog::{Origin, Sighting};
use super::idle::Status;
use super::policy::{MEMORY, Role, ThreadLimit};
use super::run_loop::RunLoop;
use super::stand_in::StandIn;
use super::state::Pool;
use super::thread_state::{CurrentRun, Expected};
use super::watchdog::Watchdog;
use crate::api::{Scheduler, Timer};
use crate::clock::{Clock, Moment, Simulated};
use crate::entry::Kind;
use crate::shard::{BATCH, Common, Order, Side};
use crate::state::{DueTask, Hooks, Mode, Settings, Shared};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, UNIX_EPOCH};

const fn us(micros: u64) -> Duration {
    Duration::from_micros(micros)
}

/// Two workers and no stand-in. The second worker is idle, and new tasks go to the first one's shard.
struct Rig {
    pool: &'static Arc<Pool>,
    /// The kinds of the tasks that have run, in order.
    log: Arc<Mutex<String>>,
}

impl Rig {
    fn new() -> Self {
        Self::with_max_threads(2)
    }

    fn with_max_threads(max_threads: usize) -> Self {
        let clock = Clock::Simulated(Simulated::new(Moment::ceil(Instant::now()), UNIX_EPOCH));
        let settings = Settings { workers: 2, max_threads, ..Settings::default() };
        let common = Common::new(clock, Order::Loose, None, [].into());
        let engine = Shared::new(Mode::Threads, settings, common, Hooks::default());
        // Never dropped, because tasks may be left.
        let pool = &*Box::leak(Box::new(Pool::new(&engine)));
        (0..2).for_each(|_| pool.threads.add(|| Ok(std::thread::spawn(|| ()))).unwrap());
        pool.workers.iter().for_each(|worker| worker.idle.set_started(true));
        pool.workers[1].idle.enter();
        pool.shards.adopt(0);
        Self { pool, log: Arc::default() }
    }

    fn worker(&self, index: usize) -> RunLoop<'static> {
        RunLoop::new(self.pool, &self.pool.workers[index], Some(index))
    }

    fn look(&self) {
        Watchdog::new(self.pool).look(self.now());
    }

    fn now(&self) -> Moment {
        self.pool.clock().moment()
    }

    fn pass(&self, time: Duration) {
        pass(self.pool, time);
    }

    /// Sets `count` tasks of one kind, each of which takes `length`. It does so slowly, in one shard.
    fn set<const KIND: char>(
        &self,
        count: usize,
        delay: Duration,
        length: Duration,
    ) -> Vec<Timer<()>> {
        let set = |_| {
            let (pool, log) = (self.pool, Arc::clone(&self.log));
            let task = move || (log.lock().unwrap().push(KIND), pass(pool, length)).0;
            Scheduler::new(pool.share()).schedule(delay, task).unwrap()
        };
        let timers = (0..count).map(|number| (set(number), self.pool.shards[0].next_wake_time()).0);
        timers.collect()
    }

    /// Moves the due tasks to the backlog, as those of a kind that has been seen to take `length`.
    fn set_aside(&self, length: Duration) {
        let shard = &self.pool.shards[0];
        while shard.needed_at() <= self.now() {
            shard.advance(self.now(), &self.pool.panics);
            while let Some(entry) = shard.pop() {
                let kind = entry.kind();
                let seen =
                    Sighting { kind, so_far: length, origin: Origin::Backlog, is_stuck: false };
                self.pool.backlog.survey(&[seen], true);
                assert!(
                    self.pool
                        .backlog
                        .offer(kind, DueTask { entry, shard: 0 }, self.now())
                        .is_none()
                );
            }
        }
    }

    fn begin_a_run(&self, worker: usize) {
        let run =
            CurrentRun { started: self.now(), kind: Some(Kind(1)), expected: Expected::Nothing };
        self.pool.workers[worker].begin(run);
    }

    fn second_worker_is_called(&self) -> bool {
        self.pool.workers[1].idle.status() == Status::Notified
    }

    fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }
}

fn pass(pool: &Pool, time: Duration) {
    let Clock::Simulated(clock) = pool.clock() else { unreachable!() };
    clock.move_to(clock.now() + time);
}

#[test]
fn a_worker_calls_another_only_for_work_that_is_worth_a_wake_up() {
    for (count, length, is_called) in
        [(3, 200, true), (3, 8, false), (100, 0, false), (2 * BATCH, 0, false)]
    {
        let rig = Rig::new();
        rig.set::<'a'>(count, Duration::ZERO, us(length));
        rig.worker(0).round();
        assert_eq!(rig.second_worker_is_called(), is_called, "{count} tasks of {length} µs");
    }
}

#[test]
fn a_worker_that_has_been_called_keeps_the_time_of_one_that_is_in_a_run() {
    let rig = Rig::new();
    rig.set::<'a'>(1, us(100), us(100));
    rig.begin_a_run(0);
    let mut helper = rig.worker(1);
    assert_eq!(helper.needed_elsewhere_at(), Moment::NEVER);
    helper.helps = true;
    assert_eq!(helper.needed_elsewhere_at(), rig.now().after(us(100)));
    rig.pass(us(100));
    assert!(helper.round() && rig.log() == "a");
}

#[test]
#[cfg(all(target_os = "linux", not(any(miri, shardwheel_portable))))]
fn a_worker_sleeps_once_for_each_run_of_another_on_its_core() {
    // Pinned, so that the test knows its core.
    let core = crate::os::current_core();
    crate::os::set_own_cores(&[core]).unwrap();
    let rig = Rig::new();
    let [mut other, mut helper] = [0, 1].map(|index| rig.worker(index));
    (other.avoids_shared_cores, helper.avoids_shared_cores, helper.helps) = (true, true, true);
    let mut sleeps = || {
        // Each sleep takes the parker's next number.
        let number = || rig.pool.shards[1].parker().announce(Moment::ZERO);
        let (first, before, _) = (number(), number(), helper.round());
        rig.pass(us(10));
        number() - before > before - first
    };
    other.round();
    assert!(!sleeps());
    for _ in 0..2 {
        rig.begin_a_run(0);
        assert_eq!([sleeps(), sleeps()], [true, false]);
    }
    rig.pool.workers[0].set_core(core + 1);
    rig.begin_a_run(0);
    assert!(!sleeps());
}

#[test]
#[cfg(all(target_os = "linux", not(any(miri, shardwheel_portable))))]
fn workers_avoid_each_other_only_if_there_is_a_core_for_each() {
    use super::placement::can_move_to_a_free_core;
    let cores = crate::os::own_cores().len();
    assert_eq!([1, cores, cores + 1].map(can_move_to_a_free_core), [false, cores > 1, false]);
}

#[test]
fn a_busy_worker_serves_another_shard_once_the_watchdog_has_found_it_overdue() {
    let rig = Rig::new();
    rig.set::<'a'>(1, Duration::ZERO, Duration::ZERO);
    rig.pass(GRACE);
    assert!(!rig.worker(1).round());
    rig.look();
    assert!(rig.worker(1).round());
}

#[test]
fn a_thief_of_tiny_tasks_leaves_the_workers_queue_alone_until_that_has_waited() {
    let (rig, count) = (Rig::new(), 4 * BATCH);
    rig.set::<'a'>(count, Duration::ZERO, Duration::ZERO);
    let (shard, mut thief) = (&rig.pool.shards[0], rig.worker(1));
    shard.advance(rig.now(), &rig.pool.panics);
    assert_eq!(thief.side(0, rig.now()), Side::Stolen);
    assert_eq!(rig.worker(0).side(0, rig.now()), Side::Main);
    assert_eq!(thief.side(0, rig.now().after(GRACE)), Side::Main);

    shard.try_advance(Side::Stolen, rig.now(), &rig.pool.panics);
    assert_eq!(rig.worker(0).side(0, rig.now().after(GRACE)), Side::Stolen, "the thief is stuck");
    rig.begin_a_run(0);
    thief.helps = true;
    thief.round();
    assert_eq!(rig.log().len(), count - BATCH);
    rig.pass(GRACE);
    rig.look();
    thief.round();
    assert_eq!(rig.log().len(), count);
}

#[test]
fn a_thread_leaves_one_queue_for_the_next_after_a_slice() {
    let rig = Rig::new();
    rig.set::<'s'>(20, Duration::ZERO, us(50));
    rig.set_aside(us(50));
    rig.set::<'q'>(1, us(10), Duration::ZERO);
    let mut worker = rig.worker(0);
    while worker.round() {}
    assert!(rig.log().starts_with("ssq"), "{}", rig.log());
}

#[test]
fn quick_tasks_that_were_set_aside_for_one_slow_run_get_as_much_time_as_the_shards() {
    let rig = Rig::new();
    rig.set::<'o'>(150, Duration::ZERO, us(10));
    rig.set_aside(us(50));
    rig.set::<'n'>(1, us(10), us(10));
    let mut worker = rig.worker(0);
    while worker.round() {}
    assert_eq!(rig.log(), "o".repeat(100) + "n" + &"o".repeat(50));
}

#[test]
fn only_close_deadlines_share_a_wake_up() {
    for (gap, is_shared) in [(5, true), (20, false)] {
        let rig = Rig::new();
        (1..=50).for_each(|number| drop(rig.set::<'a'>(1, us(gap * number), Duration::ZERO)));
        let mut worker = rig.worker(0);
        (0..40).for_each(|_| _ = (rig.pass(us(gap)), worker.round()));
        assert_eq!(!worker.density.grace(us(gap)).is_zero(), is_shared);
    }
}

#[test]
fn kinds_in_the_backlog_take_turns_by_the_time_that_they_have_used() {
    let rig = Rig::new();
    rig.set::<'L'>(3, Duration::ZERO, us(2_000));
    rig.set_aside(us(2_000));
    rig.set::<'s'>(9, Duration::ZERO, us(600));
    rig.set_aside(us(600));
    let mut worker = rig.worker(0);
    while worker.round() {}
    assert_eq!(rig.log(), "sssLsssLsssL");
}

#[test]
fn a_quick_kind_whose_run_was_once_preempted_is_charged_only_for_what_it_uses() {
    let rig = Rig::new();
    rig.set::<'L'>(2, Duration::ZERO, us(5_000));
    rig.set_aside(us(5_000));
    rig.set::<'q'>(9, Duration::ZERO, us(1));
    rig.set_aside(us(4_000));
    let mut worker = rig.worker(0);
    while worker.round() {}
    assert_eq!(rig.log(), "qqqqqqqqqLL");
}

#[test]
fn no_limit_keeps_a_worker_from_short_tasks() {
    let rig = Rig::with_max_threads(8);
    rig.set::<'s'>(4, Duration::ZERO, us(100));
    rig.set_aside(us(100));
    let take =
        |role| rig.pool.backlog.take(role, rig.now(), |_| true).map(std::mem::forget).is_some();
    assert_eq!([Role::StandIn; 3].map(take), [true, true, false]);
    assert!(rig.pool.wants(Role::Worker) && take(Role::Worker));
}

/// The watchdog never looks. A task blocks by having the next thread take its steps meanwhile.
#[test]
fn a_burst_of_a_new_kind_leaves_a_thread_for_the_others() {
    let rig = Rig::with_max_threads(3);
    let (pool, started) = (rig.pool, Arc::new(AtomicUsize::new(0)));
    let stand_in = &*Box::leak(Box::new(pool.stand_ins.register(StandIn::new)));
    pool.threads.add(|| Ok(std::thread::spawn(|| ()))).unwrap();
    for _ in 0..5 {
        let (started, log) = (Arc::clone(&started), Arc::clone(&rig.log));
        let block = move || {
            log.lock().unwrap().push('b');
            let (thread, own) = match started.fetch_add(1, Relaxed) {
                0 => (&*pool.workers[1], Some(1)),
                1 => (&stand_in.thread, None),
                _ => return,
            };
            let mut next = RunLoop::new(pool, thread, own);
            next.helps = true;
            pass(pool, GRACE);
            (0..5).for_each(|_| _ = next.round());
            log.lock().unwrap().push(if pool.wants(Role::StandIn) { '!' } else { '.' });
        };
        Scheduler::new(pool.share()).submit(block).unwrap().detach();
    }
    rig.set::<'q'>(1, us(100), Duration::ZERO);
    rig.worker(0).round();
    assert_eq!(
        rig.log(),
        "bbq.bbb.",
        "two block, the quick one runs, and the third thread may sleep"
    );

    assert!(pool.workers.iter().all(|worker| pool.claim(worker, Kind(1))));
    assert!(!pool.claim(&stand_in.thread, Kind(1)));
    pool.workers[0].end();
    assert!(pool.claim(&stand_in.thread, Kind(1)));
}

#[test]
fn a_thread_that_takes_from_the_backlog_calls_the_next() {
    let rig = Rig::new();
    rig.set::<'L'>(2, Duration::ZERO, us(2_000));
    rig.set_aside(us(2_000));
    rig.worker(0).round();
    assert!(rig.log() == "L" && rig.second_worker_is_called());
}

#[test]
fn a_limit_comes_down_to_what_its_group_has_lately_used() {
    let (mut limit, start) = (ThreadLimit::new(2), Moment::ZERO);
    limit.note_use(1, 2, start);
    limit.set(60);
    limit.note_use(10, 2, start.after(MEMORY / 2));
    assert_eq!(limit.get(), 60);
    limit.note_use(1, 2, start.after(MEMORY));
    assert_eq!(limit.get(), 10);
}

#[test]
fn a_shard_has_no_grace_while_its_worker_is_in_a_slow_run() {
    let rig = Rig::new();
    let (pool, shard) = (rig.pool, &rig.pool.shards[0]);
    let in_a_long_run =
        Scheduler::new(pool.share()).submit(move || pool.shards[0].grace()).unwrap();
    rig.set_aside(us(2_000));
    rig.worker(0).round();
    assert_eq!((in_a_long_run.join().unwrap(), shard.grace()), (Duration::ZERO, GRACE));

    rig.set::<'a'>(1, Duration::ZERO, Duration::ZERO);
    rig.begin_a_run(0);
    let graces = [(); 2].map(|()| (rig.pass(GRACE), rig.look(), shard.grace()).2);
    assert_eq!(graces, [GRACE, Duration::ZERO]);
}

#[test]
fn a_worker_that_does_not_come_when_it_is_called_is_not_counted_on() {
    let rig = Rig::with_max_threads(3);
    rig.pool.workers[0].idle.enter();
    rig.pool.workers[1].idle.leave();
    rig.set::<'a'>(1, Duration::ZERO, Duration::ZERO);
    rig.pass(GRACE);
    let stand_ins = [(); 2].map(|()| (rig.look(), rig.pool.stand_ins.iter().count()).1);
    assert_eq!(stand_ins, [0, 1]);
}

#[test]
fn cancelled_tasks_do_not_pile_up_in_the_backlog() {
    let rig = Rig::new();
    let waiting = || -> usize {
        rig.pool.backlog.survey(&[], false).0.iter().map(|group| group.load.waiting).sum()
    };
    let first = rig.set::<'L'>(1, Duration::ZERO, us(2_000));
    for _ in 0..10 {
        let timers = rig.set::<'L'>(BATCH / 2, Duration::ZERO, us(2_000));
        rig.set_aside(us(2_000));
        assert!(timers.iter().all(Timer::cancel));
    }
    assert!(waiting() <= BATCH, "behind one that waits");
    assert!(first[0].cancel() && waiting() == 0);
}
