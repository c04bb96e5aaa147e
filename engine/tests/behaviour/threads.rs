//! Threads that set timers: many of them, short-lived ones, and ones with several engines.

use crate::support::*;
use std::cell::RefCell;
use std::thread;
use std::time::Duration;

#[test]
fn timers_outlive_the_threads_that_set_them_and_ties_keep_their_order() {
    let (engine, log) = (simulated(), Log::new());
    for number in 0..2_000 {
        let (scheduler, log) = (engine.scheduler(), log.clone());
        let set = move || scheduler.schedule(ms(5), move || log.push(number)).unwrap().detach();
        thread::spawn(set).join().unwrap();
    }
    assert_eq!(engine.stats().pending, 2_000);
    engine.advance(ms(5));
    assert!(log.take().into_iter().eq(0..2_000));
}

#[test]
fn one_thread_keeps_several_engines_apart() {
    let engines = [(); 3].map(|()| simulated());
    let timers: Vec<_> = (0..900).map(|n| engines[n % 3].schedule(ms(1), || ()).unwrap()).collect();
    assert!(timers.iter().step_by(3).all(|timer| timer.cancel()));
    engines[1].advance(ms(1));
    let counts = engines.each_ref().map(|engine| engine.stats());
    let counts = counts.map(|stats| (stats.cancelled, stats.completed, stats.pending));
    assert_eq!(counts, [(300, 0, 0), (0, 300, 0), (0, 0, 300)]);
}

#[test]
fn a_thread_locals_destructor_can_set_and_cancel_timers() {
    type Last = OnDrop<Box<dyn FnMut()>>;
    thread_local!(static LAST: RefCell<Option<Last>> = const { RefCell::new(None) });

    let engine = simulated();
    let scheduler = engine.scheduler();
    let worker = thread::spawn(move || {
        // Registered before the engine's own thread-locals, so it is destroyed after them.
        LAST.set(None);
        let timer = scheduler.schedule(HOUR, || ()).unwrap();
        LAST.set(Some(OnDrop(Box::new(move || {
            timer.cancel();
            scheduler.submit(|| ()).unwrap().detach();
        }))));
    });
    worker.join().unwrap();
    engine.advance(Duration::ZERO);
    assert_eq!((engine.stats().cancelled, engine.stats().completed), (1, 1));
}

#[test]
fn stats_count_the_futures_that_wait() {
    let (engine, poller) = (simulated(), Poller::default());
    let mut sleeps = [1, 2, 3, 4].map(|millis| Some(engine.sleep(ms(millis))));
    assert!(sleeps[..3].iter_mut().flatten().all(|sleep| poller.poll(sleep).is_pending()));
    assert_eq!(engine.stats().sleeping, 3);
    engine.advance(ms(1));
    assert_eq!(engine.stats().sleeping, 2);
    thread::scope(|scope| _ = scope.spawn(|| sleeps[2] = None));
    assert_eq!((engine.stats().sleeping, engine.stats().pending), (1, 0));
}

#[test]
fn a_thread_locals_destructor_can_run_async_code_in_virtual_time() {
    type Last = OnDrop<Box<dyn FnMut()>>;
    thread_local!(static LAST: RefCell<Option<Last>> = const { RefCell::new(None) });

    let (tell, told) = std::sync::mpsc::channel();
    let sleep_an_hour = move || {
        let engine = simulated();
        let start = engine.now();
        engine.block_on(async { shardwheel::time::sleep(HOUR).await });
        tell.send(engine.now() - start).unwrap();
    };
    thread::spawn(move || {
        LAST.set(Some(OnDrop(Box::new(sleep_an_hour))));
        drop(simulated().enter());
    });
    assert_eq!(told.recv_timeout(PATIENCE), Ok(HOUR));
}

#[test]
fn stats_tell_how_late_tasks_started_and_futures_were_ready() {
    let (engine, poller) = (simulated(), Poller::default());
    let mut sleeps = [1, 4].map(|millis| engine.sleep(ms(millis)));
    assert!(sleeps.iter_mut().all(|sleep| poller.poll(sleep).is_pending()));
    engine.schedule(ms(2), || ()).unwrap().detach();
    engine.advance(ms(4));
    assert!(sleeps.iter_mut().all(|sleep| poller.poll(sleep).is_ready()));

    let (stats, micros) = (engine.stats(), Duration::from_micros);
    let filled: Vec<_> = stats.future_lateness.buckets().filter(|&(_, count)| count > 0).collect();
    assert_eq!((stats.fired, filled), (2, vec![(micros(1), 1), (micros(4_096), 1)]));
    let quantiles =
        [0.0, 0.5, 0.51, 1.0].map(|share| stats.future_lateness.quantile(share).unwrap());
    assert_eq!(quantiles, [1, 1, 4_096, 4_096].map(micros));
    assert_eq!(
        (stats.task_lateness.count(), stats.task_lateness.quantile(1.0)),
        (1, Some(micros(1)))
    );
    assert_eq!(stats.task_lateness.since(&stats.task_lateness).quantile(0.5), None);
}

#[test]
fn every_thread_calls_the_hook_first_and_survives_its_panic() {
    let names = Log::new();
    let log = names.clone();
    let builder = shardwheel::Engine::builder().workers(1).on_thread_start(move || {
        log.push(thread::current().name().unwrap().to_owned());
        panic!("no such priority");
    });
    let engine = builder.thread_name_prefix("t").build().unwrap();
    let blocker = block(&engine);
    outcome(engine.submit(|| ()).unwrap()).unwrap();
    drop((blocker, engine));
    let names: std::collections::BTreeSet<_> = names.take().into_iter().collect();
    assert!(names.into_iter().eq(["t-0", "t-extra", "t-timer", "t-watch"]));
}
