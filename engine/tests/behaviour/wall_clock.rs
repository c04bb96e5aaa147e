use crate::support::*;
use shardwheel::{Due, Trigger, TriggerContext};
use std::pin::pin;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

#[test]
fn a_wall_clock_timer_waits_out_a_step_back() {
    let engine = simulated();
    let (line, noon) = (Timeline::new(&engine), UNIX_EPOCH + 12 * HOUR);
    engine.set_wall_clock(noon - ms(100));
    engine.schedule_at_wall(noon, line.marker()).unwrap().detach();
    engine.advance(ms(50));
    engine.set_wall_clock(engine.wall_now() - ms(2_000));
    engine.advance(HOUR);
    assert_eq!(line.take(), [2_100]);
}

#[test]
fn a_jump_ahead_runs_wall_clock_timers_and_leaves_the_others() {
    let engine = simulated();
    let [passed, ahead] =
        [2, 9].map(|hour| engine.schedule_at_wall(UNIX_EPOCH + hour * HOUR, || ()).unwrap());
    let relative = engine.schedule(2 * HOUR, || ()).unwrap();
    let reset = engine.schedule_at_wall(UNIX_EPOCH + HOUR, || ()).unwrap();
    assert!(reset.reset(2 * HOUR));
    let finished = || [&passed, &ahead, &relative, &reset].map(|timer| timer.is_finished());

    engine.set_wall_clock(UNIX_EPOCH + 8 * HOUR);
    engine.advance(Duration::ZERO);
    assert_eq!(finished(), [true, false, false, false]);
    engine.advance(HOUR);
    assert_eq!(finished(), [true, true, false, false]);
    engine.advance(HOUR);
    assert_eq!(finished(), [true; 4]);
}

#[test]
fn any_wall_clock_time_is_valid() {
    let engine = shardwheel::Engine::new().unwrap();
    let far = engine.schedule_at_wall(UNIX_EPOCH + 20_000 * YEAR, || ()).unwrap();
    for time in [UNIX_EPOCH - 100 * YEAR, UNIX_EPOCH, SystemTime::now() + ms(3)] {
        assert!(outcome(engine.schedule_at_wall(time, SystemTime::now).unwrap()).unwrap() >= time);
    }
    assert!(far.cancel());
}

#[test]
fn a_sleep_follows_steps_in_both_directions() {
    let (engine, poller) = (simulated(), Poller::default());
    let (start, mut sleep) = (engine.now(), engine.sleep_until_wall(UNIX_EPOCH + 9 * HOUR));
    assert!(poller.poll(&mut sleep).is_pending());
    engine.set_wall_clock(UNIX_EPOCH + 7 * HOUR);
    assert_eq!((poller.wakes(), sleep.deadline().into_std()), (0, start + 2 * HOUR));

    engine.advance(HOUR);
    engine.set_wall_clock(engine.wall_now() - ms(2_000));
    assert_eq!(engine.advance_to_next(), Some(start + 2 * HOUR + ms(2_000)));
    assert!(poller.wakes() == 1 && sleep.is_elapsed() && poller.poll(&mut sleep).is_ready());
}

#[test]
fn a_reset_takes_a_sleep_off_the_wall_clock() {
    let (engine, poller) = (simulated(), Poller::default());
    let (start, mut sleep) = (engine.now(), engine.sleep_until_wall(UNIX_EPOCH + HOUR));
    assert!(poller.poll(&mut sleep).is_pending());
    sleep.reset_after(2 * HOUR);
    engine.set_wall_clock(UNIX_EPOCH + YEAR);
    assert_eq!((engine.advance_to_next(), poller.wakes()), (Some(start + 2 * HOUR), 1));
    assert!(poller.poll(&mut sleep).is_ready());
}

#[test]
fn a_sleep_on_the_real_wall_clock_is_never_early_and_outlives_its_engine() {
    let engine = shardwheel::Engine::new().unwrap();
    let time = SystemTime::now() + ms(20);
    let [mut own, global] =
        [engine.sleep_until_wall(time), shardwheel::time::sleep_until_wall(time)];
    _ = Poller::default().poll(&mut own);
    drop(engine);
    for sleep in [own, global] {
        futures_executor::block_on(sleep);
        assert!(SystemTime::now() >= time);
    }

    let engine = simulated();
    engine.set_wall_clock(UNIX_EPOCH + 200 * YEAR);
    let (start, sleep) = (Instant::now(), engine.sleep_until_wall(engine.wall_now() + ms(5)));
    drop(engine);
    futures_executor::block_on(sleep);
    assert!(start.elapsed() >= ms(5), "the virtual time that was left is carried over");
}

/// Every hour on the hour, as cron would have it.
struct Hourly;

impl Trigger for Hourly {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        let after = context.wall_now().max(context.last_wall_time().unwrap_or(UNIX_EPOCH));
        let hours = after.duration_since(UNIX_EPOCH).unwrap().as_secs() / 3600;
        Some(Due::at_wall(UNIX_EPOCH + (hours as u32 + 1) * HOUR))
    }
}

#[test]
fn a_repeating_task_goes_on_from_a_corrected_clock_and_waits_out_a_smaller_step() {
    for (wrong_by, expected) in [(YEAR, vec![0, 60, 120, 180, 240]), (2 * HOUR, vec![0, 180, 240])]
    {
        let engine = simulated();
        let (runs, line) = (Log::new(), Timeline::new(&engine));
        let (log, clock) = (runs.clone(), line.clone());
        engine
            .schedule_repeating(Hourly, move |_| log.push(clock.now() / 60_000))
            .unwrap()
            .detach();
        let one_shot = engine.schedule_at_wall(UNIX_EPOCH + 2 * YEAR, || ()).unwrap();

        engine.set_wall_clock(UNIX_EPOCH + wrong_by);
        engine.advance(HOUR / 60);
        engine.set_wall_clock(UNIX_EPOCH + HOUR / 60);
        engine.advance(4 * HOUR);
        assert_eq!(runs.take(), expected);
        assert_eq!(engine.stats().completed, expected.len() as u64);
        assert!(!one_shot.is_finished());
    }
}

#[test]
fn ticks_go_on_from_a_corrected_clock() {
    let (engine, poller) = (simulated(), Poller::default());
    engine.set_wall_clock(UNIX_EPOCH + YEAR);
    let (start, mut ticks) = (engine.now(), engine.ticks(Hourly).unwrap());
    assert!(poller.poll(&mut pin!(ticks.tick())).is_pending());

    engine.set_wall_clock(UNIX_EPOCH + HOUR / 2);
    engine.advance(Duration::ZERO);
    assert_eq!(poller.wakes(), 1);
    assert_eq!(engine.block_on(ticks.tick()), Some(start + HOUR / 2));
}

#[cfg(feature = "cron")]
#[test]
fn a_cron_job_is_not_silent_for_the_year_that_the_clock_was_ahead() {
    let engine = simulated();
    let hourly = shardwheel::Cron::parse("@hourly").unwrap().in_zone("UTC").unwrap();
    let jobs = shardwheel::Jobs::new(&engine);
    let job = jobs.add("report", hourly.clone(), |_| ()).unwrap();
    let runs = Log::new();
    let log = runs.clone();
    engine.schedule_cron(hourly, move |_| log.push(())).unwrap().detach();

    engine.set_wall_clock(UNIX_EPOCH + YEAR);
    engine.advance(HOUR / 60);
    engine.set_wall_clock(UNIX_EPOCH + HOUR / 60);
    engine.advance(3 * HOUR);
    assert_eq!((runs.take().len(), job.status().runs), (1 + 3, 1 + 3));
}
