use crate::support::*;
use shardwheel::{Engine, Timer, interrupted, wait_interrupted};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier, RwLock, mpsc};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};

#[test]
fn a_blocked_worker_does_not_hold_up_a_timer_on_its_own_shard() {
    let engine = Engine::builder().workers(1).build().unwrap();
    let blocker = block(&engine);
    outcome(engine.schedule(ms(10), || ()).unwrap()).unwrap();
    drop(blocker);
    eventually(|| engine.stats().stolen >= 1); // The worker cannot have run both.
}

#[test]
fn a_fixed_pool_covers_the_shard_of_a_blocked_worker() {
    let engine = Engine::builder().workers(2).max_threads(2).build().unwrap();
    let scheduler = engine.scheduler();
    // From inside, so that both tasks are on the shard of the blocked worker's core.
    let outer = engine.submit(move || outcome(scheduler.schedule(ms(10), || 3).unwrap()).unwrap());
    assert_eq!(outcome(outer.unwrap()).unwrap(), 3);
    assert_eq!(engine.stats().threads, 2);
}

#[test]
fn a_worker_that_computes_without_end_does_not_hold_up_a_timer() {
    let engine = Engine::builder().workers(1).build().unwrap();
    let done = Arc::new(AtomicBool::new(false));
    let seen = Arc::clone(&done);
    let spinner = engine.submit(move || while !seen.load(SeqCst) && !interrupted() {}).unwrap();
    engine.schedule(ms(5), move || done.store(true, SeqCst)).unwrap().detach();
    outcome(spinner).unwrap();
}

#[test]
fn a_hundred_tasks_that_block_all_run_at_once_and_the_stand_ins_leave_again() {
    let engine = Engine::builder().workers(2).keep_alive(ms(20)).build().unwrap();
    let (all_started, due) = (Arc::new(Barrier::new(100)), Instant::now() + ms(5));
    let meet = |barrier: Arc<Barrier>| engine.schedule_at(due, move || _ = barrier.wait()).unwrap();
    let timers: Vec<_> = (0..100).map(|_| meet(Arc::clone(&all_started))).collect();
    timers.into_iter().for_each(|timer| outcome(timer).unwrap());
    eventually(|| engine.stats().threads == 2);
}

#[test]
fn at_max_threads_tasks_wait_and_futures_do_not() {
    let engine = Engine::builder().workers(2).max_threads(5).build().unwrap();
    let blockers = [(); 4].map(|()| block(&engine));
    // The last thread is held back for other kinds of task.
    let (release, released) = mpsc::channel::<()>();
    let last = engine.submit(move || _ = released.recv()).unwrap();
    eventually(|| last.deadline().is_none());
    let queued: Vec<_> = (0..5_000).map(|id| engine.submit(move || id).unwrap()).collect();

    for _ in 0..5 {
        futures_executor::block_on(engine.sleep(ms(3)));
    }
    let stats = engine.stats();
    assert_eq!((stats.threads, stats.busy_threads, stats.pending), (5, 5, 5_000));

    drop((blockers, release));
    assert!(queued.into_iter().map(|timer| outcome(timer).unwrap()).eq(0..5_000));
}

/// Each returns its number once the gate has been opened.
fn behind_a_gate(engine: &Engine, gate: &Arc<RwLock<()>>, count: usize) -> Vec<Timer<usize>> {
    let task = |number| {
        let gate = Arc::clone(gate);
        engine.submit(move || gate.read().map_or(0, |_open| number)).unwrap()
    };
    (0..count).map(task).collect()
}

#[test]
fn one_kind_that_blocks_cannot_take_every_thread() {
    for (workers, max_threads) in [(2, 12), (1, 2)] {
        let engine = Engine::builder().workers(workers).max_threads(max_threads).build().unwrap();
        let gate = Arc::default();
        let shut = RwLock::write(&gate).unwrap();
        let blocked = behind_a_gate(&engine, &gate, 2_000);
        eventually(|| engine.stats().pending == 2_000 - (max_threads as u64 - 1));

        for round in 0..20 {
            assert_eq!(outcome(engine.schedule(ms(1), move || round).unwrap()).unwrap(), round);
        }
        drop(shut);
        assert!(blocked.into_iter().map(|timer| outcome(timer).unwrap()).eq(0..2_000));
    }
}

