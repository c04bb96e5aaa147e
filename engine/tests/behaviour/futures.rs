use crate::support::*;
use futures_executor::block_on;
use futures_util::future::{Either, select};
use futures_util::stream::{FuturesUnordered, StreamExt};
use shardwheel::MissedTickBehavior::{Burst, Delay, Skip};
use shardwheel::{Due, Engine, FixedRate, MissedRuns, Scheduler, Trigger, TriggerContext};
use std::future::{pending, ready};
use std::pin::pin;
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

/// A little of everything, for any executor.
async fn tour(timers: Scheduler) {
    let start = Instant::now();
    timers.sleep(ms(2)).await;
    timers.sleep_until(start + ms(4)).await;
    assert!(start.elapsed() >= ms(4));

    assert_eq!(timers.timeout(Duration::MAX, timers.sleep(ms(1))).await, Ok(()));
    let elapsed = timers.timeout_at(start + ms(6), pending::<()>()).await.unwrap_err();
    assert_eq!(std::io::Error::from(elapsed).kind(), std::io::ErrorKind::TimedOut);
    assert!(start.elapsed() >= ms(6));

    let mut interval = timers.interval(ms(1));
    let first = interval.tick().await;
    for number in 1..4 {
        assert_eq!(interval.tick().await, first + ms(number));
        assert!(first.elapsed() >= ms(number));
    }
    assert_eq!(timers.schedule(ms(1), || 9).unwrap().await.unwrap(), 9);
}

#[test]
fn everything_works_on_tokio_without_its_time_driver() {
    let engine = Engine::new().unwrap();
    let runtime = tokio::runtime::Builder::new_multi_thread().build().unwrap();
    let tasks: Vec<_> = (0..500).map(|_| runtime.spawn(tour(engine.scheduler()))).collect();
    tasks.into_iter().for_each(|task| runtime.block_on(task).unwrap());
}

#[test]
fn everything_works_on_the_executor_of_the_futures_crate() {
    block_on(tour(shardwheel::global().clone()));
}

#[test]
fn a_sleep_resets_in_both_directions_and_after_it_has_fired() {
    let (engine, poller) = (simulated(), Poller::default());
    let (line, mut sleep) = (Timeline::new(&engine), engine.sleep(ms(100)));
    for (round, delays) in [[200, 5], [1, 300], [7, 7]].into_iter().enumerate() {
        sleep.reset_after(ms(100));
        assert!(poller.poll(&mut sleep).is_pending());
        engine.advance(Duration::ZERO);
        delays.into_iter().for_each(|delay| sleep.reset_after(ms(delay)));
        assert_eq!(engine.advance_to_next(), Some(sleep.deadline().into()));
        assert_eq!(poller.wakes(), round + 1);
        assert!(sleep.is_elapsed() && poller.poll(&mut sleep).is_ready());
    }
    assert_eq!(line.now(), 312);
}

#[test]
fn a_reset_between_the_wake_and_the_poll_counts() {
    let (engine, poller) = (simulated(), Poller::default());
    let mut sleep = engine.sleep(ms(1));
    assert!(poller.poll(&mut sleep).is_pending());
    engine.advance(ms(1));
    sleep.reset_at(engine.now() + ms(1));
    assert!(poller.poll(&mut sleep).is_pending());
    engine.advance(ms(1));
    assert_eq!((poller.wakes(), poller.poll(&mut sleep)), (2, Poll::Ready(())));
}

#[test]
fn the_newest_waker_is_the_one_woken() {
    let (engine, old, new) = (simulated(), Poller::default(), Poller::default());
    let (mut sleep, mut timer) = (engine.sleep(ms(1)), engine.schedule(ms(1), || ()).unwrap());
    for poller in [&old, &new] {
        assert!(poller.poll(&mut sleep).is_pending() && poller.poll(&mut timer).is_pending());
    }
    engine.advance(ms(1));
    assert_eq!((old.wakes(), old.wakers_kept(), new.wakes(), new.wakers_kept()), (0, 0, 2, 0));
}

#[test]
fn a_sleep_registers_at_its_first_poll_and_a_drop_cancels_it() {
    let (engine, poller) = (simulated(), Poller::default());
    let (mut sleep, mut timeout) = (engine.sleep(ms(1)), engine.timeout(ms(1), ready(1)));
    assert_eq!(poller.poll(&mut timeout), Poll::Ready(Ok(1)));
    assert_eq!((engine.advance_to_next(), poller.wakers_kept()), (None, 0));

    assert!(poller.poll(&mut sleep).is_pending());
    assert_eq!((poller.wakers_kept(), engine.stats().scheduled), (1, 0));
    drop(sleep);
    assert_eq!((poller.wakers_kept(), engine.advance_to_next(), poller.wakes()), (0, None, 0));
}

