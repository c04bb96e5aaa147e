use crate::support::*;
use shardwheel::{Engine, ScheduleErrorKind};
use std::thread;
use std::time::Duration;

#[test]
fn a_tight_loop_is_refused_at_the_cap_and_due_timers_still_fire() {
    let engine = simulate(Engine::builder().capacity(100_000));
    for round in 1..=2 {
        let accepted = (0..150_000).filter(|_| engine.schedule(ms(10), || ()).is_ok()).count();
        assert_eq!((accepted, engine.stats().pending), (100_000, 100_000));
        engine.advance(ms(10));
        let stats = engine.stats();
        assert_eq!((stats.completed, stats.refused), (round * 100_000, round * 50_000));
    }
}

#[test]
fn the_cap_is_exact_across_threads_and_a_cancel_frees_a_place_at_once() {
    let engine = Engine::builder().workers(4).capacity(1_000).build().unwrap();
    let fill = || (0..600).filter_map(|_| engine.schedule(HOUR, || ()).ok()).collect::<Vec<_>>();
    let timers: Vec<_> = thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(fill)).into_iter().flat_map(|t| t.join().unwrap()).collect()
    });
    assert_eq!(timers.len(), 1_000);

    let error = engine.submit(|| "caller runs").unwrap_err();
    assert_eq!(error.kind(), ScheduleErrorKind::Full);
    assert_eq!(error.into_task()(), "caller runs");
    assert!(timers[0].cancel());
    assert_eq!(fill().len(), 1);
}

#[test]
fn a_full_engine_refuses_neither_a_reinsert_nor_a_future() {
    let engine = simulate(Engine::builder().capacity(1));
    let scheduler = engine.scheduler();
    let task = engine.schedule_at_fixed_rate(ms(1), ms(1), move |_| {
        assert!(scheduler.submit(|| ()).is_err(), "the task keeps its place during a run");
    });
    let (poller, mut sleep) = (Poller::default(), engine.sleep(ms(5)));
    assert!(poller.poll(&mut sleep).is_pending());
    engine.advance(ms(10));
    assert_eq!((engine.stats().completed, poller.wakes()), (10, 1));

    assert!(task.unwrap().cancel());
    let scheduler = engine.scheduler();
    let one_shot = engine.submit(move || scheduler.submit(|| ()).is_ok()).unwrap();
    engine.advance(Duration::ZERO);
    assert!(one_shot.join().unwrap(), "a one-shot frees its place as it starts");
}
