use crate::support::*;
use shardwheel::{Engine, TimerHandle};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

#[test]
fn a_task_runs_at_its_deadline_and_not_a_nanosecond_before() {
    let engine = simulated();
    let timer = engine.schedule(ms(10), || 7).unwrap();
    assert_eq!(timer.deadline(), Some(engine.now() + ms(10)));
    engine.advance(ms(10) - Duration::from_nanos(1));
    assert!(!timer.is_finished());
    engine.advance(Duration::from_nanos(1));
    assert_eq!((timer.deadline(), timer.cancel(), timer.reset(HOUR)), (None, false, false));
    assert_eq!(timer.join().unwrap(), 7);
}

#[test]
fn no_task_is_early_by_the_real_clock() {
    let engine = Engine::new().unwrap();
    // From 100 ms on, a deadline is counted from a reused reading of the clock.
    let delays = (0..2_000).map(|step| Duration::from_nanos(step * 77_777));
    let timers: Vec<_> = delays
        .map(|delay| (Instant::now() + delay, engine.schedule(delay, Instant::now).unwrap()))
        .collect();
    for (earliest, timer) in timers {
        assert!(outcome(timer).unwrap() >= earliest);
    }
}

#[test]
fn a_deadline_in_the_past_runs_now() {
    let engine = Engine::new().unwrap();
    for ago in [Duration::ZERO, ms(1), HOUR, 30 * YEAR] {
        let past = Instant::now().checked_sub(ago).unwrap_or_else(Instant::now);
        assert_eq!(outcome(engine.schedule_at(past, move || ago).unwrap()).unwrap(), ago);
    }
}

#[test]
fn a_timer_set_just_as_the_shard_parks_fires() {
    for far in [None, Some(HOUR)] {
        let engine = one_thread();
        let _far = far.map(|delay| engine.schedule(delay, || ()).unwrap());
        for round in 0..3_000 {
            // Each join ends just as the worker turns to sleep.
            let timer = engine.schedule(Duration::from_micros(round % 40), move || round).unwrap();
            assert_eq!(outcome(timer).unwrap(), round);
        }
    }
}

#[test]
fn a_due_task_can_be_cancelled_and_reset_until_it_starts() {
    let engine = one_thread();
    let blocker = block(&engine);
    let [cancelled, moved, kept] = [0, 1, 2].map(|id| engine.submit(move || id).unwrap());
    assert!(cancelled.cancel() && !cancelled.cancel() && !cancelled.reset(ms(1)));
    assert!(moved.reset(HOUR));
    drop(blocker);
    assert_eq!(outcome(kept).unwrap(), 2);
    assert!(cancelled.join().unwrap_err().is_cancelled());
    assert!(moved.cancel());
}

#[test]
fn cancel_releases_the_closure_at_once_though_the_handle_is_kept() {
    let engine = Engine::new().unwrap();
    let payload = Arc::new(());
    let held = Arc::clone(&payload);
    let timer = engine.schedule(HOUR, move || drop(held)).unwrap();
    assert!(timer.cancel());
    assert_eq!(Arc::strong_count(&payload), 1);
    assert!(timer.is_finished());
}

#[test]
fn a_result_is_dropped_by_whichever_ends_second() {
    let engine = simulated();
    let result = Arc::new(());
    let [kept, dropped] = [(); 2].map(|()| {
        let result = Arc::clone(&result);
        engine.submit(move || result).unwrap()
    });
    drop(dropped);
    engine.advance(Duration::ZERO);
    assert_eq!(Arc::strong_count(&result), 2);
    drop(kept);
    assert_eq!(Arc::strong_count(&result), 1);
}

#[test]
fn a_big_closure_with_a_strict_alignment_keeps_it() {
    #[repr(align(256))]
    struct Aligned([u8; 4_096]);
    let engine = simulated();
    let data = Aligned([3; 4_096]);
    let timer = engine.schedule(ms(1), move || data).unwrap();
    engine.advance(ms(1));
    assert_eq!(timer.join().unwrap().0, [3; 4_096]);
}

