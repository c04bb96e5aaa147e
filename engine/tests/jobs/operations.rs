use crate::support::{Log, Rig, at, every, secs};
use shardwheel::{
    Due, Engine, FixedDelay, FixedRate, JobErrorKind, JobState, MissedRuns, ScheduleErrorKind,
    Trigger, TriggerContext,
};
use std::sync::Arc;

#[test]
fn a_name_belongs_to_one_job_until_that_is_removed() {
    let rig = Rig::new();
    let first = rig.jobs.add("backup", every(10), rig.body()).unwrap();
    let error = rig.jobs.add("backup", every(1), rig.body()).unwrap_err();
    assert_eq!(error.kind(), JobErrorKind::DuplicateName);
    assert_eq!(error.to_string(), r#"cannot schedule the job "backup": another job has that name"#);
    rig.pass(10);
    assert_eq!(rig.starts(), [10]);

    assert!(rig.jobs.get("backup").unwrap().remove());
    assert!(rig.jobs.get("backup").is_none());
    rig.jobs.add("backup", every(7), rig.body()).unwrap();
    assert!(!first.remove(), "the old handle does not reach the new job");
    assert_eq!(rig.jobs.list().len(), 1);
    rig.pass(15);
    assert_eq!(rig.starts(), [17, 24]);
}

#[test]
fn a_refused_job_leaves_its_name_free() {
    let rig = Rig::on(Engine::builder().capacity(1));
    let refusal = |trigger| rig.jobs.add("b", trigger, |_| ()).unwrap_err().kind();
    assert_eq!(refusal(every(0)), JobErrorKind::Refused(ScheduleErrorKind::ZeroPeriod));
    let first = rig.jobs.add("a", every(1), |_| ()).unwrap();
    assert_eq!(refusal(every(1)), JobErrorKind::Refused(ScheduleErrorKind::Full));
    first.remove();
    rig.jobs.add("b", every(1), |_| ()).unwrap();
}

#[test]
fn a_job_needs_no_further_capacity_once_it_is_added() {
    let rig = Rig::on(Engine::builder().capacity(1));
    let job = rig.jobs.add_async("a", every(10), rig.async_body(1)).unwrap();
    job.pause();
    job.run_now();
    rig.pass(5);
    assert!(rig.engine.submit(|| ()).is_err());
    job.resume();
    job.reschedule(every(3)).unwrap();
    rig.pass(6);
    assert_eq!(rig.starts(), [0, 8, 11]);
}

#[test]
fn resume_goes_on_at_the_triggers_next_time() {
    let cases: [(Box<dyn Trigger>, _); 4] = [
        (Box::new(every(10)), [50, 60]),
        (Box::new(every(10).missed_runs(MissedRuns::Skip)), [50, 60]),
        (Box::new(every(10).missed_runs(MissedRuns::Delay)), [57, 67]),
        (Box::new(FixedDelay::new(secs(10), secs(10))), [57, 67]),
    ];
    for (trigger, expected) in cases {
        let rig = Rig::new();
        let job = rig.jobs.add("a", trigger, rig.body()).unwrap();
        rig.pass(15);
        assert!(job.pause() && !job.pause());
        rig.pass(32);
        assert_eq!(rig.starts(), [10]);
        assert_eq!((job.status().state, job.status().next_run), (JobState::Paused, None));

        assert!(job.resume() && !job.resume());
        assert_eq!(job.status().next_run, Some(at(expected[0])));
        rig.pass(20);
        assert_eq!(rig.starts(), expected);
    }
}

#[test]
fn resume_does_not_walk_through_years_of_missed_milliseconds() {
    let (rig, millis) = (Rig::new(), std::time::Duration::from_millis);
    let job = rig.jobs.add("a", FixedRate::new(millis(2), millis(7)), |_| ()).unwrap();
    job.pause();
    rig.engine.advance(secs(700_000_000) + millis(3));
    job.resume();
    assert_eq!(job.status().next_run, Some(at(700_000_000) + millis(9)));
}

#[test]
fn a_short_pause_keeps_the_next_run() {
    let rig = Rig::new();
    let job = rig.jobs.add("a", FixedDelay::new(secs(10), secs(100)), rig.body()).unwrap();
    job.pause();
    rig.pass(5);
    job.resume();
    rig.pass(5);
    assert_eq!(rig.starts(), [10]);
}

#[test]
fn a_paused_job_does_not_wake_the_engine() {
    let rig = Rig::new();
    rig.jobs.add("a", every(1), rig.body()).unwrap().pause();
    rig.pass(0);
    assert_eq!(rig.engine.advance_to_next(), None);
}

#[test]
fn a_pause_within_one_long_run_replays_nothing_either() {
    let rig = Rig::new();
    let job = rig.jobs.add_async("a", every(10), rig.async_body(35)).unwrap();
    rig.pass(12);
    job.pause();
    rig.pass(30);
    job.resume();
    rig.pass(10);
    assert_eq!(rig.starts(), [10, 50]);
}

#[test]
fn resume_returns_for_a_trigger_that_never_moves_on() {
    struct Stuck;

    impl Trigger for Stuck {
        fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
            (context.runs() == 0).then(|| Due::at_wall(at(1)))
        }
    }

    let rig = Rig::new();
    let job = rig.jobs.add("a", Stuck, rig.body()).unwrap();
    job.pause();
    rig.pass(5);
    job.resume();
    rig.pass(5);
    assert_eq!(rig.starts(), [5]);
}

