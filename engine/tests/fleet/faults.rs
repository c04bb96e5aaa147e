//! Replicas as real processes, which die, freeze, disagree on the time and lose their database.

use crate::database::{on_both, on_both_alone};
use crate::processes::Fleet;
use crate::{HOUR, LEASE, eventually, millis};
use shardwheel::{FixedRate, JobOutcome};
use std::thread;
use std::time::Duration;

const RUNS_OF_LONG: &str = "SELECT runs FROM shardwheel_jobs WHERE name = 'long'";

#[test]
fn no_time_is_doubled_or_lost_while_replicas_are_killed() {
    on_both(|database| {
        const KILLS: usize = 4;
        let (mut fleet, jobs) = (Fleet::new(database), ["rate", "cron"]);
        (0..3).for_each(|_| _ = fleet.start(0, &jobs));
        for victim in 0..KILLS {
            fleet.more_starts("rate", 3);
            thread::sleep(millis(50 * victim as u64));
            fleet.kill(victim);
            fleet.start(0, &jobs);
        }
        fleet.more_starts("cron", 1);
        assert!(fleet.check_times("rate", millis(200)) <= KILLS);
        assert!(fleet.check_times("cron", millis(1000)) <= KILLS);
    });
}

#[test]
fn the_run_of_a_killed_replica_is_taken_over() {
    on_both(|database| {
        let mut fleet = Fleet::new(database);
        (0..3).for_each(|_| _ = fleet.start(0, &["long"]));
        let first = fleet.nth_start("long", 0);
        fleet.kill(first.replica);
        let second = fleet.nth_start("long", 1);
        assert_eq!((second.scheduled, second.attempt), (first.scheduled, 2));
        assert_eq!(fleet.event(second.replica, "failure", "long"), "lost its lease");
        fleet.tell(second.replica, "finish");
        eventually(|| database.integer(RUNS_OF_LONG) == 2);
        assert_eq!(fleet.until(|fleet| Some(fleet.starts("long").len())), 2);
    });
}

