use crate::support::{Rig, at, secs};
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
    let job = rig.jobs.add_async("a", minutely(), rig.async_body(1)).unwrap();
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