#[test]
fn an_interval_follows_its_policy_and_loses_no_tick_to_a_dropped_future() {
    let cases: [(_, &[u64]); 3] =
        [(Burst, &[0, 10, 45, 45, 45, 50]), (Skip, &[0, 10, 45, 50]), (Delay, &[0, 10, 45, 55])];
    for (policy, expected) in cases {
        let (engine, poller) = (simulated(), Poller::default());
        let line = Timeline::new(&engine);
        let mut interval = engine.interval(ms(10));
        interval.set_missed_tick_behavior(policy);
        while line.now() < 56 {
            if poller.poll(&mut pin!(interval.tick())).is_pending() {
                engine.advance(ms(1));
                continue;
            }
            line.marker()();
            if line.now() == 10 {
                engine.advance(ms(35));
            }
        }
        assert_eq!(line.take(), expected, "{policy:?}");
    }
}

#[test]
fn a_short_interval_gives_no_stale_ticks_after_a_stall() {
    for (policy, period, stale) in
        [(Skip, 50, 1), (Delay, 50, 1), (Burst, 50, 60), (Skip, 999, 1), (Skip, 1_000, 3)]
    {
        let (engine, poller) = (simulated(), Poller::default());
        let mut interval = engine.interval(Duration::from_micros(period));
        interval.set_missed_tick_behavior(policy);
        let mut due_ticks =
            || (0..).take_while(|_| poller.poll(&mut pin!(interval.tick())).is_ready()).count();
        assert_eq!(due_ticks(), 1);
        engine.advance(ms(3));
        assert_eq!(due_ticks(), stale, "{policy:?}, {period} µs");
    }
}

#[cfg(feature = "stream")]
#[test]
fn an_interval_is_a_stream() {
    let ticks = futures_executor::block_on_stream(shardwheel::global().interval(ms(1)));
    let ticks: Vec<_> = ticks.take(3).collect();
    assert_eq!(ticks, [0, 1, 2].map(|number| ticks[0] + ms(number)));
}

#[test]
fn a_sleep_outlives_its_engine_and_ends_at_its_deadline() {
    let engine = Engine::new().unwrap();
    let (timers, deadline) = (engine.scheduler(), Instant::now() + ms(50));
    let (mut polled, unpolled) = (engine.sleep_until(deadline), engine.sleep_until(deadline));
    let _ = Poller::default().poll(&mut polled);
    let waiter = thread::spawn(move || (block_on(polled), Instant::now()).1);
    drop(engine);
    block_on(unpolled);
    assert!(Instant::now() >= deadline && waiter.join().unwrap() >= deadline);
    assert!(block_on(timers.timeout(ms(1), pending::<()>())).is_err());
}

#[test]
fn a_sleep_that_outlives_a_virtual_engine_serves_what_is_left_in_real_time() {
    let (engine, poller) = (simulated(), Poller::default());
    let mut sleep = engine.sleep(HOUR + ms(5));
    assert!(poller.poll(&mut sleep).is_pending());
    engine.advance(HOUR);
    drop(engine);
    let start = Instant::now();
    block_on(sleep);
    assert!(start.elapsed() >= ms(5));
}

#[test]
fn an_interval_that_overruns_does_not_starve_a_timeout_around_it() {
    let engine = simulated();
    let job = async {
        let mut interval = engine.interval(ms(1));
        for _ in 0..1_000 {
            interval.tick().await;
            engine.advance(ms(2));
        }
    };
    assert!(block_on(engine.timeout(ms(50), job)).is_err());
}

fn one_tokio_thread() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap()
}

#[test]
fn sleeps_that_are_due_need_no_engine_and_yield_once_after_128() {
    let engine = Engine::new().unwrap();
    for timers in [&*engine, &*simulated()] {
        let poller = Poller::default();
        let rounds = async {
            for _ in 0..645 {
                timers.sleep(Duration::ZERO).await;
                timers.sleep_until(timers.now()).await;
            }
        };
        let (mut rounds, mut yields) = (pin!(rounds), 0);
        while poller.poll(&mut rounds).is_pending() {
            yields += 1;
            assert_eq!((poller.wakes(), poller.wakers_kept()), (yields, 0));
        }
        assert!((10..=11).contains(&yields), "{yields}");
    }
}

#[test]
fn a_loop_of_zero_sleeps_times_out_and_lets_other_tasks_run() {
    let timers = shardwheel::global();
    let spin = || async {
        loop {
            timers.sleep(Duration::ZERO).await;
        }
    };
    assert!(block_on(timers.timeout(ms(50), spin())).is_err());
    let raced = block_on(select(Box::pin(spin()), timers.sleep(ms(1))));
    assert!(matches!(raced, Either::Right(_)));

    let runtime = one_tokio_thread();
    runtime.spawn(spin());
    runtime.spawn(async {
        loop {
            timers.timeout(Duration::ZERO, pending::<()>()).await.unwrap_err();
        }
    });
    assert_eq!(runtime.block_on(runtime.spawn(async { "ran" })).unwrap(), "ran");
}

