//! A job with a store and one without, side by side in virtual time.
//!
//! The store is a real SQLite database that tells the engine's time. The test takes the steps of its thread.

use super::worker::Worker;
use super::{Change, Replica, Snapshot, Sqlite, Store, StoreError};
use crate::jobs::lock;
use crate::{
    Cron, Due, Engine, FixedDelay, FixedRate, Job, JobFuture, JobOutcome, JobState, Jobs,
    MissedRuns, Retry, Scheduler, Tick, Trigger, TriggerContext, VirtualEngine,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::mem;
use std::sync::{Arc, Mutex};
use std::task::{Context, Waker};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const HOUR: u64 = 3_600;
const DAY: u64 = 24 * HOUR;

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A time of the test, which starts at a midnight.
fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + secs(1_000 * DAY + seconds)
}

#[derive(Clone)]
struct OnVirtualClock(Arc<Mutex<Sqlite>>, Scheduler);

impl Store for OnVirtualClock {
    fn load(&mut self) -> Result<Snapshot, StoreError> {
        Ok(Snapshot::new(self.1.wall_now(), lock(&self.0).load()?.rows))
    }

    fn save(&mut self, changes: &[Change]) -> Result<Snapshot, StoreError> {
        let now = self.1.wall_now();
        let on_time = |change: &Change| match change.not_before <= now {
            true => change.clone(),
            false => Change::only_read(change.row.clone()),
        };
        let changes: Vec<_> = changes.iter().map(on_time).collect();
        Ok(Snapshot::new(now, lock(&self.0).save(&changes)?.rows))
    }
}

/// What a run does at its end.
#[derive(Clone, Copy, Debug)]
enum Ending {
    Succeed,
    Fail,
    Stop,
    NextIn(u64),
}

/// When a run started, and what its tick said: its time, attempt, skipped runs and lateness.
type Run = (SystemTime, SystemTime, u32, u64, Duration);

struct Process {
    engine: VirtualEngine,
    store: Option<OnVirtualClock>,
    jobs: Jobs,
    worker: Option<Worker>,
    futures: Arc<Mutex<Vec<JobFuture>>>,
    runs: Arc<Mutex<Vec<Run>>>,
    failures: Arc<Mutex<Vec<JobOutcome>>>,
}

impl Process {
    fn new(has_store: bool) -> Self {
        let engine = Engine::builder().build_virtual(at(0)).unwrap();
        let sqlite = || Arc::new(Mutex::new(Sqlite::open(":memory:").unwrap()));
        let store = has_store.then(|| OnVirtualClock(sqlite(), engine.scheduler()));
        let (jobs, (futures, runs, failures)) = (Jobs::new(&engine), Default::default());
        let mut process = Self { engine, store, jobs, worker: None, futures, runs, failures };
        process.restart_after(0);
        process
    }

    /// The process dies without a word to its store.
    fn restart_after(&mut self, seconds: u64) {
        self.worker = None;
        drop(self.jobs.stop(Duration::ZERO));
        drop(mem::take(&mut *lock(&self.futures)));
        lock(&self.failures).clear();
        self.engine.advance(secs(seconds));
        let (futures, failures) = (Arc::clone(&self.futures), Arc::clone(&self.failures));
        self.jobs = Jobs::new(&self.engine)
            .with_spawner(move |future| lock(&futures).push(future))
            .on_failure(move |_, failure| lock(&failures).push(failure.clone()));
        if let Some(store) = self.store.clone() {
            let clock = self.engine.scheduler();
            let (replica, worker) =
                Replica::with_clock(Box::new(store), &self.engine, Box::new(move || clock.now()));
            (self.jobs.store, self.worker) = (Some(Arc::new(replica)), Some(worker));
        }
    }