#[test]
fn tasks_that_join_later_timers_do_not_deadlock() {
    let engine = Engine::builder().workers(2).max_threads(40).build().unwrap();
    let joiner = |_| {
        let scheduler = engine.scheduler();
        engine.submit(move || outcome(scheduler.schedule(ms(2), || 1).unwrap()).unwrap()).unwrap()
    };
    let joiners: Vec<_> = (0..2_000).map(joiner).collect();
    assert_eq!(joiners.into_iter().map(|timer| outcome(timer).unwrap()).sum::<u32>(), 2_000);
}

#[test]
fn a_task_that_never_ends_holds_up_none_of_its_own_kind() {
    let engine = Engine::builder().workers(1).build().unwrap();
    let submit = |task: Box<dyn FnOnce() + Send>| engine.submit(task).unwrap();
    (0..3).for_each(|_| submit(Box::new(|| while !interrupted() {})).detach());
    outcome(submit(Box::new(|| ()))).unwrap();
}

#[test]
fn slow_tasks_that_wait_for_a_thread_can_be_cancelled_and_handed_back() {
    let engine = Engine::builder().workers(1).max_threads(3).build().unwrap();
    let gate = Arc::default();
    let _shut = RwLock::write(&gate).unwrap();
    let blocked = behind_a_gate(&engine, &gate, 500);
    eventually(|| engine.stats().pending == 498);
    outcome(engine.submit(|| ()).unwrap()).unwrap(); // So the rest have left their shard.

    assert_eq!(blocked[400..].iter().filter(|timer| timer.cancel()).count(), 100);
    assert_eq!(engine.shutdown_now().len(), 398);
}

#[test]
fn a_waker_that_blocks_does_not_keep_stand_ins_from_starting() {
    struct Stuck(Barrier);

    impl Wake for Stuck {
        fn wake(self: Arc<Self>) {
            self.0.wait();
            self.0.wait();
        }
    }

    let engine = Engine::builder().workers(1).build().unwrap();
    let _blocker = block(&engine);
    let (stuck, mut sleep) = (Arc::new(Stuck(Barrier::new(2))), engine.sleep(HOUR));
    let waker = Waker::from(Arc::clone(&stuck));
    assert!(Pin::new(&mut sleep).poll(&mut Context::from_waker(&waker)).is_pending());
    sleep.reset_after(ms(1));
    stuck.0.wait();
    let ran = engine.submit(|| ()).unwrap().join_timeout(PATIENCE);
    stuck.0.wait();
    assert!(ran.is_ok());
}

#[test]
fn an_interrupt_flags_the_one_run_and_ends_its_wait() {
    let engine = Engine::new().unwrap();
    let (started, has_started) = mpsc::channel();
    let [first, second] = [(); 2].map(|()| {
        let started = started.clone();
        let task = move || {
            started.send(interrupted()).unwrap();
            (wait_interrupted(Duration::MAX), interrupted())
        };
        engine.submit(task).unwrap()
    });
    assert_eq!(has_started.iter().take(2).collect::<Vec<_>>(), [false; 2]);

    assert!(!first.interrupt(), "it has started, so it is not cancelled");
    assert_eq!(outcome(first).unwrap(), (true, true));
    assert!(!outcome(engine.submit(|| wait_interrupted(ms(1))).unwrap()).unwrap());
    assert!(!second.is_finished());
    second.handle().interrupt();
    assert_eq!(outcome(second).unwrap(), (true, true));
}

#[test]
fn an_interrupt_cancels_too() {
    let engine = Engine::new().unwrap();
    let waiting = engine.schedule(HOUR, || ()).unwrap();
    assert!(waiting.interrupt() && waiting.join().unwrap_err().is_cancelled());

    let (started, has_started) = mpsc::channel();
    let repeating = engine.schedule_at_fixed_rate(Duration::ZERO, ms(1), move |_| {
        started.send(()).unwrap();
        wait_interrupted(Duration::MAX);
    });
    has_started.recv().unwrap();
    let repeating = repeating.unwrap();
    assert!(repeating.interrupt() && outcome(repeating).unwrap_err().is_cancelled());
    assert!(!interrupted() && !wait_interrupted(Duration::ZERO), "outside a task");
}
