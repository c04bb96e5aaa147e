use crate::support::{Rig, every, secs};
use shardwheel::{FixedDelay, JobErrorKind, JobOutcome, Jobs};
use std::future::{Ready, pending};
use std::sync::Arc;

#[test]
fn an_async_job_needs_a_spawner() {
    let rig = Rig::new();
    let error = Jobs::new(&rig.engine).add_async("a", every(1), |_| async {}).unwrap_err();
    assert_eq!((error.name(), error.kind()), ("a", JobErrorKind::NoSpawner));
}

#[test]
fn a_fixed_delay_counts_from_the_end_of_the_future() {
    let rig = Rig::new();
    rig.jobs.add_async("a", FixedDelay::new(secs(1), secs(10)), rig.async_body(4)).unwrap();
    rig.pass(30);
    assert_eq!(rig.starts(), [1, 15, 29]);
}

#[test]
fn a_run_that_is_longer_than_the_period_is_not_overlapped() {
    let rig = Rig::new();
    let job = rig.jobs.add_async("a", every(10), rig.async_body(25)).unwrap();
    rig.pass(12);
    job.run_now();
    rig.pass(50);
    assert_eq!(rig.starts(), [10, 35, 60]);
}

#[test]
fn a_run_is_dropped_at_its_time_limit_and_the_job_goes_on() {
    let rig = Rig::new();
    let held = Arc::new(());
    let weak = Arc::downgrade(&held);
    let job = rig.jobs.add_async_with_timeout("a", every(10), secs(3), move |_| {
        let held = weak.upgrade();
        async move {
            let _held = held;
            pending::<()>().await;
        }
    });
    rig.pass(12);
    assert_eq!(Arc::strong_count(&held), 2);
    rig.pass(1);
    assert_eq!(Arc::strong_count(&held), 1);
    rig.pass(10);
    assert_eq!(rig.failures.take(), vec![("a".into(), JobOutcome::TimedOut); 2]);
    assert_eq!(job.unwrap().status().last_run.unwrap().duration, secs(3));
}

#[test]
fn errors_and_panics_are_recorded_wherever_they_happen() {
    let rig = Rig::new();
    rig.jobs.add_async("error", every(1), |_| async { Err::<(), _>("down") }).unwrap();
    rig.jobs.add_async("in the future", every(1), |_| async { panic!("late") }).unwrap();
    rig.jobs.add_async("in the call", every(1), |_| -> Ready<()> { panic!("early") }).unwrap();
    rig.pass(2);
    let list = rig.jobs.list().into_iter();
    let list: Vec<_> = list.map(|job| (job.failures, job.last_run.unwrap().outcome)).collect();
    let (early, late) = (JobOutcome::Panicked("early".into()), JobOutcome::Panicked("late".into()));
    assert_eq!(list, [(2, JobOutcome::Failed("down".into())), (2, early), (2, late)]);
}

#[test]
fn a_run_that_the_runtime_drops_is_cancelled_and_the_job_goes_on() {
    let rig = Rig::new();
    rig.jobs.add_async("a", every(10), rig.async_body(5)).unwrap();
    rig.pass(12);
    rig.executor.drop_futures();
    rig.engine.advance(secs(8));
    rig.executor.drop_futures(); // This one has never been polled.
    rig.pass(10);
    assert_eq!(rig.starts(), [10, 30]);
    assert_eq!(rig.failures.take(), vec![("a".into(), JobOutcome::Cancelled); 2]);
}

#[test]
fn a_spawner_may_finish_the_run_itself_or_panic() {
    let rig = Rig::new();
    let inline = rig.jobs.clone().with_spawner(futures_executor::block_on);
    let broken = rig.jobs.clone().with_spawner(|_| panic!("no runtime"));
    let inline = inline.add_async("inline", every(1), |_| async {}).unwrap();
    let broken = broken.add_async("broken", every(1), |_| async {}).unwrap();
    rig.engine.advance(secs(3));
    assert_eq!((inline.status().runs, inline.status().failures), (3, 0));
    assert_eq!((broken.status().runs, broken.status().failures), (3, 3));
}

#[test]
fn a_run_outlasts_a_reschedule_and_a_removal() {
    let rig = Rig::new();
    let job = rig.jobs.add_async("a", every(10), rig.async_body(5)).unwrap();
    rig.pass(11);
    job.reschedule(every(2)).unwrap();
    rig.pass(5);
    assert!(job.remove());
    rig.pass(30);
    assert_eq!(rig.starts(), [10, 15]);
    assert_eq!((job.status().runs, job.status().failures, rig.engine.stats().pending), (2, 0, 0));
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn on_tokio_even_the_call_of_the_body_is_inside_the_runtime() {
    use crate::support::PATIENCE;
    use shardwheel::{Engine, Trigger};
    use std::time::Duration;
    use tokio::{runtime::Handle, sync::mpsc};

    let engine = Engine::new().unwrap();
    let jobs = Jobs::new(&engine).with_tokio(Handle::current());
    let (ran, mut runs) = mpsc::unbounded_channel();
    let thrice = FixedDelay::new(Duration::ZERO, Duration::from_micros(1)).take(3);
    let job = jobs.add_async("a", thrice, move |_| {
        let ran = ran.clone();
        tokio::spawn(async move { ran.send(()).unwrap() })
    });
    for _ in 0..3 {
        engine.timeout(PATIENCE, runs.recv()).await.unwrap().unwrap();
    }
    jobs.stop(PATIENCE).await.unwrap();
    let status = job.unwrap().status();
    assert_eq!((status.runs, status.failures), (3, 0));
}

#[cfg(feature = "tokio")]
#[tokio::test(start_paused = true)]
async fn jobs_run_and_stop_on_tokios_paused_clock() {
    use crate::support::at;
    use tokio::{runtime::Handle, time::sleep};

    let clock = shardwheel::tokio::follow_clock(at(0));
    let jobs = Jobs::new(&clock).with_tokio(Handle::current()).on_failure(|_, _| ());
    let pause = FixedDelay::new(secs(10), secs(10));
    jobs.add_async("a", pause, |_| sleep(secs(5))).unwrap();
    jobs.add_async_with_timeout("b", every(20), secs(7), |_| pending::<()>()).unwrap();

    sleep(secs(101)).await;
    jobs.stop(secs(60)).await.unwrap();
    assert_eq!(clock.wall_now(), at(107));
    let list = jobs.list().into_iter();
    let list = list.map(|job| (job.runs, job.failures, job.last_run.unwrap().started));
    assert_eq!(list.collect::<Vec<_>>(), [(7, 0, at(100)), (5, 5, at(100))]);
}