#[test]
fn only_the_newest_deadline_counts() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    let cases: [&[u64]; 5] = [&[5], &[0], &[900], &[900, 7], &[3, 800]];
    for resets in cases {
        let timer = engine.schedule(ms(200), line.marker()).unwrap();
        engine.advance(Duration::ZERO);
        assert!(resets.iter().all(|&delay| timer.reset(ms(delay))));
    }
    let cancelled = engine.schedule(ms(200), line.marker()).unwrap();
    assert!(cancelled.reset(ms(1)) && cancelled.reset_at(engine.now() + ms(2)));
    assert!(cancelled.cancel());
    engine.advance(HOUR);
    assert_eq!(line.take(), [0, 5, 7, 800, 900]);
}

#[test]
fn a_reset_to_earlier_wakes_a_parked_worker() {
    let engine = Engine::new().unwrap();
    for delay in [ms(5), Duration::ZERO] {
        let timer = engine.schedule(HOUR, Instant::now).unwrap();
        thread::sleep(ms(5));
        let earliest = Instant::now() + delay;
        assert!(timer.reset(delay));
        assert!(outcome(timer).unwrap() >= earliest);
    }
}

#[test]
fn a_reset_that_returns_true_voids_the_old_deadline() {
    let engine = Engine::new().unwrap();
    let race = |round: u64| {
        let timer = engine.schedule(Duration::from_micros(round % 8), || ()).unwrap();
        (0..round % 300).for_each(|_| std::hint::spin_loop());
        (timer.reset(HOUR), timer)
    };
    let (moved, ran): (Vec<_>, Vec<_>) = (0..20_000).map(race).partition(|(moved, _)| *moved);
    ran.into_iter().for_each(|(_, timer)| outcome(timer).unwrap());
    outcome(engine.schedule(ms(2), || ()).unwrap()).unwrap();
    assert!(moved.iter().all(|(_, timer)| timer.cancel()));
}

#[test]
fn huge_delays_are_never_early_and_can_be_cancelled() {
    for delay in [3 * YEAR, 300 * YEAR, Duration::MAX] {
        let engine = simulated();
        let line = Timeline::new(&engine);
        let (mark, mark_too) = (line.marker(), line.marker());
        let once = engine.schedule(delay, line.marker()).unwrap();
        let moved = engine.schedule(ms(1), line.marker()).unwrap();
        assert!(moved.reset(delay));
        let rate = engine.schedule_at_fixed_rate(ms(1), delay, move |_| mark()).unwrap();
        let pause = engine.schedule_with_fixed_delay(delay, delay, move |_| mark_too()).unwrap();

        engine.advance(delay.min(400 * YEAR) - ms(1));
        assert_eq!(line.take(), [1]);
        assert!(moved.cancel() && rate.cancel() && pause.cancel());
        engine.advance(Duration::MAX);
        assert_eq!(once.is_finished(), delay != Duration::MAX);
    }
}

#[test]
fn huge_delays_disturb_nothing_on_the_real_clock() {
    let engine = Engine::new().unwrap();
    let delays = [3 * YEAR, 300 * YEAR, Duration::MAX];
    let timers = delays.map(|delay| engine.schedule(delay, || ()).unwrap());
    outcome(engine.schedule(ms(1), || ()).unwrap()).unwrap();
    assert!(timers.iter().all(|timer| timer.reset(Duration::MAX) && timer.cancel()));
    engine.submit(|| ()).unwrap().join_timeout(Duration::MAX).unwrap().unwrap();
}

