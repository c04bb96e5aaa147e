//! A runtime's first future, its end, and futures that change runtimes.

use crate::ways::*;
use crate::{HOUR, ms};
use shardwheel::time::{self, Duration, Instant};
use std::future::pending;
use std::sync::Arc;
use std::thread;
use tokio::runtime::Builder;

#[test]
fn no_timer_is_early_whatever_its_length() {
    in_a_task(EVERY_WAY, ANY_THREADS, |way| async move {
        let sleeper = move |seed| async move {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..20 {
                let (start, delay) = (Instant::now(), Duration::from_micros(random.u64(..3_000)));
                match random.u8(..3) {
                    0 => way.sleep(delay).await,
                    1 => way.sleep_until((start + delay).into()).await,
                    _ => assert!(!way.timeout(delay, pending::<()>()).await),
                }
                assert!(start.elapsed() >= delay);
            }
        };
        for tasks in [1, 100] {
            (0..tasks).map(sleeper).collect::<tokio::task::JoinSet<_>>().join_all().await;
        }
    });
}

#[test]
fn a_waiting_task_follows_a_reset_between_short_and_long() {
    in_a_task(OUR_WAYS, ANY_THREADS, |_| async {
        for delays in [[HOUR, ms(1) / 4], [ms(1) / 4, ms(5)]] {
            let sleep = Arc::new(std::sync::Mutex::new(time::sleep(HOUR)));
            let (own, (polled, has_polled)) = (Arc::clone(&sleep), tokio::sync::oneshot::channel());
            let mut polled = Some(polled);
            let task = tokio::spawn(std::future::poll_fn(move |context| {
                let mut sleep = own.lock().unwrap();
                polled.take().map(|polled| polled.send(()));
                std::pin::Pin::new(&mut *sleep).poll(context).map(|()| sleep.deadline())
            }));
            has_polled.await.unwrap();
            let last = {
                let mut sleep = sleep.lock().unwrap();
                delays.into_iter().for_each(|delay| sleep.reset_after(delay));
                sleep.deadline()
            };
            assert!(task.await.unwrap() == last && Instant::now() >= last);
        }
    });
}

#[test]
fn a_shutdown_drops_the_tasks_that_are_sleeping() {
    on_runtimes(EVERY_WAY, ANY_THREADS, |way, runtime| {
        let alive = Arc::new(());
        for micros in (0..200).map(|number| 100 << (number % 30)) {
            let alive = Arc::clone(&alive);
            runtime.spawn(async move {
                let _alive = alive;
                loop {
                    way.sleep(Duration::from_micros(micros)).await;
                }
            });
        }
        runtime.block_on(async { way.sleep(ms(5)).await });
        drop(runtime);
        assert_eq!(Arc::strong_count(&alive), 1);
    });
}

/// tokio's own sleep panics.
#[test]
fn a_sleep_outlives_the_runtime_that_has_polled_it() {
    on_runtimes(OUR_WAYS, ANY_THREADS, |way, runtime| {
        let (handle, deadline) = (runtime.handle().clone(), Instant::now() + ms(30));
        let (polled, has_polled) = std::sync::mpsc::channel();
        let waiter = thread::spawn(move || {
            let _entered = handle.enter();
            futures_executor::block_on(async {
                let mut sleep = way.sleep_until(deadline.into());
                _ = poll_once(&mut sleep).await;
                polled.send(()).unwrap();
                sleep.await;
                way.sleep(ms(1)).await;
            });
            Instant::now()
        });
        has_polled.recv().unwrap();
        drop(runtime);
        assert!(waiter.join().unwrap() >= deadline);
    });
}

/// tokio's own interval waits for the first runtime.
#[test]
fn an_interval_ticks_in_another_runtime_while_its_first_one_idles() {
    on_runtimes(OUR_WAYS, &[1], |way, first| {
        let mut interval = first.block_on(async {
            let mut interval = time::interval_at(Instant::now() + ms(20), ms(2));
            _ = poll_once(&mut Box::pin(interval.tick())).await;
            interval
        });
        way.runtime(1).block_on(async {
            let tick = interval.tick().await;
            assert_eq!(interval.tick().await, tick + ms(2));
        });
    });
}

#[test]
fn futures_that_are_waiting_go_on_after_drive() {
    in_a_task(&[Way::Imported], ANY_THREADS, |way| async move {
        let deadline = Instant::now() + ms(20);
        let mut sleep = way.sleep_until(deadline.into());
        _ = poll_once(&mut sleep).await;
        shardwheel::tokio::drive().unwrap();
        sleep.await;
        assert!(Instant::now() >= deadline);
    });
}

#[test]
fn without_a_time_driver_the_caller_gets_tokios_panic() {
    for way in [Way::Tokio, Way::Imported] {
        for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
            let runtime = builder.enable_io().build().unwrap();
            for delay in [ms(1) / 4, HOUR] {
                let task = runtime.spawn(async move { way.sleep(delay).await });
                let error = runtime.block_on(task).unwrap_err();
                assert!(error.to_string().contains("timers are disabled"), "{error}");
            }
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn after_drive_no_time_driver_is_needed() {
    Builder::new_current_thread().enable_io().build().unwrap().block_on(async {
        shardwheel::tokio::drive().unwrap();
        assert!(time::timeout(ms(1), time::sleep(HOUR)).await.is_err());
    });
}

/// As when tokio's `test-util` is on, and ours is not.
#[test]
fn the_global_engine_keeps_real_time_when_tokios_clock_is_paused_or_has_been() {
    in_a_task(OUR_WAYS, &[1], |_| async {
        let sleep_for_real = || async {
            for delay in [ms(1) / 4, ms(5)] {
                let start = std::time::Instant::now();
                assert!(shardwheel::global().timeout(delay, pending::<()>()).await.is_err());
                assert!(start.elapsed() >= delay);
            }
        };
        sleep_for_real().await;
        tokio::time::pause();
        sleep_for_real().await;
        tokio::time::advance(HOUR).await;
        tokio::time::resume();
        sleep_for_real().await;
    });
}
