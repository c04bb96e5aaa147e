use crate::support::*;
use shardwheel::{Engine, ScheduleErrorKind, Stats, interrupted, wait_interrupted};
use std::cell::Cell;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

#[test]
fn a_shutdown_keeps_what_its_two_policies_say() {
    let cases: [(_, &[u64]); 4] = [
        (Engine::builder(), &[0, 25]),
        (Engine::builder().run_delayed_after_shutdown(false), &[0]),
        (Engine::builder().continue_periodic_after_shutdown(true), &[0, 10, 20, 25, 30]),
        (
            Engine::builder()
                .run_delayed_after_shutdown(false)
                .continue_periodic_after_shutdown(true),
            &[0, 10, 20, 30],
        ),
    ];
    for (builder, expected) in cases {
        let engine = simulate(builder);
        let line = Timeline::new(&engine);
        let mark = line.marker();
        engine.submit(line.marker()).unwrap().detach();
        engine.schedule(ms(25), line.marker()).unwrap().detach();
        let periodic = engine.schedule_at_fixed_rate(ms(10), ms(10), move |_| mark()).unwrap();
        let never = engine.schedule(Duration::MAX, line.marker()).unwrap();

        assert!(!engine.is_shutdown());
        engine.shutdown();
        assert!(engine.is_shutdown() && !engine.is_terminated());
        assert!(never.join().unwrap_err().is_cancelled());
        engine.advance(ms(30));
        assert_eq!(line.take(), expected);
        periodic.cancel();
        assert!(engine.is_terminated());
    }
}

#[test]
fn a_stopped_engine_gives_the_closure_back() {
    let engine = Engine::new().unwrap();
    let scheduler = engine.scheduler();
    engine.shutdown();
    let error = scheduler.submit(|| 3).unwrap_err();
    assert_eq!(error.kind(), ScheduleErrorKind::ShutDown);
    drop(engine);
    assert_eq!(scheduler.schedule(HOUR, error.into_task()).unwrap_err().into_task()(), 3);
    assert!(scheduler.schedule_at_fixed_rate(HOUR, HOUR, |_| ()).is_err());
    assert_eq!((scheduler.stats().refused, scheduler.stats().threads), (3, 0));
}

#[test]
fn a_shutdown_waits_for_the_running_task_but_not_for_a_repeating_one_or_a_future() {
    let engine = Engine::new().unwrap();
    let nightly = engine.schedule_at_fixed_rate(HOUR, 24 * HOUR, |_| ()).unwrap();
    let (poller, mut sleep) = (Poller::default(), engine.sleep(HOUR));
    assert!(poller.poll(&mut sleep).is_pending());
    let blocker = block(&engine);
    engine.shutdown();
    assert!(!engine.await_termination(ms(20)) && !engine.is_terminated());
    drop(blocker);
    assert!(engine.await_termination(PATIENCE) && engine.is_terminated());
    assert!(nightly.join().unwrap_err().is_cancelled());
}

#[test]
fn getting_rid_of_the_last_kept_timer_ends_the_wait() {
    let ways: [fn(&shardwheel::Timer<()>) -> bool; 3] =
        [|timer| timer.cancel(), |timer| timer.reset(ms(1)), |timer| timer.reset(Duration::MAX)];
    for get_rid_of in ways {
        let engine = Engine::new().unwrap();
        let timer = engine.schedule(HOUR, || ()).unwrap();
        engine.shutdown();
        assert!(!engine.await_termination(ms(10)));
        assert!(get_rid_of(&timer));
        assert!(engine.await_termination(PATIENCE) && timer.is_finished());
    }
}

#[test]
fn shutdown_now_interrupts_and_hands_back_the_unstarted_in_order() {
    let (engine, log) = (one_thread(), Log::new());
    let (started, has_started) = mpsc::channel();
    let running = engine.submit(move || (started.send(()), wait_interrupted(Duration::MAX)).1);
    has_started.recv().unwrap();
    let timers = [Duration::MAX, HOUR, Duration::ZERO].map(|delay| {
        let log = log.clone();
        engine.schedule(delay, move || log.push(delay)).unwrap()
    });
    let repeating = engine.schedule_at_fixed_rate(HOUR, HOUR, |_| ()).unwrap();
    let deadlines: Vec<_> = timers.iter().rev().filter_map(|timer| timer.deadline()).collect();

    let mut unstarted = engine.shutdown_now();
    assert_eq!(unstarted.iter().map(|task| task.deadline()).collect::<Vec<_>>(), deadlines);
    assert!(outcome(running.unwrap()).unwrap());
    assert!(timers.into_iter().chain([repeating]).all(|timer| timer.join().is_err()));
    unstarted.pop();
    unstarted.into_iter().for_each(|task| task.run());
    assert_eq!(log.take(), [Duration::ZERO, HOUR]);
    assert!(engine.await_termination(PATIENCE) && engine.shutdown_now().is_empty());
}

