//! Alone in its process, because it sets an environment variable.
#![cfg(feature = "cron")]

use shardwheel::{Cron, Engine, ScheduleErrorKind};
use std::time::UNIX_EPOCH;

#[test]
fn a_mistyped_system_zone_does_not_pass_for_utc() {
    // SAFETY: no other thread is running.
    unsafe { std::env::set_var("TZ", "Europe/Berln") };
    let engine = Engine::builder().build_virtual(UNIX_EPOCH).unwrap();
    let cron = Cron::parse("0 0 9 * * *").unwrap();
    assert_eq!(cron.next_after(UNIX_EPOCH), None);
    let refused = engine.schedule_cron(cron.clone(), |_| ()).unwrap_err();
    assert_eq!(refused.kind(), ScheduleErrorKind::UnknownZone);
    assert!(engine.schedule_cron(cron.in_zone("Europe/Berlin").unwrap(), |_| ()).is_ok());
}
