//! One test, alone in its process, because it sets environment variables.
#![cfg(feature = "cron")]

use shardwheel::{Cron, Engine, ScheduleErrorKind, VirtualEngine};
use std::fs;
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, UNIX_EPOCH};

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn zones_come_from_the_system_and_follow_it() {
    let database = tempfile::tempdir().unwrap();
    let town = database.path().join("Town");
    write_zone(&town, 0);
    set_variable("TZDIR", database.path().to_str().unwrap());

    a_zone_that_the_system_lacks_still_works();
    a_mistyped_system_zone_does_not_pass_for_utc();
    the_tz_variable_follows_posix();
    a_job_follows_the_system_zone_and_outlives_a_broken_one();
    a_job_follows_new_rules(&town);
}

fn a_zone_that_the_system_lacks_still_works() {
    assert!(jiff::tz::TimeZone::get("Asia/Tokyo").is_err());
    let cron = Cron::parse("0 12 * * *").unwrap().in_zone("Asia/Tokyo").unwrap();
    assert_eq!(cron.next_after(UNIX_EPOCH), Some(UNIX_EPOCH + 3 * HOUR));

    let cron = Cron::parse("0 12 * * *").unwrap();
    for value in ["US/Eastern", ":US/Eastern", "/nowhere/zoneinfo/US/Eastern"] {
        set_system_zone(value);
        assert_eq!(cron.next_after(UNIX_EPOCH), Some(UNIX_EPOCH + 17 * HOUR), "{value}");
        assert!(simulated().schedule_cron(cron.clone(), |_| ()).is_ok(), "{value}");
    }
}

fn a_mistyped_system_zone_does_not_pass_for_utc() {
    set_system_zone("Europe/Berln");
    let (engine, cron) = (simulated(), Cron::parse("0 0 9 * * *").unwrap());
    assert_eq!(cron.next_after(UNIX_EPOCH), None);
    let refused = engine.schedule_cron(cron.clone(), |_| ()).unwrap_err();
    assert_eq!(refused.kind(), ScheduleErrorKind::UnknownZone);
    assert!(engine.schedule_cron(cron.in_zone("Europe/Berlin").unwrap(), |_| ()).is_ok());
    assert!(engine.schedule_cron("@every 1h".parse().unwrap(), |_| ()).is_ok());
}

fn the_tz_variable_follows_posix() {
    set_system_zone("GMT+8");
    let cron = Cron::parse("0 12 * * *").unwrap();
    assert_eq!(cron.next_after(UNIX_EPOCH), Some(UNIX_EPOCH + 20 * HOUR));
}

fn a_job_follows_the_system_zone_and_outlives_a_broken_one() {
    set_system_zone("UTC0");
    let engine = simulated();
    let hours = start(&engine, "0 12 * * *");
    set_system_zone("EAST-3");
    engine.advance(24 * HOUR);
    set_system_zone("Europe/Berln");
    engine.advance(48 * HOUR);
    assert_eq!(hours.try_iter().collect::<Vec<_>>(), [12, 24 + 9, 48 + 9]);
}

fn a_job_follows_new_rules(town: &Path) {
    let engine = simulated();
    let hours = start(&engine, "CRON_TZ=Town 0 12 * * *");
    write_zone(town, 2);
    jiff::tz::db().reset();
    engine.advance(48 * HOUR);
    assert_eq!(hours.try_iter().collect::<Vec<_>>(), [12, 24 + 10]);
}

fn simulated() -> VirtualEngine {
    Engine::builder().build_virtual(UNIX_EPOCH).unwrap()
}

/// Reports each run, in hours since the epoch.
fn start(engine: &VirtualEngine, expression: &str) -> Receiver<u64> {
    let ((runs, hours), scheduler) = (channel(), engine.scheduler());
    let job = engine.schedule_cron(expression.parse().unwrap(), move |_| {
        let now = scheduler.wall_now().duration_since(UNIX_EPOCH).unwrap();
        runs.send(now.as_secs() / 3600).unwrap();
    });
    job.unwrap().detach();
    hours
}

fn set_variable(name: &str, value: &str) {
    // SAFETY: no other thread is running.
    unsafe { std::env::set_var(name, value) };
}

fn set_system_zone(value: &str) {
    set_variable("TZ", value);
    // Stands in for the five minutes after which jiff looks again.
    jiff::tz::reset_system_time_zone_cache();
}

/// A TZif file of version 1, with one offset and no transitions.
fn write_zone(path: &Path, hours_east: i32) {
    let counts = [0, 0, 0, 0, 1, 4].map(u32::to_be_bytes).concat();
    let offset = (hours_east * 3600).to_be_bytes();
    fs::write(path, [&b"TZif"[..], &[0; 16], &counts, &offset, b"\0\0TWN\0"].concat()).unwrap();
}
