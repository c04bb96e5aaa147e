//! Every sort of trigger, followed through a store.

use crate::database::{Database, Local, on_both};
use crate::{HOUR, PATIENCE, eventually, millis};
use shardwheel::{
    Cron, Due, FixedDelay, FixedRate, JobErrorKind, JobState, MissedRuns, Trigger, TriggerContext,
};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, SystemTime};

/// The scheduled time of a run, and how many it skipped.
type Run = (SystemTime, u64);

fn reporting(database: &Database, trigger: impl Trigger, report: &Sender<Run>) -> Local {
    let (replica, report) = (database.replica(), report.clone());
    replica
        .0
        .add("a", trigger, move |tick| report.send((tick.scheduled_wall(), tick.skipped())))
        .unwrap();
    replica.sync();
    replica
}

fn next(runs: &Receiver<Run>) -> Run {
    runs.recv_timeout(PATIENCE).unwrap()
}

#[test]
fn a_rolling_deploy_that_changes_the_trigger_neither_doubles_nor_drops_a_run() {
    on_both(|database| {
        let (report, runs) = mpsc::channel();
        let rate = |period| FixedRate::new(Duration::ZERO, millis(period));
        let mut old =
            vec![reporting(database, rate(100), &report), reporting(database, rate(100), &report)];
        let (mut new, mut all) = (Vec::new(), vec![next(&runs), next(&runs)]);
        while !old.is_empty() {
            new.push(reporting(database, rate(170), &report));
            all.extend(runs.try_iter());
            all.extend([next(&runs), next(&runs), next(&runs)]);
            old.pop();
        }
        let period =
            |pair: &[Run]| pair[1].0.duration_since(pair[0].0).unwrap() / (pair[1].1 as u32 + 1);
        while period(&all[all.len() - 2..]) != millis(170) {
            all.push(next(&runs));
        }
        // A catch-up at the change may count times of both triggers.
        let mut periods: Vec<_> =
            all.windows(2).filter(|pair| pair[1].1 == 0).map(period).collect();
        periods.dedup();
        assert!(
            [millis(100), millis(170)].ends_with(&periods) || periods == [millis(100)],
            "{all:?}"
        );
    });
}

#[test]
fn a_fixed_delay_and_take_count_across_replicas() {
    on_both(|database| {
        let (report, runs) = mpsc::channel();
        let trigger = || FixedDelay::new(Duration::ZERO, millis(100)).take(4);
        let first = reporting(database, trigger(), &report);
        let mut times = vec![next(&runs).0];
        drop(first);
        let others = [(); 2].map(|()| reporting(database, trigger(), &report));
        eventually(|| others[0].job().status().state == JobState::Finished);
        times.extend(runs.try_iter().map(|(time, _)| time));
        assert_eq!(times.len(), 4);
        assert!(times.windows(2).all(|pair| pair[1] >= pair[0] + millis(100)), "{times:?}");
    });
}

#[test]
fn years_of_missed_milliseconds_are_counted_exactly_and_not_after_a_pause() {
    on_both(|database| {
        const YEARS: u64 = 1_000_000_000;
        let (report, runs) = mpsc::channel();
        let trigger = FixedRate::new(HOUR, millis(100));
        let replica = reporting(database, trigger, &report);
        let first = replica.job().status().next_run.unwrap() - millis(100 * YEARS);
        drop(replica);
        let turn_back = format!(
            "UPDATE shardwheel_jobs SET next_scheduled = next_scheduled - {0}, next_start = next_start - {0}",
            millis(100 * YEARS).as_nanos()
        );
        database.execute(&turn_back);

        let replica = reporting(database, trigger, &report);
        let (time, skipped) = next(&runs);
        assert!(skipped >= YEARS - 36_000);
        assert_eq!(time, first + millis(100 * skipped));
        replica.job().pause();
        drop(replica);
        database.execute(&turn_back);

        let (replica, resumed) = (reporting(database, trigger, &report), SystemTime::now());
        runs.try_iter().for_each(drop);
        replica.job().resume();
        let (time, skipped) = next(&runs);
        assert!(time > resumed - millis(1000) && skipped == 0);
    });
}

