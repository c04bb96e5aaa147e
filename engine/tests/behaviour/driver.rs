//! A `Driver` in the test's own loop.

use crate::support::*;
use futures_executor::block_on;
use shardwheel::{Driver, Engine, ScheduleErrorKind, Scheduler, time};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

fn driver() -> Driver {
    Engine::builder().build_driver().unwrap()
}

/// Takes turns until `count` timers have fired.
fn fire(driver: &Driver, count: usize) {
    let (start, mut fired) = (Instant::now(), 0);
    while fired < count {
        fired += driver.turn();
        assert!(start.elapsed() < PATIENCE, "only {fired} have fired");
    }
    assert_eq!(fired, count);
}

#[test]
fn tasks_run_on_the_thread_that_turns_and_never_early() {
    let (driver, start) = (driver(), Instant::now());
    let task =
        move || (thread::current().id(), start.elapsed(), Scheduler::current().stats().threads);
    let timer = thread::scope(|scope| scope.spawn(|| driver.schedule(ms(3), task)).join().unwrap());
    let by_the_wall = driver.schedule_at_wall(SystemTime::now() + ms(1), || ()).unwrap();
    fire(&driver, 2);
    let (thread, elapsed, threads) = timer.unwrap().join().unwrap();
    assert_eq!((thread, threads), (thread::current().id(), 0));
    assert!(elapsed >= ms(3) && by_the_wall.is_finished());
}

#[test]
fn a_turn_has_a_budget_and_asks_for_the_next_at_once() {
    let driver = driver();
    (0..10_000).for_each(|_| driver.submit(|| ()).unwrap().detach());
    let first = driver.turn();
    assert!((1..1_000).contains(&first), "{first}");
    assert!(driver.next_wake().unwrap() <= Instant::now());
    fire(&driver, 10_000 - first);
    assert_eq!((driver.turn(), driver.next_wake()), (0, None));
}

#[test]
fn with_one_thread_at_most_the_order_is_strict() {
    let (driver, log) = (Engine::builder().max_threads(1).build_driver().unwrap(), Log::new());
    let base = Instant::now() + ms(200);
    let mut expected: Vec<_> = (0..600)
        .map(|number| {
            let (deadline, log) = (base + Duration::from_micros(number * 7 % 50), log.clone());
            let timer = driver.schedule_at(deadline, move || log.push(number)).unwrap();
            (timer.deadline(), number)
        })
        .collect();
    expected.sort();
    fire(&driver, 600);
    assert!(log.take().into_iter().eq(expected.into_iter().map(|(_, number)| number)));
}

#[test]
fn the_hook_tells_of_an_earlier_timer_and_of_no_later_one() {
    let (tell, told) = mpsc::channel();
    let builder = Engine::builder().on_earlier_timer(move || tell.send(()).unwrap());
    let driver = builder.build_driver().unwrap();
    let _first = driver.schedule(HOUR, || ()).unwrap();
    assert!(driver.next_wake().is_some_and(|wake| wake <= Instant::now() + HOUR + ms(1)));
    let later = driver.schedule(2 * HOUR, || ()).unwrap();
    assert_eq!(told.try_iter().count(), 0);
    thread::spawn(move || later.reset(ms(1))).join().unwrap();
    assert_eq!(told.try_iter().count(), 1);
    fire(&driver, 1);
}

#[test]
fn a_panic_stays_in_its_task_or_in_the_hook() {
    let builder = Engine::builder().on_earlier_timer(|| panic!("in the hook"));
    let driver = builder.build_driver().unwrap();
    assert_eq!(driver.next_wake(), None);
    let failed = driver.submit(|| panic!("in a task")).unwrap();
    let next = driver.submit(|| 7).unwrap();
    fire(&driver, 2);
    assert!(failed.join().unwrap_err().is_panic());
    assert_eq!((next.join().unwrap(), driver.stats().panicked), (7, 2));
}

#[test]
fn the_drop_runs_what_is_due_cancels_the_rest_and_sends_futures_on() {
    let (driver, deadline) = (driver(), Instant::now() + ms(30));
    let (due, far) = (driver.submit(|| "ran").unwrap(), driver.schedule(HOUR, || ()).unwrap());
    let (timers, poller) = (driver.scheduler(), Poller::default());
    let mut sleep = driver.sleep_until(deadline);
    let waits = poller.poll(&mut sleep).is_pending();
    drop(driver);
    assert_eq!((due.join().unwrap(), poller.wakes()), ("ran", usize::from(waits)));
    assert!(far.join().unwrap_err().is_cancelled());
    assert_eq!(timers.submit(|| ()).unwrap_err().kind(), ScheduleErrorKind::ShutDown);
    block_on(sleep);
    assert!(Instant::now() >= deadline);
}

#[test]
fn an_entered_driver_serves_the_time_functions() {
    let (driver, poller) = (driver(), Poller::default());
    let _entered = driver.enter();
    let mut sleep = time::sleep(HOUR);
    assert!(poller.poll(&mut sleep).is_pending());
    sleep.reset_after(ms(1));
    thread::sleep(ms(5));
    assert_eq!((poller.wakes(), driver.stats().sleeping), (0, 1));
    fire(&driver, 1);
    assert_eq!(poller.wakes(), 1);
}

#[cfg(target_os = "linux")]
mod descriptor {
    use super::*;
    use mio::unix::SourceFd;
    use std::os::fd::AsRawFd;

    /// mio's poll is edge-triggered, which is the harder case.
    struct Loop(mio::Poll, mio::Events);

    impl Loop {
        fn new(driver: &Driver) -> Self {
            let (poll, fd) = (mio::Poll::new().unwrap(), driver.as_raw_fd());
            poll.registry()
                .register(&mut SourceFd(&fd), mio::Token(0), mio::Interest::READABLE)
                .unwrap();
            Self(poll, mio::Events::with_capacity(1))
        }

        fn is_readable_within(&mut self, timeout: Duration) -> bool {
            self.0.poll(&mut self.1, Some(timeout)).unwrap();
            !self.1.is_empty()
        }
    }

    #[test]
    fn it_is_silent_while_nothing_is_due() {
        let driver = driver();
        let _far = driver.schedule(HOUR, || ()).unwrap();
        let mut events = Loop::new(&driver);
        assert!(!events.is_readable_within(ms(30)));
        driver.submit(|| ()).unwrap().detach();
        assert!(events.is_readable_within(PATIENCE));
        assert_eq!(driver.turn(), 1);
        assert!(!Loop::new(&driver).is_readable_within(ms(30)));
    }

    #[test]
    fn no_timer_of_any_thread_is_lost() {
        const EACH: u64 = 1_000;
        let driver = driver();
        let mut events = Loop::new(&driver);
        let set_and_join = |seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            for _ in 0..EACH {
                let delay = Duration::from_micros(rng.u64(..60));
                let timer = driver.schedule(if rng.bool() { HOUR } else { delay }, || ()).unwrap();
                timer.reset(delay);
                outcome(timer).unwrap();
            }
        };
        thread::scope(|scope| {
            (0..3).for_each(|seed| _ = scope.spawn(move || set_and_join(seed)));
            while driver.stats().completed < 3 * EACH {
                assert!(events.is_readable_within(PATIENCE), "a wake-up was lost");
                driver.turn();
            }
        });
    }
}
