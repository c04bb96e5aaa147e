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
