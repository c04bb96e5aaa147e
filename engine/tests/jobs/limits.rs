//! Limits on a run's length, on its lateness, and on how many run at once.

use crate::support::{Log, PATIENCE, Rig, at, every, secs};
use shardwheel::{Engine, FixedDelay, FixedRate, JobOutcome, Jobs};
use std::sync::mpsc;
use std::time::Duration;

#[test]
fn a_time_limit_counts_from_the_start_of_the_body() {
    let rig = Rig::new();
    let body = rig.async_body(2);
    let job =
        rig.jobs.job("a", every(100)).timeout(secs(3)).run_async(move |tick| body(&tick)).unwrap();
    rig.engine.advance(secs(110)); // The runtime is too busy to poll it.
    rig.pass(5);
    let run = job.status().last_run.unwrap();
    assert_eq!(
        (run.outcome, run.started, run.lateness, run.duration),
        (JobOutcome::Succeeded, at(110), secs(10), secs(2))
    );
}

#[test]
fn a_closure_that_waits_for_a_thread_uses_up_none_of_its_limit() {
    let (driver, limit) = (Engine::builder().build_driver().unwrap(), Duration::from_millis(500));
    let once = FixedRate::new(Duration::ZERO, secs(3600));
    let job = Jobs::new(&driver).job("a", once).timeout(limit).run(|_| ()).unwrap();
    // This comes between the job's task and its body's, and keeps the only thread.
    driver.submit(move || std::thread::sleep(limit)).unwrap().detach();
    while job.status().runs == 0 {
        driver.turn();
    }
    let run = job.status().last_run.unwrap();
    assert!(run.lateness >= limit && run.outcome == JobOutcome::Succeeded, "{run:?}");
}

#[test]
fn a_closure_that_hangs_is_reported_at_its_limit_and_only_once() {
    let engine = Engine::new().unwrap();
    let ((report, reports), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let jobs = Jobs::new(&engine)
        .on_failure(move |job, outcome| report.send((outcome.clone(), job.status())).unwrap());
    let once = FixedRate::new(Duration::ZERO, secs(3600));
    let job = jobs
        .job("a", once)
        .timeout(Duration::from_millis(1))
        .run(move |_| released.recv())
        .unwrap();
    let (outcome, status) = reports.recv_timeout(PATIENCE).unwrap();
    assert_eq!((outcome, status.runs, status.consecutive_failures), (JobOutcome::TimedOut, 0, 1));
    assert!(
        status.running_since.is_some() && status.error.unwrap().contains("past its time limit")
    );

    release.send(()).unwrap();
    jobs.stop(PATIENCE).wait().unwrap();
    let status = job.status();
    assert_eq!((status.runs, status.failures, status.error), (1, 1, None));
    assert_eq!(
        (status.last_run.unwrap().outcome, reports.try_iter().count()),
        (JobOutcome::TimedOut, 0)
    );
}

#[test]
fn a_run_that_cannot_start_in_time_is_skipped_and_counted() {
    let (rig, ticks) = (Rig::new(), Log::new());
    let (log, slow) = (ticks.clone(), rig.async_body(0));
    let job = rig.jobs.job("a", every(10)).start_within(secs(3)).run_async(move |tick| {
        log.push((tick.scheduled_wall(), tick.skipped()));
        let (note, pause) = (slow(&tick), if tick.scheduled_wall() == at(10) { 32 } else { 0 });
        async move { (note.await, shardwheel::time::sleep(secs(pause)).await).0 }
    });
    rig.pass(50);
    assert_eq!(ticks.take(), [(at(10), 0), (at(40), 2), (at(50), 0)]);

    rig.engine.advance(secs(14)); // The runtime is too busy to poll the run of 60.
    rig.pass(6);
    assert_eq!((ticks.take(), job.unwrap().status().failures), (vec![(at(70), 1)], 0));
}

#[test]
fn max_running_serves_the_jobs_in_turn() {
    let rig = Rig::new();
    let (jobs, order) = (rig.jobs.clone().max_running(2), Log::new());
    let add = |name: &'static str| {
        let (order, body) = (order.clone(), rig.async_body(10));
        let at_once = FixedDelay::new(Duration::ZERO, secs(1));
        jobs.add_async(name, at_once, move |tick| (order.push(name), body(tick)).1).unwrap()
    };
    let [_, _, _, paused, removed, _] = ["a", "b", "c", "paused", "removed", "d"].map(add);
    rig.pass(5);
    assert!(paused.pause() && removed.remove());
    rig.pass(30);
    assert_eq!(order.take(), ["a", "b", "c", "d", "a", "b", "c", "d"]);
    assert_eq!(rig.starts(), [0, 0, 10, 10, 20, 20, 30, 30]);
}

#[test]
fn a_manual_run_is_late_by_its_wait() {
    let rig = Rig::new();
    let job = rig.jobs.add_async("a", every(100), rig.async_body(5)).unwrap();
    rig.pass(102);
    job.run_now();
    rig.pass(10);
    let run = job.status().last_run.unwrap();
    assert_eq!((run.scheduled, run.lateness), (at(102), secs(3)));
}
