//! What the watchdog does at a look.

use super::*;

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
fn only_a_run_that_has_just_got_stuck_doubles_the_threads() {
    for (stuck_for, stand_ins) in [(GRACE, 2), (2 * GRACE, 1)] {
        let rig = Rig::with_max_threads(8);
        rig.pool.workers[1].idle.leave();
        rig.set::<'a'>(1, Duration::ZERO, Duration::ZERO);
        (0..2).for_each(|worker| rig.begin_a_run(worker));
        rig.pass(stuck_for);
        rig.look();
        assert_eq!(rig.pool.stand_ins.iter().count(), stand_ins);
    }
}

#[test]
fn a_limit_moves_once_in_a_grace_however_often_the_watchdog_looks() {
    let rig = Rig::new();
    rig.set::<'L'>(1, Duration::ZERO, us(2_000));
    rig.set_aside(us(2_000));
    let (backlog, mut watchdog) = (&rig.pool.backlog, Watchdog::new(rig.pool));
    let waiting = || backlog.survey(&[], false).0.remove(0);
    let limits = [GRACE, GRACE / 2, GRACE / 2].map(|pause| {
        backlog.set_limits([(waiting().group, 60)].into_iter());
        rig.pass(pause);
        watchdog.look(rig.now());
        waiting().load.limit
    });
    assert_eq!(limits, [2, 60, 2]);
}

#[test]
fn the_system_is_asked_about_a_run_from_the_backlog_only_while_tasks_wait_there() {
    let rig = Rig::new();
    let thread = &rig.pool.workers[0];
    thread.adopt();
    thread.begin(CurrentRun { started: rig.now(), kind: Some(Kind(1)), expected: Expected::Long });
    rig.set::<'a'>(1, Duration::ZERO, Duration::ZERO);
    rig.pass(GRACE);
    rig.look();
    assert!(!thread.has_been_asked_about());
    rig.set_aside(us(100));
    rig.look();
    assert!(thread.has_been_asked_about());
}
