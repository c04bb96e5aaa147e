use crate::support::{Log, Rig, at, secs};
use shardwheel::{Cron, Trigger};

const HOUR: u64 = 3600;
const YEAR: u64 = 365 * 24 * HOUR;

fn minutely() -> Cron {
    Cron::parse("* * * * *").unwrap().in_zone("UTC").unwrap()
}

#[test]
fn a_cron_job_can_be_operated() {
    let rig = Rig::new();
    let job = rig.jobs.add("a", minutely().until(at(360)), rig.body()).unwrap();
    rig.pass(70);
    job.run_now();
    job.pause();
    rig.pass(180);
    job.resume();
    assert_eq!(job.status().next_run, Some(at(300)));
    rig.pass(300);
    assert_eq!(rig.starts(), [60, 70, 300, 360]);
}

#[test]
fn jitter_neither_doubles_nor_skips_a_match() {
    for (max, duration) in [(10, 0), (59, 0), (59, 50), (200, 0), (200, 50)] {
        for as_job in [false, true] {
            let rig = Rig::new();
            let trigger = minutely().jitter(secs(max)).seed(max).take(300);
            if as_job {
                rig.jobs.add("a", trigger, rig.slow_body(duration)).unwrap();
            } else {
                rig.engine.schedule_repeating(trigger, rig.slow_body(duration)).unwrap().detach();
            }
            rig.engine.advance(secs(10 * HOUR));
            let starts = rig.exact_starts();
            assert_eq!(starts.len(), 300);
            for (minute, start) in (1..).zip(starts) {
                let window = secs(60 * minute)..=secs(60 * minute + max);
                assert!(window.contains(&start), "{max} {duration}: run {minute} at {start:?}");
            }
        }
    }
}

#[test]
fn a_small_step_back_repeats_no_run_whatever_is_done_to_the_job() {
    let rig = Rig::new();
    let at_fixed_times = shardwheel::Cron::parse("0-59 0 * * *").unwrap().in_zone("UTC").unwrap();
    let job = rig.jobs.add_async("a", at_fixed_times, rig.async_body(1)).unwrap();
    rig.pass(125);
    rig.engine.set_wall_clock(at(30));
    job.pause();
    job.resume();
    job.run_now();
    rig.pass(150);
    assert_eq!(rig.starts(), [60, 120, 30, 180]);
}

#[test]
fn after_a_step_forward_an_async_job_runs_once() {
    let rig = Rig::new();
    let job = rig.jobs.add_async("a", minutely(), rig.async_body(1)).unwrap();
    rig.pass(65);
    rig.engine.set_wall_clock(at(HOUR + 5));
    rig.pass(1);
    assert_eq!(job.status().last_run.unwrap().lateness, secs(HOUR + 5 - 120));
    rig.pass(60);
    assert_eq!(rig.starts(), [60, HOUR + 5, HOUR + 60]);
}

/// A job that has just started a run, with the wall clock a year ahead.
fn a_year_ahead() -> (Rig, shardwheel::Job) {
    let rig = Rig::new();
    rig.engine.set_wall_clock(at(YEAR));
    let job = rig.jobs.add_async("a", minutely().take(3), rig.async_body(5)).unwrap();
    rig.pass(61);
    assert_eq!(rig.starts(), [YEAR + 60]);
    (rig, job)
}

#[test]
fn a_correction_of_the_clock_during_a_run_is_followed() {
    let (rig, _job) = a_year_ahead();
    rig.engine.set_wall_clock(at(0));
    rig.pass(300);
    assert_eq!(rig.starts(), [60, 120]);
}

#[test]
fn a_correction_of_the_clock_during_a_pause_is_followed() {
    let (rig, job) = a_year_ahead();
    job.pause();
    rig.pass(10);
    rig.engine.set_wall_clock(at(0));
    job.resume();
    assert_eq!(job.status().next_run, Some(at(60)));
    rig.pass(300);
    assert_eq!(rig.starts(), [60, 120]);
}

#[test]
fn a_correction_of_the_clock_between_runs_is_followed() {
    let (rig, _job) = a_year_ahead();
    rig.pass(10);
    rig.engine.set_wall_clock(at(0));
    rig.pass(300);
    assert_eq!(rig.starts(), [60, 120]);
}

