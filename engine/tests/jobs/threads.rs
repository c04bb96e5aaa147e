//! What only real threads can show.

use crate::support::{PATIENCE, every};
use shardwheel::{Engine, FixedDelay, FixedRate, Job, JobOutcome, Jobs, Tick, Trigger};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

fn at_once() -> FixedDelay {
    FixedDelay::new(Duration::ZERO, Duration::from_micros(1))
}

fn on_threads(engine: &Engine) -> Jobs {
    Jobs::new(engine).with_spawner(|run| drop(thread::spawn(|| futures_executor::block_on(run))))
}

#[test]
fn a_stop_waits_for_a_closure() {
    let engine = Engine::new().unwrap();
    let jobs = Jobs::new(&engine);
    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel());
    let job = jobs.add("a", at_once(), move |_| {
        started.send(()).unwrap();
        released.recv()
    });
    has_started.recv_timeout(PATIENCE).unwrap();
    let stop = jobs.stop(PATIENCE);
    release.send(()).unwrap();
    assert_eq!(stop.wait(), Ok(()));
    let status = job.unwrap().status();
    assert_eq!((status.runs, status.failures), (1, 0));
}

#[test]
fn at_the_deadline_a_closure_is_interrupted() {
    let engine = Engine::new().unwrap();
    let jobs = Jobs::new(&engine);
    let (report, reports) = mpsc::channel();
    let body = move |_: &Tick| {
        report.send(shardwheel::interrupted())?;
        report.send(shardwheel::wait_interrupted(PATIENCE))
    };
    jobs.add("a", at_once(), body).unwrap();
    assert_eq!(reports.recv_timeout(PATIENCE), Ok(false));
    assert_eq!(jobs.stop(Duration::from_millis(1)).wait().unwrap_err().names(), ["a"]);
    assert_eq!(reports.recv(), Ok(true));
}

#[test]
fn dropping_the_engine_drops_an_async_run() {
    let engine = Engine::new().unwrap();
    let ((started, has_started), (report, reports)) = (mpsc::channel(), mpsc::channel());
    let jobs = on_threads(&engine).on_failure(move |_, end| report.send(end.clone()).unwrap());
    let body = move |_: &Tick| {
        started.send(()).unwrap();
        std::future::pending::<()>()
    };
    jobs.add_async("a", at_once(), body).unwrap();
    has_started.recv_timeout(PATIENCE).unwrap();
    drop(engine);
    assert_eq!(reports.recv_timeout(PATIENCE), Ok(JobOutcome::Cancelled));
}

#[test]
fn a_first_run_that_ends_before_add_returns_is_followed_by_the_next() {
    let engine = Engine::new().unwrap();
    let jobs = on_threads(&engine);
    for name in 0..200 {
        let (ran, runs) = mpsc::channel();
        let body = move |_: &Tick| std::future::ready(ran.send(()));
        jobs.add_async(name.to_string(), at_once().take(2), body).unwrap();
        assert_eq!([(); 2].map(|()| runs.recv_timeout(PATIENCE)), [Ok(()); 2]);
    }
}

/// Has several threads operate the job at once. Only `run_now` can start a run.
fn operate(job: &Job, calls_of_run_now: usize) {
    thread::scope(|scope| {
        scope.spawn(|| (0..calls_of_run_now).for_each(|_| _ = (job.pause(), job.resume())));
        scope.spawn(|| (0..calls_of_run_now).for_each(|_| job.reschedule(distant()).unwrap()));
        for _ in 0..calls_of_run_now {
            assert!(job.run_now());
            thread::yield_now();
        }
    });
}

fn distant() -> FixedRate {
    every(1_000_000)
}