#[test]
fn run_now_adds_one_run_and_leaves_the_schedule() {
    let triggers: [Box<dyn Trigger>; 2] =
        [Box::new(every(10).take(2)), Box::new(FixedDelay::new(secs(10), secs(10)).take(2))];
    for trigger in triggers {
        let rig = Rig::new();
        let job = rig.jobs.add("a", trigger, rig.body()).unwrap();
        rig.pass(13);
        assert!(job.run_now() && job.run_now());
        assert_eq!(job.status().next_run, Some(at(20)));
        rig.pass(30);
        assert_eq!(rig.starts(), [10, 13, 13, 20]);
    }
}

#[test]
fn run_now_waits_for_the_run_in_progress_and_loses_no_scheduled_run() {
    let rig = Rig::new();
    let job = rig.jobs.add("a", every(10), rig.slow_body(6)).unwrap();
    let asker = job.clone();
    rig.engine.schedule(secs(12), move || assert!(asker.run_now())).unwrap().detach();
    rig.pass(30);
    assert_eq!(rig.starts(), [10, 16, 22, 30]);
}

#[test]
fn run_now_leaves_a_paused_job_paused() {
    let rig = Rig::new();
    let job = rig.jobs.add("a", every(10), rig.body()).unwrap();
    job.pause();
    job.run_now();
    rig.pass(30);
    assert_eq!((rig.starts(), job.status().state), (vec![0], JobState::Paused));
}

#[test]
fn reschedule_counts_from_the_call_and_a_bad_trigger_changes_nothing() {
    let rig = Rig::new();
    let job = rig.jobs.add("a", every(10), rig.body()).unwrap();
    let error = job.reschedule(every(0)).unwrap_err();
    assert_eq!(error.kind(), JobErrorKind::Refused(ScheduleErrorKind::ZeroPeriod));
    rig.pass(12);
    job.reschedule(every(3)).unwrap();
    assert_eq!(job.status().next_run, Some(at(15)));
    rig.pass(9);
    assert_eq!(rig.starts(), [10, 15, 18, 21]);
}

#[test]
fn reschedule_during_a_run_waits_for_it_and_a_stop_of_its_tick_still_finishes_the_job() {
    for (stops, starts) in [(false, &[10, 15, 31][..]), (true, &[10])] {
        let rig = Rig::new();
        let (jobs, slow) = (rig.jobs.clone(), rig.slow_body(5));
        let body = move |tick: &_| {
            let job = jobs.get("a").unwrap();
            if job.status().runs == 0 {
                job.reschedule(FixedRate::new(secs(1), secs(20))).unwrap();
                stops.then(|| shardwheel::Tick::stop(tick));
            }
            slow(tick);
        };
        rig.jobs.add("a", every(10), body).unwrap();
        rig.pass(40);
        assert_eq!(rig.starts(), starts);
    }
}