#[test]
fn a_drop_runs_what_is_due_cancels_the_rest_and_interrupts() {
    let engine = one_thread();
    let running = engine.submit(|| wait_interrupted(Duration::MAX)).unwrap();
    let due: Vec<_> = (0..1_000).map(|_| engine.submit(interrupted).unwrap()).collect();
    let far = engine.schedule(HOUR, || ()).unwrap();
    let (scheduler, handle) = (engine.scheduler(), far.handle());
    drop(engine);

    assert!(due.into_iter().chain([running]).all(|t| t.is_finished() && t.join().unwrap()));
    let Stats { scheduled, completed, cancelled, pending, threads, .. } = scheduler.stats();
    assert_eq!((scheduled, completed, cancelled, pending, threads), (1_002, 1_001, 1, 0, 0));
    drop(scheduler);
    assert!(!handle.cancel() && !handle.reset(ms(1)) && far.join().unwrap_err().is_cancelled());
}

#[test]
fn shutdown_timeout_gives_up_on_a_task_that_does_not_listen() {
    assert!(Engine::new().unwrap().shutdown_timeout(PATIENCE));

    let engine = Engine::new().unwrap();
    let (scheduler, blocker) = (engine.scheduler(), block(&engine));
    assert!(!engine.shutdown_timeout(ms(10)));
    drop(blocker);
    eventually(|| scheduler.stats().threads == 0);
}

#[test]
fn an_engine_may_be_dropped_by_its_own_task() {
    for max_threads in [1, 8] {
        let engine = Engine::builder().workers(1).max_threads(max_threads).build().unwrap();
        let (scheduler, (give, take)) = (engine.scheduler(), mpsc::channel::<Engine>());
        let dropper = scheduler.submit(move || drop(take.recv())).unwrap();
        let behind = scheduler.submit(|| "ran").unwrap();
        give.send(engine).unwrap();
        outcome(dropper).unwrap();
        assert_eq!(outcome(behind).unwrap(), "ran");
        eventually(|| scheduler.stats().threads == 0);
    }
}

#[test]
fn an_engine_may_be_dropped_with_the_closure_that_owns_it() {
    let engine = Engine::new().unwrap();
    let scheduler = engine.scheduler();
    let owner = scheduler.schedule_at_fixed_rate(ms(1), ms(1), move |tick| {
        assert!(!engine.is_shutdown());
        tick.stop();
    });
    outcome(owner.unwrap()).unwrap();
    eventually(|| scheduler.stats().threads == 0);
}

#[test]
fn a_schedule_that_races_a_drop_is_refused_or_gets_its_outcome() {
    for round in 0..100 {
        let (engine, go) = (Engine::new().unwrap(), Arc::new(Barrier::new(3)));
        let producers = [Duration::ZERO, HOUR].map(|delay| {
            let (scheduler, go) = (engine.scheduler(), Arc::clone(&go));
            thread::spawn(move || {
                go.wait();
                let accepted = (0..round * 20).map_while(|_| scheduler.schedule(delay, || ()).ok());
                accepted.collect::<Vec<_>>()
            })
        });
        go.wait();
        drop(engine);
        let [due, far] = producers.map(|producer| producer.join().unwrap());
        assert!(due.iter().chain(&far).all(|timer| timer.is_finished()));
        assert!(due.into_iter().all(|timer| timer.join().is_ok()));
        assert!(far.into_iter().all(|timer| timer.join().is_err()));
    }
}

#[test]
fn an_engine_may_be_dropped_with_a_thread_local_of_its_own_worker() {
    thread_local!(static KEPT: Cell<Option<Box<dyn Send>>> = const { Cell::new(None) });

    let (engine, (dropped, is_dropped)) = (Arc::new(one_thread()), mpsc::channel::<()>());
    let (blocker, kept) = (block(&engine), Box::new((Arc::clone(&engine), dropped)));
    engine.submit(|| KEPT.set(Some(kept))).unwrap().detach();
    engine.shutdown();
    drop((engine, blocker));
    assert_eq!(is_dropped.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn a_destructor_may_wait_for_a_timer_that_the_same_stop_cancels() {
    let (engine, log) = (Engine::new().unwrap(), Log::new());
    let (mut later, seen) = (engine.schedule(2 * HOUR, || ()).ok(), log.clone());
    let guard = OnDrop(move || seen.push(outcome(later.take().unwrap()).is_err()));
    engine.schedule(HOUR, move || drop(guard)).unwrap().detach();
    drop(engine);
    assert_eq!(log.take(), [true]);
}