#[test]
fn a_sleep_that_is_made_anew_in_each_round_beats_a_busy_branch() {
    let engine = simulated();
    let deadline = engine.now();
    let round = || block_on(select(engine.sleep_until(deadline), ready(())));
    assert!((0..1_000).filter(|_| matches!(round(), Either::Left(_))).count() > 990);
}

#[test]
fn a_zero_timeout_drains_a_tokio_channel_past_its_budget() {
    async fn drain() -> usize {
        let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
        (0..1_000).for_each(|number| sender.send(number).unwrap());
        let mut received = 0;
        while shardwheel::time::timeout(Duration::ZERO, receiver.recv()).await.is_ok() {
            received += 1;
        }
        received
    }
    let runtime = one_tokio_thread();
    assert_eq!(runtime.block_on(drain()), 1_000);
    assert_eq!(runtime.block_on(runtime.spawn(drain())).unwrap(), 1_000);

    let mut set = FuturesUnordered::new();
    set.extend([pending(), pending(), pending()].map(Either::Left));
    set.push(Either::Right(drain()));
    assert_eq!(runtime.block_on(set.next()), Some(1_000));
}

#[test]
fn delay_counts_from_a_tick_that_was_taken_late() {
    for (busy_until, next) in [(380, 580), (206, 406), (205, 400)] {
        let (engine, poller) = (simulated(), Poller::default());
        let line = Timeline::new(&engine);
        let mut interval = engine.interval(ms(200));
        interval.set_missed_tick_behavior(Delay);
        let rate = FixedRate::new(Duration::ZERO, ms(200)).missed_runs(MissedRuns::Delay);
        let mut ticks = engine.ticks(rate).unwrap();
        let mut both = || {
            let polls = [
                poller.poll(&mut pin!(interval.tick())).is_ready(),
                poller.poll(&mut pin!(ticks.tick())).is_ready(),
            ];
            assert_eq!(polls[0], polls[1]);
            polls[0]
        };
        assert!(both() && !both());
        engine.advance(ms(busy_until));
        assert!(both() && !both());
        engine.advance_to_next();
        assert!(both());
        assert_eq!(line.now(), next);
    }
}

#[test]
fn ticks_tell_their_next_deadline_and_what_was_skipped() {
    let engine = simulated();
    let start = engine.now();
    let rate = FixedRate::new(ms(10), ms(10)).missed_runs(MissedRuns::Skip);
    let mut ticks = engine.ticks(rate).unwrap();
    for (work, deadline, skipped) in [(0, 10, 0), (35, 50, 3), (1, 60, 0)] {
        engine.advance(ms(work));
        assert_eq!(ticks.next_deadline(), Some(start + ms(deadline)));
        assert_eq!(engine.block_on(ticks.tick()), Some(start + ms(deadline)));
        assert_eq!(ticks.skipped(), skipped);
    }
}

#[test]
fn ticks_that_have_ended_have_no_next_deadline() {
    struct Once;
    impl Trigger for Once {
        fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
            context.last_run().is_none().then(|| context.after(HOUR))
        }
    }
    let engine = simulated();
    let mut ticks = engine.ticks(Once).unwrap();
    assert!(engine.block_on(ticks.tick()).is_some());
    assert_eq!((ticks.next_deadline(), engine.block_on(ticks.tick())), (None, None));
}

#[test]
fn an_interval_takes_any_period_and_any_reset() {
    for behavior in [Burst, Delay, Skip] {
        let engine = simulated();
        let mut intervals = [Duration::ZERO, Duration::MAX].map(|period| engine.interval(period));
        engine.advance(HOUR);
        for interval in &mut intervals {
            interval.set_missed_tick_behavior(behavior);
            engine.block_on(interval.tick());
        }
        let [always, never] = &mut intervals;
        let now = engine.now().into();
        assert!(always.deadline() <= now && never.deadline() - now > 500 * YEAR);
        always.reset_after(Duration::MAX);
        assert_eq!(always.deadline(), never.deadline());
    }
}

/// As for a real-time thread that keeps the driver's thread from its core.
#[test]
fn a_sleep_is_ready_by_the_clock_if_its_driver_never_runs() {
    let (driver, poller) = (Engine::builder().build_driver().unwrap(), Poller::default());
    let (start, mut sleep) = (Instant::now(), driver.sleep(ms(10)));
    while poller.poll(&mut sleep).is_pending() {
        assert!(start.elapsed() < Duration::from_secs(60));
    }
    assert!(start.elapsed() >= ms(10));
}

#[test]
fn after_a_stall_an_unknown_executor_gets_a_moment_to_notice_a_reply() {
    let (driver, poller) = (Engine::builder().build_driver().unwrap(), Poller::default());
    let mut sleep = driver.sleep(ms(1));
    assert!(poller.poll(&mut sleep).is_pending());
    thread::sleep(ms(4));
    assert_eq!(driver.turn(), 1);
    assert!(poller.poll(&mut sleep).is_pending());
    thread::sleep(ms(2));
    assert_eq!((driver.turn(), poller.wakes()), (1, 2));
    assert!(poller.poll(&mut sleep).is_ready());
}
