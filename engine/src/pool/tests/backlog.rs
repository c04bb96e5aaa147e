//! Whose turn it is in the backlog, and who may take it.

use super::*;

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
fn a_kind_that_comes_to_the_backlog_late_has_saved_no_time_up() {
    let rig = Rig::new();
    rig.set::<'s'>(20, Duration::ZERO, us(900));
    rig.set_aside(us(900));
    let mut worker = rig.worker(0);
    (0..10).for_each(|_| _ = worker.round());
    rig.set::<'L'>(1, Duration::ZERO, us(3_000));
    rig.set_aside(us(3_000));
    while worker.round() {}
    assert_eq!(rig.log().find('L'), Some(12));
}

#[test]
fn a_kind_that_was_held_at_its_limit_has_saved_no_time_up() {
    let rig = Rig::with_max_threads(8);
    rig.set::<'L'>(4, Duration::ZERO, us(2_000));
    rig.set_aside(us(2_000));
    let group = rig.pool.backlog.survey(&[], false).0[0].group;
    rig.pool.backlog.set_limits([(group, 0)].into_iter());
    rig.set::<'s'>(20, Duration::ZERO, us(900));
    rig.set_aside(us(900));
    let mut worker = rig.worker(0);
    (0..10).for_each(|_| _ = worker.round());
    rig.pool.backlog.set_limits([(group, 2)].into_iter());
    while worker.round() {}
    assert_eq!(&rig.log()[10..], "LsLssLssLsssss");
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