#[test]
fn a_task_may_schedule_cancel_and_reset_itself_included() {
    let engine = simulated();
    let (scheduler, own) = (engine.scheduler(), Arc::new(OnceLock::<TimerHandle>::new()));
    let [doomed, hurried] = [(); 2].map(|()| engine.schedule(HOUR, || ()).unwrap());
    let (to_cancel, to_hurry, itself) = (doomed.handle(), hurried.handle(), Arc::clone(&own));
    let task = engine.schedule(ms(1), move || {
        assert!(to_cancel.cancel() && to_hurry.reset(ms(1)));
        let itself = itself.get().unwrap();
        assert!(!itself.cancel() && !itself.reset(ms(1)));
        scheduler.schedule(ms(1), || "inner").unwrap()
    });
    let task = task.unwrap();
    own.set(task.handle()).unwrap();
    engine.advance(ms(2));
    assert_eq!(task.join().unwrap().join().unwrap(), "inner");
    assert!(hurried.join().is_ok() && doomed.join().is_err());
}

#[test]
fn a_destructor_may_use_the_engine() {
    let engine = one_thread();
    let (scheduler, (send, receive)) = (engine.scheduler(), mpsc::channel());
    let guard = OnDrop(move || {
        send.send((scheduler.stats().cancelled, scheduler.submit(|| 5).unwrap())).unwrap();
    });
    assert!(engine.schedule(HOUR, move || drop(guard)).unwrap().cancel());
    let (cancelled, inner) = receive.try_recv().unwrap();
    assert_eq!((cancelled, outcome(inner).unwrap()), (1, 5));
}

#[test]
fn a_timer_can_be_cancelled_as_its_thread_ends() {
    thread_local!(static GUARDS: OnceLock<Vec<shardwheel::CancelOnDrop<()>>> = const { OnceLock::new() });
    let engine = Engine::new().unwrap();
    let scheduler = engine.scheduler();
    let guard = move || scheduler.schedule(HOUR, || ()).unwrap().cancel_on_drop();
    let work = move || {
        GUARDS.with(|guards| _ = guards.get_or_init(|| (0..40).map(|_| guard()).collect()));
        (0..40).for_each(|_| drop(guard()));
    };
    thread::spawn(work).join().unwrap();
    assert_eq!((engine.stats().cancelled, engine.stats().pending), (80, 0));
}

#[test]
fn a_guard_cancels_unless_it_is_taken_apart() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    drop(engine.schedule(ms(1), line.marker()).unwrap().cancel_on_drop());
    engine.schedule(ms(2), line.marker()).unwrap().cancel_on_drop().into_inner().detach();
    let awaited = engine.schedule(ms(3), || 7).unwrap().cancel_on_drop();
    engine.advance(HOUR);
    assert_eq!(futures_executor::block_on(awaited).unwrap(), 7);
    assert_eq!(line.take(), [2]);
}

#[test]
fn one_thread_starts_tasks_by_deadline_and_ties_in_the_order_of_scheduling() {
    let (engine, log) = (one_thread(), Log::new());
    let blocker = block(&engine);
    let (start, mut random) = (Instant::now(), fastrand::Rng::with_seed(9));
    let schedule = |id| {
        let log = log.clone();
        let timer = engine.schedule_at(start + ms(random.u64(..8)), move || log.push(id)).unwrap();
        // One that has passed by now has become the present.
        ((timer.deadline().unwrap(), id), timer)
    };
    let (mut plan, timers): (Vec<_>, Vec<_>) = (0..3_000).map(schedule).unzip();
    drop(blocker);
    timers.into_iter().for_each(|timer| outcome(timer).unwrap());
    plan.sort();
    assert!(log.take().into_iter().eq(plan.into_iter().map(|(_, id)| id)));
}

#[test]
fn a_cancel_wakes_the_waiter_before_it_drops_the_closure() {
    let (engine, poller, log) = (simulated(), Arc::new(Poller::default()), Log::new());
    let (waiter, seen) = (Arc::clone(&poller), log.clone());
    let guard = OnDrop(move || seen.push(waiter.wakes()));
    let mut timer = engine.schedule(HOUR, move || drop(guard)).unwrap();
    assert!(poller.poll(&mut timer).is_pending() && timer.cancel());
    assert_eq!(log.take(), [1]);
}