#[test]
fn racing_operations_neither_lose_nor_double_nor_overlap_a_run() {
    const RUNS: usize = 500;
    let engine = Engine::builder().workers(2).build().unwrap();
    for is_async in [false, true] {
        let jobs = on_threads(&engine);
        let ((ran, runs), inside) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let work = move || {
            let overlapped = inside.swap(true, SeqCst);
            thread::yield_now();
            inside.store(false, SeqCst);
            ran.send(overlapped)
        };
        let job = if is_async {
            jobs.add_async("a", distant(), move |_| {
                let work = work.clone();
                async move { work() }
            })
        } else {
            jobs.add("a", distant(), move |_| work())
        };
        let job = job.unwrap();
        operate(&job, RUNS);
        for _ in 0..RUNS {
            assert_eq!(runs.recv_timeout(PATIENCE), Ok(false));
        }
        jobs.stop(PATIENCE).wait().unwrap();
        assert_eq!(job.status().runs, RUNS as u64);
    }
}

#[test]
fn a_closure_hears_of_the_stop_before_the_grace_is_over() {
    let engine = Engine::new().unwrap();
    let jobs = Jobs::new(&engine);
    let (report, reports) = mpsc::channel();
    let body = move |tick: &Tick| {
        report.send(tick.is_stopping())?;
        futures_executor::block_on(tick.stopping());
        report.send(tick.is_stopping() && !shardwheel::interrupted())
    };
    jobs.add("a", at_once(), body).unwrap();
    assert_eq!(reports.recv_timeout(PATIENCE), Ok(false));
    assert_eq!(jobs.stop(PATIENCE).wait(), Ok(()));
    assert_eq!(reports.recv(), Ok(true));
}

#[test]
fn a_closure_is_interrupted_at_its_limit_even_on_the_only_thread() {
    let engine = Engine::builder().workers(1).max_threads(1).build().unwrap();
    let (report, reports) = mpsc::channel();
    let jobs = Jobs::new(&engine).on_failure(move |_, end| _ = report.send(end.clone()));
    let job = jobs.job("a", at_once()).timeout(Duration::from_millis(5));
    job.run(|_| assert!(shardwheel::wait_interrupted(PATIENCE))).unwrap();
    for _ in 0..3 {
        assert_eq!(reports.recv_timeout(2 * PATIENCE), Ok(JobOutcome::TimedOut));
    }
}

#[test]
fn the_manuals_way_to_stop_does_not_wait_for_a_stuck_closure() {
    let engine = Engine::new().unwrap();
    let jobs = Jobs::new(&engine);
    let ((started, has_started), (_release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let body = move |_: &Tick| {
        started.send(()).unwrap();
        let _ = released.recv();
    };
    jobs.add("a", at_once(), body).unwrap();
    has_started.recv_timeout(PATIENCE).unwrap();
    assert!(jobs.stop(Duration::from_millis(1)).wait().is_err());
    assert!(!engine.shutdown_timeout(Duration::from_millis(1)));
}

#[cfg(all(target_os = "linux", not(shardwheel_portable)))]
#[test]
fn a_wrapper_that_only_has_next_keeps_the_runs_unpinned() {
    use nix::sched::{CpuSet, sched_getaffinity};
    use shardwheel::{Due, Pinning, TriggerContext};

    struct Unpinned;

    impl Trigger for Unpinned {
        fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
            context.run_unpinned();
            (context.runs() == 0).then(|| context.after(Duration::ZERO))
        }
    }

    struct Bare<T>(T);

    impl<T: Trigger> Trigger for Bare<T> {
        fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
            self.0.next(context).map(|due| Due::at(context.instant_of(due)))
        }
    }

    fn own_cores() -> Vec<usize> {
        let set = sched_getaffinity(nix::unistd::Pid::from_raw(0)).unwrap();
        (0..CpuSet::count()).filter(|&core| set.is_set(core).unwrap()).collect()
    }

    let (cores, (report, seen)) = (own_cores(), mpsc::channel());
    let pinned = Engine::builder().pinning(Pinning::Cores(vec![cores[0]])).max_threads(1);
    let (engine, body) = (pinned.build().unwrap(), move |_: &Tick| _ = report.send(own_cores()));
    assert_eq!(engine.submit(own_cores).unwrap().join().unwrap(), cores[..1]);
    engine.schedule_repeating(Bare(Unpinned), body.clone()).unwrap().detach();
    Jobs::new(&engine).add("a", Bare(Unpinned), body).unwrap();
    (0..2).for_each(|_| assert_eq!(seen.recv_timeout(PATIENCE).unwrap(), cores));
}
