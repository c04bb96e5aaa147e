//! What a thread runs next, and when it calls another or sleeps.

use super::*;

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
fn workers_avoid_each_other_only_if_there_is_a_core_for_each_and_they_do_not_spin() {
    let cores = crate::os::own_cores().len();
    let avoids = |(workers, spin)| {
        crate::pool::placement::avoids_shared_cores(&Settings {
            workers,
            spin: us(spin),
            ..Settings::default()
        })
    };
    assert_eq!(
        [(cores, 0), (cores, 200), (1, 0), (cores + 1, 0)].map(avoids),
        [cores > 1, false, false, false]
    );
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
fn busy_shards_keep_a_thread_from_the_backlog_only_for_a_grace() {
    let rig = Rig::new();
    rig.set::<'L'>(1, Duration::ZERO, us(2_000));
    rig.set_aside(us(2_000));
    rig.set::<'q'>(200, Duration::ZERO, us(10));
    rig.worker(0).round();
    assert_eq!(rig.log(), "q".repeat(100) + "L");
}
