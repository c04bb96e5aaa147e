use crate::support::{Log, Rig, at, every, secs};
use anyhow::{Context, anyhow};
use shardwheel::{Due, JobOutcome, JobState, Jobs, MissedRuns, Trigger, TriggerContext};

#[test]
fn the_status_tells_the_next_the_present_and_the_last_run() {
    let rig = Rig::new();
    let job = rig.jobs.add_async("a", every(10), rig.async_body(13)).unwrap();
    let status = job.status();
    assert_eq!((&*status.name, status.state), ("a", JobState::Active));
    assert_eq!(
        (status.next_run, status.running_since, status.last_run),
        (Some(at(10)), None, None)
    );

    rig.pass(11);
    let status = job.status();
    assert_eq!((status.next_run, status.running_since, status.runs), (None, Some(at(10)), 0));

    rig.pass(25);
    let status = job.status();
    let last = status.last_run.unwrap();
    assert_eq!((last.started, last.lateness, last.duration), (at(23), secs(3), secs(13)));
    assert_eq!((last.outcome, status.runs, status.failures), (JobOutcome::Succeeded, 2, 0));
}

#[test]
fn the_next_run_follows_a_step_of_the_wall_clock() {
    let rig = Rig::new();
    let job = rig.jobs.add("a", every(10), |_| ()).unwrap();
    rig.engine.set_wall_clock(at(500));
    assert_eq!(job.status().next_run, Some(at(510)));
}

#[test]
fn the_list_is_in_the_order_of_the_names() {
    let rig = Rig::new();
    for (name, period) in [("mail", 1), ("backup", 2), ("report", 3)] {
        rig.jobs.add(name, every(period), |_| ()).unwrap();
    }
    rig.pass(6);
    let list = rig.jobs.list();
    let list: Vec<_> = list.iter().map(|job| (&*job.name, job.runs)).collect();
    assert_eq!(list, [("backup", 3), ("mail", 6), ("report", 2)]);
}

#[test]
fn the_body_gets_the_tick_of_its_trigger() {
    let rig = Rig::new();
    let (ticks, start) = (Log::new(), rig.engine.now());
    let (seen, slow) = (ticks.clone(), rig.async_body(25));
    let trigger = every(10).missed_runs(MissedRuns::Skip);
    let body = move |tick: &shardwheel::Tick| {
        seen.push((tick.scheduled() - start, tick.skipped()));
        slow(tick)
    };
    rig.jobs.add_async("a", trigger, body).unwrap();
    rig.pass(40);
    assert_eq!(ticks.take(), [(secs(10), 0), (secs(40), 2)]);
}

#[test]
fn errors_and_panics_are_recorded_and_reported_and_the_job_goes_on() {
    let rig = Rig::new();
    let mut runs = 0;
    let job = rig.jobs.add("a", every(1), move |_| {
        runs += 1;
        match runs {
            1 => Err(anyhow!("disk full")).context("cannot save"),
            2 => panic!("run {runs}"),
            _ => Ok(runs),
        }
    });
    rig.pass(3);
    let failed = JobOutcome::Failed("cannot save: disk full".into());
    let panicked = JobOutcome::Panicked("run 2".into());
    assert_eq!(rig.failures.take(), [("a".into(), failed), ("a".into(), panicked)]);
    let status = job.unwrap().status();
    assert_eq!((status.runs, status.failures), (3, 2));
    assert_eq!(status.last_run.unwrap().outcome, JobOutcome::Succeeded);
    assert_eq!(rig.engine.stats().panicked, 1);
}

#[test]
fn stop_on_panic_finishes_the_job() {
    let rig = Rig::new();
    let trigger = every(1).stop_on_panic().take(9);
    let job = rig.jobs.add("a", trigger, |_| panic!("corrupt")).unwrap();
    rig.pass(5);
    assert_eq!((job.status().state, job.status().runs), (JobState::Finished, 1));
}

#[test]
fn a_trigger_that_panics_finishes_the_job_with_a_failure() {
    struct Broken;

    impl Trigger for Broken {
        fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
            assert!(context.runs() == 0, "no calendar");
            Some(context.after(secs(1)))
        }
    }

    let rig = Rig::new();
    let job = rig.jobs.add("a", Broken, rig.body()).unwrap();
    rig.pass(5);
    let status = job.status();
    assert_eq!((status.state, status.consecutive_failures), (JobState::Finished, 1));
    assert_eq!(status.error.unwrap(), "panicked: in the trigger: no calendar");
    let failure = JobOutcome::Panicked("in the trigger: no calendar".into());
    assert_eq!(rig.failures.take(), [("a".into(), failure)]);
    job.reschedule(every(1)).unwrap();
    rig.pass(1);
    assert_eq!((rig.starts(), job.status().error), (vec![1, 6], None));
}

#[test]
fn the_hook_sees_the_failure_counted_and_may_pause_the_job_or_panic() {
    let rig = Rig::new();
    let jobs = Jobs::new(&rig.engine).on_failure(|job, _| {
        assert_eq!(job.status().failures, 3);
        job.pause();
    });
    let job = jobs.add("a", every(1), |_| Err::<(), _>("down")).unwrap();
    rig.pass(9);
    assert_eq!((job.status().state, job.status().runs), (JobState::Paused, 3));
}

#[test]
fn the_status_and_the_hook_can_drive_an_alert() {
    let (rig, heard) = (Rig::new(), Log::new());
    let log = heard.clone();
    let jobs = rig.jobs.clone().on_run(move |job, run| {
        log.push((run.scheduled, run.outcome.is_failure(), job.status().consecutive_failures));
    });
    let mut results = [Err("a"), Ok(()), Err("b"), Err("c")].into_iter();
    let job = jobs.add("a", every(1), move |_| results.next().unwrap()).unwrap();
    rig.pass(4);
    let expected = [(at(1), true, 1), (at(2), false, 0), (at(3), true, 1), (at(4), true, 2)];
    assert_eq!(heard.take(), expected);
    let status = job.status();
    assert_eq!((status.last_success, status.failures), (Some(at(2)), 3));
    assert_eq!(status.trigger.unwrap(), "every 1s");
}

#[test]
fn the_status_counts_the_manual_runs_that_wait() {
    let rig = Rig::new();
    let job = rig.jobs.add_async("a", every(1000), rig.async_body(5)).unwrap();
    job.run_now();
    rig.pass(1);
    (0..20).for_each(|_| assert!(job.run_now()));
    assert_eq!(job.status().queued_runs, 20);
    rig.pass(5);
    assert_eq!(job.status().queued_runs, 19);
}

#[cfg(feature = "serde")]
#[test]
fn the_status_goes_through_json() {
    let rig = Rig::new();
    let job = rig.jobs.add("a", every(1), |_| Err::<(), _>("down")).unwrap();
    rig.pass(1);
    let json = serde_json::to_value(job.status()).unwrap();
    assert_eq!((&json["state"], &json["consecutive_failures"]), (&"active".into(), &1.into()));
    assert_eq!(json["last_run"]["outcome"]["failed"], "down");
    assert_eq!(serde_json::from_value::<shardwheel::JobStatus>(json).unwrap(), job.status());
}