    /// Defines the job, whose runs follow `script` in a circle: each takes so many seconds.
    fn define(&mut self, trigger: impl Trigger, options: Options, script: &[(u64, Ending)]) -> Job {
        let mut job = self.jobs.job("a", trigger).replace().timeout(secs(options.timeout));
        if options.retries {
            job = job.retry(Retry::exponential(secs(2), 3));
        }
        if let Some(limit) = options.start_within {
            job = job.start_within(secs(limit));
        }
        let (runs, clock, script) =
            (Arc::clone(&self.runs), self.engine.scheduler(), script.to_vec());
        let body = move |tick: Tick| {
            let mut runs = lock(&runs);
            let (seconds, ending) = script[runs.len() % script.len()];
            runs.push((
                clock.wall_now(),
                tick.scheduled_wall(),
                tick.attempt(),
                tick.skipped(),
                tick.lateness(),
            ));
            async move {
                crate::time::sleep(secs(seconds)).await;
                match ending {
                    Ending::Succeed => {}
                    Ending::Fail => return Err("down"),
                    Ending::Stop => tick.stop(),
                    Ending::NextIn(delay) => tick.next_in(secs(delay)),
                }
                Ok(())
            }
        };
        let job = job.run_async(body).unwrap();
        self.settle();
        job
    }

    fn settle(&mut self) {
        let mut quiet_rounds = 0;
        while quiet_rounds < 3 {
            let before = lock(&self.runs).len();
            self.engine.advance(Duration::ZERO);
            let mut futures = mem::take(&mut *lock(&self.futures));
            futures.retain_mut(|run| {
                run.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending()
            });
            lock(&self.futures).extend(futures);
            self.worker.iter_mut().for_each(|worker| _ = worker.step());
            let next_look = self.worker.as_ref().and_then(Worker::next_look);
            let is_busy = next_look.is_some_and(|at| at <= self.engine.now())
                || lock(&self.runs).len() > before;
            quiet_rounds = if is_busy { 0 } else { quiet_rounds + 1 };
        }
    }

    fn pass(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.engine.advance(secs(1));
            self.settle();
        }
    }

    fn set_wall_clock(&mut self, time: SystemTime) {
        self.engine.set_wall_clock(time);
        // Two steps between two readings of a clock are one, so both kinds of job read theirs now.
        drop(self.jobs.sync());
        if let Some(job) = self.jobs.get("a").filter(|_| self.store.is_none()) {
            _ = if job.status().state == JobState::Paused { job.pause() } else { job.resume() };
        }
        self.settle();
    }

    /// The starts so far, in seconds.
    fn starts(&self) -> Vec<u64> {
        lock(&self.runs).iter().map(|run| run.0.duration_since(at(0)).unwrap().as_secs()).collect()
    }
}

#[derive(Clone, Copy, Debug)]
struct Options {
    timeout: u64,
    retries: bool,
    start_within: Option<u64>,
}

const PLAIN: Options = Options { timeout: DAY, retries: false, start_within: None };
const QUICK: &[(u64, Ending)] = &[(0, Ending::Succeed)];

fn cron(expression: &str) -> Cron {
    Cron::parse(expression).unwrap().in_zone("UTC").unwrap()
}

/// The first few are on the wall clock.
fn trigger(index: usize) -> Box<dyn Trigger> {
    let rate = FixedRate::new(secs(2), secs(5));
    match index {
        0 => Box::new(cron("*/5 * * * * *")),
        1 => Box::new(cron("0,7,20,31,45 0-59 0-23 * * *")),
        2 => Box::new(cron("*/10 * * * * *").take(4)),
        3 => Box::new(rate),
        4 => Box::new(rate.missed_runs(MissedRuns::Skip)),
        5 => Box::new(rate.missed_runs(MissedRuns::Delay).take(5)),
        6 => Box::new(FixedDelay::new(secs(0), secs(4))),
        _ => Box::new(FixedRate::new(secs(3), secs(3)).until(at(60))),
    }
}

const CALENDARS: usize = 3;
const TRIGGERS: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Event {
    Pass(u64),
    Pause,
    Resume,
    RunNow,
    Reschedule(usize),
    Reload(usize),
    StepAhead(u64),
    StepBack(u64),
    /// The clock is hours ahead, and is put right before anybody has read it.
    Blip,
}