#[test]
fn a_job_that_removes_itself_finishes_its_run_and_is_dropped() {
    let rig = Rig::new();
    let (jobs, held, log) = (rig.jobs.clone(), Arc::new(()), Log::new());
    let (captured, removals) = (Arc::clone(&held), log.clone());
    let job = rig.jobs.add("a", every(10), move |_| {
        let _captured = &captured;
        removals.push(jobs.get("a").unwrap().remove());
    });
    rig.pass(50);
    let job = job.unwrap();
    assert_eq!((log.take(), Arc::strong_count(&held)), (vec![true], 1));
    assert_eq!((job.status().state, job.status().runs), (JobState::Stopped, 1));
    assert!(!job.pause() && !job.resume() && !job.run_now());
    assert_eq!(job.reschedule(every(1)).unwrap_err().kind(), JobErrorKind::Stopped);
    assert_eq!((rig.jobs.list(), rig.engine.stats().pending), (vec![], 0));
}

#[test]
fn the_tick_moves_or_finishes_the_schedule_and_reschedule_revives_it() {
    let rig = Rig::new();
    let (note, mut runs) = (rig.body(), 0);
    let job = rig.jobs.add("a", every(10), move |tick| {
        note(tick);
        runs += 1;
        match runs {
            1 => tick.next_in(secs(3)),
            3 => tick.stop(),
            _ => {}
        }
    });
    let job = job.unwrap();
    rig.pass(50);
    assert_eq!((rig.starts(), job.status().state), (vec![10, 13, 23], JobState::Finished));
    job.run_now();
    job.reschedule(every(5)).unwrap();
    rig.pass(10);
    assert_eq!((rig.starts(), job.status().state), (vec![50, 55, 60], JobState::Active));
}

#[test]
fn jobs_go_on_when_their_handles_are_dropped() {
    let rig = Rig::new();
    shardwheel::Jobs::new(&rig.engine).add("a", every(10), rig.body()).unwrap();
    rig.pass(20);
    assert_eq!(rig.starts(), [10, 20]);
}

#[test]
fn resume_does_not_walk_through_a_jittered_rate_either() {
    let (rig, millis) = (Rig::new(), std::time::Duration::from_millis);
    let trigger = FixedRate::new(millis(100), millis(100)).jitter(millis(50));
    let job = rig.jobs.job("a", trigger).paused().run(|_| ()).unwrap();
    rig.engine.advance(secs(700_000_000) + millis(60));
    job.resume();
    let next = job.status().next_run.unwrap().duration_since(at(700_000_000)).unwrap();
    assert!((millis(100)..=millis(150)).contains(&next), "{next:?}");
}

#[test]
fn next_in_of_a_manual_run_leaves_the_schedule() {
    for (delay, expected) in [(2, &[3, 5, 10, 20, 30][..]), (15, &[3, 10, 20, 30])] {
        let rig = Rig::new();
        let (note, mut delay) = (rig.body(), Some(secs(delay)));
        let job = rig.jobs.add("a", every(10), move |tick| {
            note(tick);
            delay.take().inspect(|&delay| tick.next_in(delay));
        });
        rig.pass(3);
        job.unwrap().run_now();
        rig.pass(27);
        assert_eq!(rig.starts(), expected);
    }
}

#[test]
fn an_end_that_has_passed_makes_a_finished_job() {
    let rig = Rig::new();
    rig.pass(100);
    let job = rig.jobs.add("a", every(10).until(at(50)).jitter(secs(1)), rig.body()).unwrap();
    assert_eq!(job.status().state, JobState::Finished);
    job.reschedule(every(1)).unwrap();
    job.reschedule(every(1).until(at(50))).unwrap();
    rig.pass(10);
    assert_eq!((rig.starts(), job.status().state), (vec![], JobState::Finished));
}

#[test]
fn many_running_jobs_can_be_removed_and_are_still_waited_for() {
    let rig = Rig::new();
    let add = |name: u32| {
        rig.jobs.add_async(name.to_string(), every(1), |_| std::future::pending::<()>())
    };
    let jobs: Vec<_> = (0..26_000).map(|name| add(name).unwrap()).collect();
    rig.pass(1);
    assert!(jobs.into_iter().all(|job| job.remove()));
    assert_eq!(rig.jobs.stop(secs(0)).wait().unwrap_err().names().len(), 26_000);
}
