//! Which scheduler is current. A process of its own, because it sets up the global engine.

use shardwheel::{Engine, Scheduler, VirtualEngine, global, time};
use std::cell::RefCell;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

/// An engine that [`current_mark`] knows by its wall clock.
fn marked(mark: u64) -> VirtualEngine {
    Engine::builder().build_virtual(UNIX_EPOCH + Duration::from_secs(mark)).unwrap()
}

fn current_mark() -> u64 {
    Scheduler::current().wall_now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

/// The only test here that touches the global engine.
#[test]
fn the_global_engine_is_built_once_and_is_the_last_resort() {
    let refused = Engine::builder().workers(0).build_global().unwrap_err();
    assert!(refused.to_string().starts_with("workers must be"));
    Engine::builder().thread_name_prefix("mine").workers(1).build_global().unwrap();
    let refused = Engine::builder().build_global().unwrap_err();
    assert!(refused.to_string().starts_with("the global engine has already started"));

    let engine = marked(1);
    let _entered = engine.enter();
    let name = || thread::current().name().unwrap().to_owned();
    let elsewhere = thread::spawn(move || Scheduler::current().submit(name).unwrap().join());
    assert!(elsewhere.join().unwrap().unwrap().starts_with("mine-"));
    assert_eq!(global().stats().completed, 1);

    struct Farewell;
    impl Drop for Farewell {
        fn drop(&mut self) {
            let _entered = global().enter();
            global().submit(time::now).unwrap().join().unwrap();
            time::now();
        }
    }
    thread_local!(static FAREWELL: RefCell<Option<Farewell>> = const { RefCell::new(None) });
    let ending = thread::spawn(|| {
        // Destructors run in the reverse order of first use, so this one outlasts the crate's.
        FAREWELL.set(Some(Farewell));
        drop(global().enter());
    });
    ending.join().unwrap();
    assert_eq!(global().stats().completed, 2);
}

#[test]
fn the_newest_guard_that_is_left_counts() {
    let engines = [1, 2, 3, 4].map(marked);
    let [_first, second, third] = [0, 1, 2].map(|index| engines[index].enter());
    assert_eq!(current_mark(), 3);
    drop(second);
    assert_eq!(current_mark(), 3);
    let fourth = engines[3].enter();
    drop(third);
    assert_eq!(current_mark(), 4);
    drop(fourth);
    assert_eq!(current_mark(), 1);
}

#[test]
fn a_task_has_its_own_engine_unless_it_enters_another() {
    let (engine, other) = (Engine::new().unwrap(), marked(7));
    let (virtual_timers, inner) = (other.scheduler(), other.submit(current_mark).unwrap());
    let task = move || {
        let entered = virtual_timers.enter();
        let mark = current_mark();
        drop(entered);
        (mark, Scheduler::current().submit(|| ()).unwrap())
    };
    let (mark, second) = engine.submit(task).unwrap().join().unwrap();
    second.join().unwrap();
    assert_eq!((mark, engine.stats().completed), (7, 2));

    engine.submit(move || other.advance(Duration::ZERO)).unwrap().join().unwrap();
    assert_eq!(inner.join().unwrap(), 7);
}

#[test]
fn having_been_current_keeps_no_engine_alive() {
    let token = Arc::new(());
    let builder = || {
        let token = Arc::clone(&token);
        Engine::builder().on_panic(move |_| _ = &token)
    };
    let real = builder().build().unwrap();
    real.submit(time::now).unwrap().join().unwrap();
    let simulated = builder().build_virtual(UNIX_EPOCH).unwrap();
    simulated.submit(|| _ = time::now()).unwrap().detach();
    simulated.advance(Duration::ZERO);
    simulated.block_on(async { time::sleep(Duration::from_secs(1)).await });
    assert_eq!(Arc::strong_count(&token), 3);
    drop((real, simulated));
    assert_eq!(Arc::strong_count(&token), 1);
}
