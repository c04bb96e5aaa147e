//! The builder, and what a body learns from its tick.

use crate::support::{Log, Rig, at, every, secs};
use shardwheel::time::sleep;
use shardwheel::{JobOutcome, JobState};

#[test]
fn a_job_can_start_paused_even_if_it_is_due_at_once() {
    let rig = Rig::new();
    let trigger = shardwheel::FixedRate::new(secs(0), secs(10));
    let job = rig.jobs.job("a", trigger).paused().run(rig.body()).unwrap();
    rig.pass(15);
    assert!(job.resume());
    rig.pass(5);
    assert_eq!(rig.starts(), [20]);
}

#[test]
fn a_closure_is_interrupted_at_its_limit_and_the_job_goes_on() {
    let rig = Rig::new();
    let job = rig.jobs.job("a", every(10)).timeout(secs(3)).run(rig.slow_body(100)).unwrap();
    rig.pass(25);
    assert_eq!((rig.starts(), job.status().last_run.unwrap().duration), (vec![10, 20], secs(3)));
    assert_eq!(rig.failures.take(), vec![("a".into(), JobOutcome::TimedOut); 2]);
}

#[test]
fn an_async_body_that_blocks_past_its_limit_has_timed_out() {
    let rig = Rig::new();
    let engine = std::sync::Arc::new(rig.engine);
    let blocked = std::sync::Arc::clone(&engine);
    let job = rig.jobs.job("a", every(10)).timeout(secs(3)).run_async(move |_| {
        blocked.advance(secs(4));
        async {}
    });
    engine.advance(secs(10));
    rig.executor.poll();
    assert_eq!(job.unwrap().status().last_run.unwrap().outcome, JobOutcome::TimedOut);
}

#[test]
fn an_async_body_keeps_its_tick_across_awaits() {
    let (rig, times) = (Rig::new(), Log::new());
    let log = times.clone();
    let job = rig.jobs.job("a", every(10)).run_async(move |tick| {
        let log = log.clone();
        async move {
            sleep(secs(1)).await;
            log.push(tick.scheduled_wall());
            if tick.scheduled_wall() == at(10) { tick.next_in(secs(2)) } else { tick.stop() }
        }
    });
    rig.pass(50);
    assert_eq!(times.take(), [at(10), at(13)]);
    assert_eq!(job.unwrap().status().state, JobState::Finished);
}

#[test]
fn an_async_body_hears_that_a_stop_has_begun() {
    let rig = Rig::new();
    let job = rig.jobs.job("a", every(1)).run_async(|tick| async move { tick.stopping().await });
    rig.pass(5);
    let stop = rig.jobs.stop(secs(30));
    rig.pass(0);
    assert_eq!(job.unwrap().status().last_success, Some(at(5)));
    assert_eq!(stop.wait(), Ok(()));
}

#[test]
fn a_reload_changes_the_options_and_the_body_with_no_second_copy() {
    let rig = Rig::new();
    let job = rig.jobs.job("a", every(10)).replace().run_async({
        let body = rig.async_body(15);
        move |tick| body(&tick)
    });
    rig.pass(12);
    rig.jobs.job("a", every(10)).timeout(secs(2)).replace().run(rig.slow_body(100)).unwrap();
    rig.pass(23);
    assert_eq!(rig.starts(), [10, 25, 30]);
    let status = job.unwrap().status();
    assert_eq!((status.runs, status.failures), (3, 2));
}

#[test]
fn an_operators_trigger_stands_until_the_definition_changes() {
    let rig = Rig::new();
    let define = |period| rig.jobs.job("a", every(period)).replace().run(|_| ()).unwrap();
    define(10).reschedule(every(7)).unwrap();
    assert_eq!(define(10).status().next_run, Some(at(7)));
    assert_eq!(define(20).status().next_run, Some(at(20)));
}

#[test]
fn another_first_delay_counts_for_a_reschedule_but_not_for_a_reload() {
    let (rig, after) = (Rig::new(), |first| shardwheel::FixedRate::new(secs(first), secs(10)));
    let define = |first| rig.jobs.job("a", after(first)).replace().run(|_| ()).unwrap();
    define(1);
    assert_eq!(define(2).status().next_run, Some(at(1)));
    define(2).reschedule(after(3)).unwrap();
    assert_eq!(define(4).status().next_run, Some(at(3)));
}

#[test]
fn the_same_trigger_revives_a_finished_job_in_a_reschedule_but_not_in_a_reload() {
    let (rig, once) = (Rig::new(), || shardwheel::Trigger::take(every(10), 1));
    let define = || rig.jobs.job("a", once()).replace().run(rig.body()).unwrap();
    define();
    rig.pass(15);
    let job = define();
    rig.pass(15);
    job.reschedule(once()).unwrap();
    rig.pass(50);
    assert_eq!(rig.starts(), [10, 40]);
}