/// With one clock, a store cannot keep a delay apart from a step. So the steps meet only calendars.
fn events(triggers: usize, has_steps: bool) -> impl Strategy<Value = Vec<Event>> {
    let size = || prop::sample::select(vec![3, 40, 100, 2 * HOUR, 5 * HOUR]);
    let step = prop_oneof![size().prop_map(Event::StepAhead), size().prop_map(Event::StepBack)];
    let event = prop_oneof![
        6 => (1..15u64).prop_map(Event::Pass),
        1 => Just(Event::Pause),
        2 => Just(Event::Resume),
        1 => Just(Event::RunNow),
        1 => (0..triggers).prop_map(Event::Reschedule),
        1 => (0..triggers).prop_map(Event::Reload),
        2 => step.prop_map(move |step| if has_steps { step } else { Event::Blip }),
    ];
    prop::collection::vec(event, 1..30)
}

fn compare(
    first: usize,
    options: Options,
    script: &[(u64, Ending)],
    events: &[Event],
) -> Result<(), TestCaseError> {
    let mut both = [false, true].map(Process::new);
    let jobs = both.each_mut().map(|process| process.define(trigger(first), options, script));
    for (number, &event) in events.iter().enumerate() {
        // A manual run that waits has the age of its request, which is a delay too.
        let may_step = jobs[0].status().queued_runs == 0;
        for (process, job) in both.iter_mut().zip(&jobs) {
            let now = process.engine.wall_now();
            match event {
                Event::Pass(seconds) => process.pass(seconds),
                Event::Pause => _ = job.pause(),
                Event::Resume => _ = job.resume(),
                Event::RunNow => _ = job.run_now(),
                Event::Reschedule(index) => job.reschedule(trigger(index)).unwrap(),
                Event::Reload(index) => _ = process.define(trigger(index), options, script),
                Event::StepAhead(seconds) if may_step => {
                    process.set_wall_clock(now + secs(seconds))
                }
                Event::StepBack(seconds) if may_step => process.set_wall_clock(now - secs(seconds)),
                Event::StepAhead(_) | Event::StepBack(_) => {}
                Event::Blip => [now + secs(5 * HOUR), now]
                    .into_iter()
                    .for_each(|time| process.engine.set_wall_clock(time)),
            }
            process.settle();
        }
        let [local, stored] =
            both.each_ref().map(|it| (lock(&it.runs).clone(), lock(&it.failures).clone()));
        prop_assert_eq!(local, stored, "after event {}", number);
        prop_assert_eq!(jobs[0].status(), jobs[1].status(), "after event {}", number);
    }
    Ok(())
}

fn options(retries: impl Strategy<Value = bool>) -> impl Strategy<Value = Options> {
    let parts = (prop::sample::select(vec![6, DAY]), retries, prop::option::weighted(0.3, 1..4u64));
    parts.prop_map(|(timeout, retries, start_within)| Options { timeout, retries, start_within })
}

fn script(last: impl Strategy<Value = Ending>) -> impl Strategy<Value = Vec<(u64, Ending)>> {
    let ending = prop_oneof![6 => Just(Ending::Succeed), 4 => Just(Ending::Fail), 1 => Just(Ending::Stop), 1 => last];
    prop::collection::vec((prop_oneof![Just(0), 1..13u64], ending), 1..8)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_job_has_the_same_life_with_a_store_and_without(
        first in 0..TRIGGERS,
        options in options(any::<bool>()),
        script in script((1..9u64).prop_map(Ending::NextIn)),
        events in events(TRIGGERS, false),
    ) {
        compare(first, options, &script, &events)?;
    }

    #[test]
    fn a_calendar_has_the_same_life_across_steps_of_the_clock(
        first in 0..CALENDARS,
        options in options(Just(false)),
        script in script(Just(Ending::Succeed)),
        events in events(CALENDARS, true),
    ) {
        compare(first, options, &script, &events)?;
    }
}

