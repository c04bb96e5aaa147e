use crate::support::*;
use shardwheel::{Cron, ScheduleErrorKind, VirtualEngine, wait_interrupted};
use std::pin::pin;
use std::time::{Duration, UNIX_EPOCH};

const SECOND: Duration = Duration::from_secs(1);

fn utc(expression: &str) -> Cron {
    Cron::parse(expression).unwrap().in_zone("UTC").unwrap()
}

/// Starts a job that takes `body`, and logs each start in seconds of the wall clock.
fn start(engine: &VirtualEngine, expression: &str, body: Duration) -> Log<u64> {
    let (log, scheduler) = (Log::new(), engine.scheduler());
    let starts = log.clone();
    let job = engine.schedule_cron(utc(expression), move |_| {
        starts.push(scheduler.wall_now().duration_since(UNIX_EPOCH).unwrap().as_secs());
        wait_interrupted(body);
    });
    job.unwrap().detach();
    log
}

#[test]
fn after_an_overrun_a_job_goes_on_at_the_next_match() {
    let engine = simulated();
    engine.advance(59 * SECOND);
    let starts = start(&engine, "*/10 * * * * *", 15 * SECOND);
    engine.advance(45 * SECOND);
    assert_eq!(starts.take(), [60, 80, 100]);
}

#[test]
fn every_counts_from_the_start_without_drift_and_skips_an_overrun() {
    let engine = simulated();
    engine.advance(7 * SECOND);
    let starts = start(&engine, "@every 1h30m", 5 * SECOND);
    engine.advance(5 * HOUR);
    assert_eq!(starts.take(), [5_407, 10_807, 16_207]);

    let engine = simulated();
    let starts = start(&engine, "@every 10s", 15 * SECOND);
    engine.advance(55 * SECOND);
    assert_eq!(starts.take(), [10, 30, 50]);
    assert_eq!(utc("@every 1h").next_after(UNIX_EPOCH + SECOND), Some(UNIX_EPOCH + SECOND + HOUR));
}

#[test]
fn a_job_ends_with_its_last_year() {
    let engine = simulated();
    let job = engine.schedule_cron(utc("0 0 0 2 1 ? 1970,1971"), |_| ()).unwrap();
    engine.advance(2 * YEAR);
    assert!(job.is_finished());
    assert_eq!(engine.stats().completed, 2);
    let refused = engine.schedule_cron(utc("0 0 0 2 1 ? 1970,1971"), |_| ()).unwrap_err();
    assert_eq!(refused.kind(), ScheduleErrorKind::NeverDue);
}

#[test]
fn a_step_back_makes_a_job_at_fixed_times_neither_early_nor_double() {
    let engine = simulated();
    let starts = start(&engine, "0 0-23 * * *", Duration::ZERO);
    engine.advance(HOUR / 2);
    engine.set_wall_clock(engine.wall_now() - 2 * SECOND);
    engine.advance(HOUR / 2 + 3 * SECOND);
    assert_eq!(starts.take(), [3_600]);

    engine.set_wall_clock(engine.wall_now() - HOUR / 4);
    engine.advance(HOUR);
    assert_eq!(starts.take(), []);
    engine.advance(HOUR / 2);
    assert_eq!(starts.take(), [7_200]);
}

#[test]
fn a_job_that_follows_the_clock_goes_on_after_a_step_back_but_waits_out_one_of_seconds() {
    for (step, expected) in [(3_600, [3_900, 4_200]), (20, [7_500, 7_800])] {
        let engine = simulated();
        let starts = start(&engine, "*/5 * * * *", Duration::ZERO);
        let mut ticks = engine.cron_ticks(utc("*/5 * * * *")).unwrap();
        (0..24).for_each(|_| _ = engine.block_on(ticks.tick()));
        assert!(Poller::default().poll(&mut pin!(ticks.tick())).is_pending());
        engine.advance(10 * SECOND);
        assert_eq!(starts.take().last(), Some(&7_200));

        engine.set_wall_clock(engine.wall_now() - step * SECOND);
        (0..2).for_each(|_| _ = engine.block_on(ticks.tick()));
        assert_eq!(starts.take(), expected, "{step} s back");
    }
}

#[test]
fn a_step_back_during_the_run_does_not_repeat_it() {
    let engine = simulated();
    let starts = start(&engine, "0 0-23 * * *", 5 * SECOND);
    let engine = std::sync::Arc::new(engine);
    let stepper = std::sync::Arc::clone(&engine);
    let step = move || stepper.set_wall_clock(UNIX_EPOCH + HOUR / 2);
    engine.schedule(HOUR + SECOND, step).unwrap().detach();
    engine.advance(2 * HOUR);
    assert_eq!(starts.take(), [3_600]);
}

#[test]
fn after_a_suspend_a_job_runs_once_and_relative_timers_are_untouched() {
    let engine = simulated();
    engine.set_wall_clock(UNIX_EPOCH + 22 * HOUR);
    let [midnight, minutely] = ["@midnight", "* * * * *"].map(|e| start(&engine, e, SECOND / 10));
    let relative = engine.schedule(HOUR, || ()).unwrap();
    engine.set_wall_clock(UNIX_EPOCH + 30 * HOUR);
    engine.advance(10 * SECOND);
    assert_eq!([midnight.take(), minutely.take()], [[30 * 3_600]; 2]);
    assert!(!relative.is_finished());
    engine.advance(18 * HOUR);
    assert_eq!(midnight.take(), [48 * 3_600]);
}

#[test]
fn an_expression_that_never_matches_is_refused() {
    let engine = simulated();
    for expression in ["0 0 0 30 2 *", "0 0 0 L-30 2 *", "0 0 0 1 * MON#2", "0 0 0 31W 4 *"] {
        let error = engine.schedule_cron(utc(expression), |_| ()).unwrap_err();
        assert_eq!(error.kind(), ScheduleErrorKind::NeverDue, "{expression}");
        assert!(engine.cron_ticks(utc(expression)).is_err());
    }
}

#[test]
fn a_pending_job_does_not_hold_up_a_shutdown() {
    let engine = shardwheel::Engine::new().unwrap();
    let job = engine.schedule_cron("0 0 2 29 2 *".parse().unwrap(), |_| ()).unwrap();
    engine.shutdown();
    assert!(engine.await_termination(PATIENCE) && job.join().unwrap_err().is_cancelled());
}

#[test]
fn ticks_skip_an_overrun_and_follow_the_wall_clock() {
    let (engine, poller) = (simulated(), Poller::default());
    let (line, mut ticks) = (Timeline::new(&engine), engine.cron_ticks(utc("*/10 * * * * *")));
    let mut is_due = || poller.poll(&mut pin!(ticks.as_mut().unwrap().tick())).is_ready();
    assert!(!is_due());
    engine.advance_to_next();
    assert!(is_due());

    engine.advance(15 * SECOND); // The job.
    assert!(!is_due());
    engine.set_wall_clock(engine.wall_now() - 2 * SECOND);
    engine.advance_to_next();
    assert!(is_due());
    assert_eq!(line.now(), 32_000);

    assert!(!is_due());
    engine.set_wall_clock(engine.wall_now() + HOUR);
    engine.advance(Duration::ZERO);
    assert_eq!((poller.wakes(), is_due(), is_due()), (3, true, false));
}
