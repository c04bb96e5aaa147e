//! One blocked worker stops no timer. Each stays blocked until the others have fired, so a fault hangs.

use crate::ways::*;
use crate::{HOUR, ms};
use futures_util::future::join_all;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;
use tokio::task::{LocalSet, block_in_place};

/// Has tasks sleep for times that are short and long.
fn others_sleep(way: Way, runtime: &Runtime) {
    for delay in [300, 2_000, 10_000].map(Duration::from_micros) {
        runtime.block_on(runtime.spawn(async move { way.sleep(delay).await })).unwrap();
    }
}

/// Whatever that task wakes goes into its worker's LIFO slot, where no other worker can take it.
#[test]
fn a_task_polls_a_new_earliest_sleep_and_then_blocks() {
    on_runtimes(EVERY_WAY, WORKERS, |way, runtime| {
        for delay in [HOUR, ms(500)] {
            let ((release, released), (polled, has_polled)) = (mpsc::channel(), mpsc::channel());
            let blocker = runtime.spawn(async move {
                let mut sleep = way.sleep(delay);
                _ = poll_once(&mut sleep).await;
                polled.send(()).unwrap();
                released.recv().unwrap()
            });
            has_polled.recv().unwrap();
            others_sleep(way, &runtime);
            release.send(()).unwrap();
            runtime.block_on(blocker).unwrap();
        }
    });
}

#[test]
fn a_task_waits_for_a_sleep_under_another_executor() {
    in_a_task(EVERY_WAY, WORKERS, |way| async move {
        for delay in [300, 5_000].map(Duration::from_micros) {
            let start = Instant::now();
            futures_executor::block_on(way.sleep(delay));
            assert!(start.elapsed() >= delay);
        }
    });
}

#[test]
fn one_of_a_thousand_tasks_that_share_a_deadline_blocks() {
    on_runtimes(EVERY_WAY, WORKERS, |way, runtime| {
        for blocker in [0, 255, 500, 999] {
            let (deadline, (release, released)) = (Instant::now() + ms(20), mpsc::channel::<()>());
            let mut released = Some(released);
            let spawn = |number| {
                let released = released.take_if(|_| number == blocker);
                runtime.spawn(async move {
                    way.sleep_until(deadline).await;
                    released.map(|released| released.recv())
                })
            };
            let mut tasks: Vec<_> = (0..1_000).map(spawn).collect();
            let blocker = tasks.remove(blocker);
            runtime.block_on(join_all(tasks));
            others_sleep(way, &runtime);
            drop(release);
            assert!(runtime.block_on(blocker).unwrap().is_some());
        }
    });
}

#[test]
fn a_task_sleeps_inside_block_in_place() {
    in_a_task(EVERY_WAY, WORKERS, |way| async move {
        let (mut earlier, start) = (way.sleep(ms(2)), Instant::now());
        _ = poll_once(&mut earlier).await;
        block_in_place(|| {
            tokio::runtime::Handle::current().block_on(earlier);
            futures_executor::block_on(way.sleep(ms(2)));
        });
        assert!(start.elapsed() >= ms(4));
    });
}

#[test]
fn tasks_of_a_local_set_and_blocking_threads_sleep() {
    on_runtimes(EVERY_WAY, ANY_THREADS, |way, runtime| {
        let sleep = move |micros| async move {
            let deadline = Instant::now() + Duration::from_micros(micros);
            way.sleep_until(deadline).await;
            Instant::now() >= deadline
        };
        LocalSet::new().block_on(&runtime, async {
            let local = (0..200).map(|number| tokio::task::spawn_local(sleep(number * 20)));
            assert!(join_all(local).await.into_iter().all(Result::unwrap));
            let blocking = move || futures_executor::block_on(sleep(2_000));
            assert!(tokio::task::spawn_blocking(blocking).await.unwrap());
        });
    });
}

#[test]
fn the_futures_of_an_engine_of_ones_own_do_not_wait_for_the_runtime() {
    in_a_task(OUR_WAYS, &[1], |way| async move {
        way.sleep(ms(1)).await;
        let (engine, start) = (shardwheel::Engine::new().unwrap(), Instant::now());
        futures_executor::block_on(engine.sleep(ms(5)));
        assert!(start.elapsed() >= ms(5));
    });
}

#[cfg(feature = "jobs")]
#[test]
fn a_call_of_ours_that_blocks_the_runtimes_thread_does_not_use_its_timers() {
    in_a_task(OUR_WAYS, &[1], |_| async move {
        let jobs = shardwheel::Jobs::new(shardwheel::global());
        let ((started, has_started), (release, released)) =
            (mpsc::channel(), mpsc::channel::<()>());
        let body = move |_: &shardwheel::Tick| _ = (started.send(()), released.recv());
        jobs.add("stuck", shardwheel::FixedDelay::new(Duration::ZERO, HOUR), body).unwrap();
        has_started.recv().unwrap();
        assert_eq!(jobs.stop(ms(10)).wait().unwrap_err().names(), ["stuck"]);
        drop(release);
    });
}