#[test]
fn a_replica_follows_any_built_in_trigger_that_another_chose() {
    on_both(|database| {
        let (report, _runs) = mpsc::channel();
        let [one, two] = [(); 2].map(|()| reporting(database, FixedRate::new(HOUR, HOUR), &report));
        let rate = FixedRate::new(25 * HOUR + Duration::from_nanos(1), millis(61_001));
        let cron = Cron::parse("CRON_TZ=Asia/Tokyo 0 0 1,2 29 2 *").unwrap();
        let triggers: [Box<dyn Trigger>; 4] = [
            Box::new(rate.missed_runs(MissedRuns::Skip).jitter(millis(5)).take(3)),
            Box::new(rate.missed_runs(MissedRuns::Delay).stop_on_panic()),
            Box::new(FixedDelay::new(HOUR, HOUR).until(SystemTime::now() + 9 * HOUR)),
            Box::new(cron.jitter(HOUR)),
        ];
        for trigger in triggers {
            let text = trigger.text();
            one.job().reschedule(trigger).unwrap();
            one.sync();
            let status = two.job().status();
            assert_eq!((status.trigger, status.error), (text, None));
            assert!(status.next_run.is_some());
        }
    });
}

/// Runs once, and then panics.
struct Custom(Option<&'static str>);

impl Trigger for Custom {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        assert!(context.runs() == 0, "no calendar");
        Some(context.after(Duration::ZERO))
    }

    fn text(&self) -> Option<String> {
        self.0.map(str::to_owned)
    }
}

#[test]
fn a_trigger_of_your_own_needs_a_text_and_a_replica_that_has_it() {
    on_both(|database| {
        let (report, runs) = mpsc::channel();
        let old = reporting(database, FixedRate::new(HOUR, HOUR), &report);
        let unstorable = JobErrorKind::UnstorableTrigger;
        assert_eq!(old.0.add("b", Custom(None), |_| ()).unwrap_err().kind(), unstorable);
        assert_eq!(old.job().reschedule(Custom(Some("mine"))).unwrap_err().kind(), unstorable);

        let new = reporting(database, Custom(Some("mine")), &report);
        next(&runs);
        eventually(|| new.job().status().error.is_some());
        assert_eq!(new.job().status().error.unwrap(), "panicked: in the trigger: no calendar");
        assert!(old.job().status().error.unwrap().contains(r#"the stored trigger "mine""#));
    });
}

#[test]
fn a_reload_to_a_quicker_rate_does_not_replay_the_time_since_the_last_run() {
    on_both(|database| {
        let (report, runs) = mpsc::channel();
        let replica = reporting(database, FixedRate::new(Duration::ZERO, HOUR), &report);
        let (first, _) = next(&runs);
        std::thread::sleep(millis(300));
        let job = replica.0.job("a", FixedRate::new(HOUR, millis(10))).replace();
        job.run(move |tick| report.send((tick.scheduled_wall(), tick.skipped()))).unwrap();
        let (time, skipped) = next(&runs);
        assert!(skipped >= 20);
        assert_eq!(time, first + millis(10 * (skipped + 1)));
    });
}

#[test]
fn the_tick_moves_or_finishes_the_schedule_for_all() {
    on_both(|database| {
        let (replica, mut runs) = (database.replica(), 0);
        let body = move |tick: &shardwheel::Tick| {
            runs += 1;
            if runs == 1 { tick.next_in(millis(1)) } else { tick.stop() }
        };
        let trigger = FixedRate::new(Duration::ZERO, HOUR);
        replica.0.add("a", trigger, body).unwrap();
        eventually(|| replica.job().status().runs == 2);
        drop(replica);
        let restarted = reporting(database, trigger, &mpsc::channel().0);
        assert_eq!(restarted.job().status().state, JobState::Finished);
    });
}

#[test]
fn another_first_delay_is_no_deploy_but_counts_for_a_reschedule() {
    on_both(|database| {
        let ((report, _runs), after) =
            (mpsc::channel(), |hours| FixedRate::new(HOUR * hours, HOUR));
        let one = reporting(database, after(2), &report);
        one.job().reschedule(after(9)).unwrap();
        let chosen = one.job().status();
        assert!(chosen.next_run > Some(SystemTime::now() + 8 * HOUR));
        let two = reporting(database, after(3), &report);
        assert_eq!((one.job().status(), two.job().status()), (chosen.clone(), chosen));
        assert_eq!(database.integer("SELECT count(contested_at) FROM shardwheel_jobs"), 0);
    });
}

#[test]
fn a_reschedule_to_the_same_trigger_revives_a_finished_job() {
    on_both(|database| {
        let ((report, runs), once) = (mpsc::channel(), || FixedRate::new(millis(1), HOUR).take(1));
        let replica = reporting(database, once(), &report);
        eventually(|| replica.job().status().state == JobState::Finished);
        replica.job().reschedule(once()).unwrap();
        assert!(next(&runs).0 < next(&runs).0);
    });
}