#[test]
fn a_clock_that_was_ahead_for_a_moment_stalls_no_job_even_across_a_restart() {
    for (index, restarts) in [0, 3, 6].into_iter().flat_map(|index| [(index, false), (index, true)])
    {
        let mut process = Process::new(true);
        process.define(trigger(index), PLAIN, QUICK);
        process.pass(10);
        let before = process.starts().len();
        process.set_wall_clock(at(5 * HOUR + 10));
        assert_eq!(process.starts().len(), before + 1, "one run makes up for the hours");
        if restarts {
            process.restart_after(0);
        }
        process.set_wall_clock(at(10));
        process.define(trigger(index), PLAIN, QUICK);
        process.pass(10);
        assert_eq!(process.starts().len(), before + 3, "trigger {index}: {:?}", process.starts());
    }
}

#[test]
fn a_lease_that_was_taken_while_the_clock_was_ahead_runs_out_all_the_same() {
    let mut process = Process::new(true);
    process.set_wall_clock(at(5 * HOUR));
    process.define(trigger(6), PLAIN, &[(DAY, Ending::Succeed)]);
    process.restart_after(0);
    process.set_wall_clock(at(0));
    process.define(trigger(6), PLAIN, QUICK);
    process.pass(35);
    assert_eq!(process.starts()[..2], [5 * HOUR, 30]);
    assert!(process.starts().len() > 2, "the schedule goes on");
}

#[test]
fn a_run_is_given_up_after_three_lost_leases_and_the_schedule_goes_on() {
    for is_manual in [false, true] {
        let (mut process, hourly) = (Process::new(true), || cron("@hourly"));
        let deadly = [(DAY, Ending::Succeed)];
        let mut job = process.define(hourly(), PLAIN, &deadly);
        if is_manual {
            assert!(job.pause() && job.run_now());
        }
        process.engine.advance(secs(HOUR));
        process.settle();
        for _ in 0..5 {
            process.restart_after(1);
            job = process.define(hourly(), PLAIN, &deadly);
            process.pass(40);
        }
        let attempts: Vec<_> = lock(&process.runs).iter().map(|run| run.2).collect();
        let status = job.status();
        assert_eq!(
            (attempts, status.failures, status.running_since, status.next_retry),
            (vec![1, 2, 3], 3, None, None)
        );
        assert_eq!(status.next_run, (!is_manual).then(|| at(2 * HOUR)));
    }
}

#[test]
fn no_run_is_made_up_for_after_the_triggers_end() {
    for (down_for, runs) in [(DAY + HOUR, 1), (33 * DAY, 0)] {
        let (mut process, daily) =
            (Process::new(true), || cron("@daily").until(at(DAY + 2 * HOUR)));
        process.define(daily(), PLAIN, QUICK);
        process.restart_after(down_for);
        let job = process.define(daily(), PLAIN, QUICK);
        assert_eq!((process.starts().len(), job.status().state), (runs, JobState::Finished));
    }
}

#[test]
fn a_nightly_job_is_not_made_up_for_at_noon() {
    for (back_at, starts, skipped) in [(HOUR, 3 * DAY + HOUR, 2), (12 * HOUR, 4 * DAY, 3)] {
        let (mut process, options) =
            (Process::new(true), Options { start_within: Some(2 * HOUR), ..PLAIN });
        process.define(cron("@daily"), options, QUICK);
        process.restart_after(3 * DAY + back_at);
        process.define(cron("@daily"), options, QUICK);
        process.engine.advance(secs(starts - 3 * DAY - back_at));
        process.settle();
        assert_eq!((process.starts(), lock(&process.runs)[0].3), (vec![starts], skipped));
    }
}

#[test]
fn a_trigger_that_panics_finishes_its_job_with_a_store_too() {
    struct Broken;

    impl Trigger for Broken {
        fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
            assert!(context.runs() == 0, "no calendar");
            Some(context.after(secs(1)))
        }

        fn text(&self) -> Option<String> {
            Some("broken".into())
        }
    }

    let [local, stored] = [false, true].map(|has_store| {
        let mut process = Process::new(has_store);
        let job = process.define(Broken, PLAIN, QUICK);
        process.pass(5);
        (job.status(), mem::take(&mut *lock(&process.failures)))
    });
    assert_eq!((stored.0.state, stored.0.failures, stored.1.len()), (JobState::Finished, 1, 1));
    assert_eq!(local, stored);
}