fn utc(expression: &str) -> Cron {
    Cron::parse(expression).unwrap().in_zone("UTC").unwrap()
}

#[test]
fn a_reload_with_the_same_trigger_loses_no_run() {
    let rig = Rig::new();
    let daily = || utc("@daily").jitter(secs(6 * HOUR));
    let nightly = rig.jobs.add("daily", daily(), |_| ()).unwrap();
    let hourly = rig.jobs.add("hourly", utc("@every 1h"), |_| ()).unwrap();
    for _ in 0..30 * 48 + 12 {
        rig.engine.advance(secs(HOUR / 2));
        nightly.reschedule(daily()).unwrap();
        hourly.reschedule(utc("@every 1h")).unwrap();
    }
    assert_eq!((nightly.status().runs, hourly.status().runs), (30, 30 * 24 + 6));
}

#[test]
fn another_trigger_does_not_lose_the_run_that_waits_out_its_jitter() {
    let (rig, times) = (Rig::new(), Log::new());
    let (daily, log) = (|hours| utc("@daily").jitter(secs(hours * HOUR)).seed(1), times.clone());
    let job = rig.jobs.add("a", daily(6), move |tick| log.push(tick.scheduled_wall())).unwrap();
    rig.engine.advance(secs(24 * HOUR + 1));
    assert_eq!(job.status().runs, 0);
    job.reschedule(daily(5)).unwrap();
    rig.engine.advance(secs(30 * HOUR));
    assert_eq!(times.take(), [at(24 * HOUR), at(48 * HOUR)]);
}

#[test]
fn take_gives_all_its_runs_whatever_next_in_adds() {
    let rig = Rig::new();
    let (note, mut retries) = (rig.body(), 0..2);
    let body = move |tick: &shardwheel::Tick| {
        note(tick);
        retries.next().inspect(|_| tick.next_in(secs(60)));
    };
    rig.jobs.add("a", utc("0 0-23 * * *").take(3), body).unwrap();
    rig.engine.advance(secs(9 * HOUR));
    assert_eq!(rig.starts(), [HOUR, HOUR + 60, HOUR + 120, 2 * HOUR, 3 * HOUR]);
}

#[test]
fn jitter_keeps_the_last_match_before_the_end_in_either_order() {
    for seed in 0..20 {
        let (rig, max, end) = (Rig::new(), secs(600), at(3 * HOUR + 60));
        rig.jobs.add("a", utc("@hourly").jitter(max).seed(seed).until(end), |_| ()).unwrap();
        rig.jobs.add("b", utc("@hourly").until(end).jitter(max).seed(seed), |_| ()).unwrap();
        rig.engine.advance(secs(9 * HOUR));
        for job in rig.jobs.list() {
            let last = job.last_run.unwrap();
            assert_eq!((job.runs, last.scheduled), (3, at(3 * HOUR)));
            assert!(last.started <= end);
        }
    }
}

#[test]
fn jittered_jobs_are_spread_after_a_suspend() {
    let rig = Rig::new();
    for seed in 0..20 {
        let trigger = utc("@daily").jitter(secs(600)).seed(seed);
        rig.jobs.add(seed.to_string(), trigger, rig.body()).unwrap();
    }
    rig.engine.set_wall_clock(at(30 * HOUR));
    rig.engine.advance(secs(600));
    let starts = std::collections::BTreeSet::from_iter(rig.exact_starts());
    assert_eq!(starts.len(), 20);
    assert!(*starts.last().unwrap() - *starts.first().unwrap() > secs(300));
}

#[test]
fn a_year_that_is_over_makes_a_finished_job_but_no_match_at_all_is_refused() {
    let rig = Rig::new();
    rig.engine.set_wall_clock(at(5 * YEAR));
    let job = rig.jobs.add("a", utc("0 0 0 2 1 ? 1971"), |_| ()).unwrap();
    assert_eq!(job.status().state, shardwheel::JobState::Finished);
    assert!(rig.jobs.add("b", utc("0 0 30 2 *"), |_| ()).is_err());
}