#[test]
fn a_replica_that_froze_past_its_lease_is_told_to_stop_and_has_no_say() {
    on_both(|database| {
        let mut fleet = Fleet::new(database);
        (0..3).for_each(|_| _ = fleet.start(0, &["long"]));
        let first = fleet.nth_start("long", 0);
        fleet.freeze(first.replica);
        let second = fleet.nth_start("long", 1);
        assert_eq!((second.scheduled, second.attempt), (first.scheduled, 2));

        fleet.thaw(first.replica);
        assert_eq!(fleet.event(first.replica, "end", "long"), "failed: told to stop");
        fleet.until(|fleet| {
            let mut own = fleet.events.iter().filter(|it| it.replica == first.replica);
            own.find(|it| it.detail == "lost its lease").map(drop)
        });
        fleet.tell(second.replica, "finish");
        eventually(|| database.integer(RUNS_OF_LONG) == 2);
        assert_eq!(database.integer("SELECT failures FROM shardwheel_jobs"), 1);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn clocks_a_minute_apart_neither_double_a_run_nor_cut_a_lease_short() {
    use crate::replica::nanos;
    use std::time::SystemTime;

    on_both(|database| {
        let (mut fleet, jobs) = (Fleet::new(database), ["long", "rate", "cron"]);
        let slow = fleet.start(-60, &jobs);
        fleet.nth_start("long", 0);
        let before = nanos(SystemTime::now());
        let fast = fleet.start(60, &jobs);
        fleet.start(0, &jobs);
        let shown: u64 = fleet.event(fast, "clock", "-").parse().unwrap();
        assert!(shown >= before + 60_000_000_000, "the replica's clock is not ahead");

        // The body outlives several leases.
        thread::sleep(3 * LEASE);
        fleet.tell(slow, "finish");
        assert_eq!(fleet.event(slow, "end", "long"), "succeeded");
        assert_eq!(fleet.starts("long").len(), 1);
        assert_eq!(fleet.check_times("rate", millis(200)), 0);
        assert_eq!(fleet.check_times("cron", millis(1000)), 0);
        if database.server.is_some() {
            let now = nanos(SystemTime::now());
            assert!(
                fleet.starts("cron").iter().all(|start| start.scheduled <= now),
                "a run was early"
            );
        }
    });
}

#[test]
fn one_run_makes_up_for_the_time_that_every_replica_was_down() {
    on_both(|database| {
        let mut fleet = Fleet::new(database);
        fleet.start(0, &["rate", "cron"]);
        fleet.more_starts("cron", 1);
        fleet.kill(0);
        thread::sleep(millis(3600));
        fleet.start(0, &["rate", "cron"]);
        for (job, period, missed) in [("rate", millis(200), 15), ("cron", millis(1000), 1)] {
            fleet.until(|fleet| {
                fleet.starts(job).into_iter().find(|it| it.replica == 1 && it.skipped >= missed)
            });
            fleet.check_times(job, period);
        }
    });
}

#[test]
fn nothing_runs_while_the_database_is_away_and_a_finish_is_recorded_afterwards() {
    on_both_alone(|database| {
        let mut fleet = Fleet::new(database);
        (0..3).for_each(|_| _ = fleet.start(0, &["long", "rate"]));
        let owner = fleet.nth_start("long", 0).replica;
        (0..3).for_each(|replica| _ = fleet.event(replica, "clock", "-"));
        fleet.more_starts("rate", 2);
        fleet.events.retain(|event| event.kind != "failure");
        database.away_during(|| {
            fleet.tell(owner, "finish");
            assert_eq!(fleet.event(owner, "end", "long"), "succeeded");
            for replica in 0..3 {
                assert!(
                    fleet.event(replica, "failure", "rate").starts_with("cannot use its store: ")
                );
            }
            fleet.tell(owner, "status rate");
            assert!(fleet.event(owner, "status", "rate").contains("cannot use its store: "));
            let so_far = fleet.starts("rate").len();
            thread::sleep(LEASE);
            assert_eq!(fleet.until(|fleet| Some(fleet.starts("rate").len())), so_far);
        });
        eventually(|| database.integer(RUNS_OF_LONG) == 1);
        fleet.more_starts("rate", 3);
        fleet.check_times("rate", millis(200));
        assert_eq!(fleet.starts("long").len(), 1);
    });
}

#[test]
fn a_body_is_told_to_stop_when_its_lease_runs_out_with_the_database_away() {
    on_both_alone(|database| {
        let mut fleet = Fleet::new(database);
        fleet.start(0, &["long"]);
        let first = fleet.nth_start("long", 0);
        let is_told = || assert_eq!(fleet.event(0, "end", "long"), "failed: told to stop");
        // No lease runs out while a SQLite file is only locked.
        if database.server.is_some() {
            database.away_during(is_told)
        } else {
            database.broken_during(is_told)
        }
        let second = fleet.nth_start("long", 1);
        assert_eq!((second.scheduled, second.attempt), (first.scheduled, 2));
    });
}

#[test]
fn a_pause_holds_a_takeover_and_the_lost_attempt_counts_as_a_failure() {
    on_both(|database| {
        let mut fleet = Fleet::new(database);
        fleet.start(0, &["long"]);
        fleet.nth_start("long", 0);
        let replica = database.replica_with_lease(LEASE);
        let job = replica.0.add("long", FixedRate::new(Duration::ZERO, HOUR), |_| ()).unwrap();
        job.pause();
        eventually(|| replica.0.sync().wait().is_ok());
        fleet.kill(0);
        eventually(|| job.status().consecutive_failures == 1);
        eventually(|| replica.0.sync().wait().is_ok());
        let status = job.status();
        assert_eq!((status.runs, status.running_since, status.next_retry), (1, None, None));
        assert_eq!(status.last_run.unwrap().outcome, JobOutcome::LeaseLost);

        job.resume();
        eventually(|| job.status().last_success.is_some());
        assert_eq!(job.status().last_run.unwrap().attempt, 2);
    });
}
