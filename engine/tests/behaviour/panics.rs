use crate::support::*;
use shardwheel::{Builder, Engine, FixedRate, Tick, Trigger};
use std::future::Future;
use std::panic::panic_any;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

fn reporting() -> (Builder, Log<String>) {
    let log = Log::new();
    let reports = log.clone();
    (Engine::builder().on_panic(move |panic| reports.push(panic.to_string())), log)
}

#[test]
fn a_panic_reaches_the_hook_and_the_handle_and_the_thread_goes_on() {
    let (builder, reports) = reporting();
    let engine = builder.max_threads(1).build().unwrap();
    engine.submit(|| panic!("unattended")).unwrap().detach();
    let error = outcome(engine.submit(|| panic_any(42)).unwrap()).unwrap_err();
    assert!(error.is_panic() && !error.is_cancelled());
    assert_eq!(error.try_into_panic().unwrap().downcast_ref(), Some(&42));
    assert_eq!(outcome(engine.submit(|| 1).unwrap()).unwrap(), 1);
    assert_eq!(reports.take(), ["unattended", "a payload that is not a string"]);
    assert_eq!((engine.stats().panicked, engine.stats().completed), (2, 1));
}

#[test]
fn a_repeating_task_goes_on_after_a_panic_unless_told_to_stop() {
    for (stops, expected) in [(false, &[1, 2, 3][..]), (true, &[1, 2])] {
        let (builder, reports) = reporting();
        let engine = simulate(builder);
        let line = Timeline::new(&engine);
        let (clock, mark) = (line.clone(), line.marker());
        let task = move |_: &Tick| {
            mark();
            assert!(clock.now() != 2, "run 2");
        };
        let rate = FixedRate::new(ms(1), ms(1));
        let trigger: Box<dyn Trigger> =
            if stops { Box::new(rate.stop_on_panic()) } else { Box::new(rate) };
        let task = engine.schedule_repeating(trigger, task).unwrap();
        engine.advance(ms(3));
        assert_eq!((line.take(), reports.take()), (expected.to_vec(), vec!["run 2".into()]));
        assert_eq!(task.cancel(), !stops);
        assert_eq!(task.join().unwrap_err().is_panic(), stops);
    }
}

#[test]
fn a_panic_in_a_destructor_or_a_waker_is_contained_and_reported() {
    struct Grumpy;

    impl Wake for Grumpy {
        fn wake(self: Arc<Self>) {
            panic!("waker");
        }
    }

    let (builder, reports) = reporting();
    let engine = simulate(builder);
    drop(engine.schedule(ms(1), || OnDrop(|| panic!("result"))).unwrap());
    let guard = OnDrop(|| panic!("repeating closure"));
    let stops = move |tick: &Tick| (&guard, tick.stop()).1;
    engine.schedule_at_fixed_rate(ms(2), HOUR, stops).unwrap().detach();
    let (mut sleep, waker) = (pin!(engine.sleep(ms(3))), Waker::from(Arc::new(Grumpy)));
    assert!(sleep.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    let guard = OnDrop(|| panic!("cancelled closure"));
    let mut cancelled = engine.schedule(HOUR, move || drop(guard)).unwrap();
    assert!(pin!(&mut cancelled).poll(&mut Context::from_waker(&waker)).is_pending());

    engine.advance(ms(3));
    drop(engine);
    assert_eq!(
        reports.take(),
        ["result", "repeating closure", "waker", "waker", "cancelled closure"]
    );
    assert!(cancelled.join().unwrap_err().is_cancelled());
}

#[test]
fn neither_a_panicking_payload_nor_a_panicking_hook_ends_a_worker() {
    let engine = Engine::builder().max_threads(1).on_panic(|_| panic!("hook")).build().unwrap();
    let blocker = block(&engine); // So that the handle goes first, and the payload is the worker's.
    engine.submit(|| panic_any(OnDrop(|| panic!("payload")))).unwrap().detach();
    drop(blocker);
    assert_eq!(outcome(engine.submit(|| 1).unwrap()).unwrap(), 1);
}

#[test]
fn around_task_wraps_each_run_and_cannot_lose_or_double_one() {
    let log = Log::new();
    let hook = log.clone();
    let engine = simulate(Engine::builder().around_task(move |run| {
        hook.push("before");
        run();
        run();
        hook.push("after");
    }));
    let task = log.clone();
    engine.submit(move || task.push("task")).unwrap().detach();
    engine.submit(|| panic!("stays inside")).unwrap().detach();
    engine.advance(Duration::ZERO);
    assert_eq!(log.take(), ["before", "task", "after", "before", "after"]);

    for builder in [
        Engine::builder().around_task(|_| ()),
        Engine::builder().around_task(|_| panic!("before the task")),
    ] {
        assert_eq!(outcome(builder.build().unwrap().submit(|| 1).unwrap()).unwrap(), 1);
    }
}

#[test]
fn around_task_can_enter_a_tokio_runtime() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let handle = runtime.handle().clone();
    let builder = Engine::builder().around_task(move |run| {
        let _context = handle.enter();
        run();
    });
    let engine = builder.build().unwrap();
    let spawned = outcome(engine.submit(|| tokio::spawn(async { 3 })).unwrap()).unwrap();
    assert_eq!(runtime.block_on(spawned).unwrap(), 3);
}
