use crate::support::{Flag, Rig, every, secs};
use shardwheel::{Engine, JobErrorKind, JobOutcome, JobState, StopJobs, UnfinishedJobs};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

/// How many seconds the stop took, and its result. It is polled only when it has been woken.
fn finish(rig: &Rig, mut stop: StopJobs) -> (u64, Result<(), UnfinishedJobs>) {
    let flag = Flag::new(true);
    let waker = Waker::from(Arc::clone(&flag));
    for seconds in 0..1000 {
        if flag.take() {
            if let Poll::Ready(result) = Pin::new(&mut stop).poll(&mut Context::from_waker(&waker))
            {
                return (seconds, result);
            }
        }
        rig.pass(1);
    }
    panic!("the stop did not end");
}

#[test]
fn idle_jobs_stop_at_once_and_for_good() {
    let rig = Rig::new();
    let job = rig.jobs.add("a", every(1), rig.body()).unwrap();
    job.run_now();
    assert_eq!(rig.jobs.stop(secs(30)).wait(), Ok(()));
    rig.pass(5);
    assert_eq!(rig.starts(), [0; 0]);
    assert_eq!((rig.jobs.list()[0].state, rig.engine.stats().pending), (JobState::Stopped, 0));
    assert_eq!(rig.jobs.add("b", every(1), |_| ()).unwrap_err().kind(), JobErrorKind::Stopped);
    assert!(rig.engine.submit(|| ()).is_ok());
}

#[test]
fn a_stop_waits_for_the_runs_in_progress_even_of_removed_jobs() {
    let rig = Rig::new();
    rig.jobs.add_async("short", every(2), rig.async_body(3)).unwrap();
    let long = rig.jobs.add_async("long", every(2), rig.async_body(8)).unwrap();
    rig.pass(3);
    long.remove();
    assert_eq!(finish(&rig, rig.jobs.stop(secs(30))), (7, Ok(())));
    assert_eq!((rig.starts(), rig.failures.take()), (vec![2, 2], vec![]));
}

#[test]
fn at_the_deadline_async_runs_are_named_and_dropped() {
    let rig = Rig::new();
    rig.jobs.add_async("quick", every(1), rig.async_body(2)).unwrap();
    rig.jobs.add_async("slow", every(1), rig.async_body(500)).unwrap();
    rig.pass(1);
    let (seconds, result) = finish(&rig, rig.jobs.stop(secs(5)));
    let error = result.unwrap_err();
    assert_eq!((seconds, error.names()), (5, &["slow".to_owned()][..]));
    assert_eq!(error.to_string(), "these jobs were still running at the deadline: slow");
    rig.pass(0);
    assert_eq!(rig.failures.take(), [("slow".into(), JobOutcome::Cancelled)]);
    assert_eq!(rig.jobs.stop(secs(0)).wait(), Ok(()));
}

#[test]
fn every_stop_of_the_engine_ends_its_jobs() {
    let stops: [fn(shardwheel::VirtualEngine) -> Option<shardwheel::VirtualEngine>; 3] = [
        |_dropped| None,
        |engine| {
            engine.shutdown();
            Some(engine)
        },
        |engine| {
            assert!(engine.shutdown_now().is_empty());
            Some(engine)
        },
    ];
    for stop in stops {
        let rig = Rig::new();
        rig.jobs.add("idle", every(100), |_| ()).unwrap();
        rig.jobs.add("paused", every(100), |_| ()).unwrap().pause();
        rig.jobs.add_async("removed", every(1), rig.async_body(500)).unwrap();
        rig.jobs.add_async("running", every(1), rig.async_body(500)).unwrap();
        rig.pass(2);
        rig.jobs.get("removed").unwrap().remove();

        let Rig { engine, jobs, executor, failures, .. } = rig;
        let engine = stop(engine);
        executor.poll();
        let cancelled = ["removed", "running"].map(|name| (name.into(), JobOutcome::Cancelled));
        assert_eq!(failures.take(), cancelled);
        for job in jobs.list() {
            assert_eq!((job.state, job.running_since), (JobState::Stopped, None), "{}", job.name);
        }
        assert_eq!(jobs.add("new", every(1), |_| ()).unwrap_err().kind(), JobErrorKind::Stopped);
        assert!(engine.is_none_or(|engine| engine.is_terminated()));
    }
}

#[test]
fn no_run_starts_on_an_engine_that_keeps_repeating_tasks_after_a_shutdown() {
    let rig = Rig::on(Engine::builder().continue_periodic_after_shutdown(true));
    rig.jobs.add("a", every(10), rig.body()).unwrap();
    rig.pass(15);
    rig.engine.shutdown();
    rig.pass(0);
    assert!(rig.engine.is_terminated());
    rig.pass(15);
    assert_eq!(rig.starts(), [10]);
}
