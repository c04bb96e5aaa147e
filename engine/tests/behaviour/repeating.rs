use crate::support::*;
use shardwheel::{
    Due, Engine, FixedRate, MissedRuns, ScheduleErrorKind, Tick, TimerHandle, Trigger,
    TriggerContext, wait_interrupted,
};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

#[test]
fn a_fixed_rate_does_not_drift_whatever_the_period() {
    let engine = simulated();
    let (start, period, log) = (engine.now(), Duration::from_nanos(333_333_333), Log::new());
    let deadlines = log.clone();
    let task = move |tick: &Tick| {
        deadlines.push(tick.scheduled());
        wait_interrupted(ms(7));
    };
    engine.schedule_at_fixed_rate(period, period, task).unwrap().detach();
    engine.advance(3_000 * period);
    assert_eq!(log.take(), (1..=3_000).map(|run| start + run * period).collect::<Vec<_>>());
}

#[test]
fn a_fixed_delay_counts_from_the_end_of_the_run() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    let mark = line.marker();
    let task = move |_: &Tick| {
        mark();
        wait_interrupted(ms(4));
    };
    engine.schedule_with_fixed_delay(ms(1), ms(10), task).unwrap().detach();
    engine.advance(ms(50));
    assert_eq!(line.take(), [1, 15, 29, 43]);
}

#[test]
fn missed_runs_follow_the_policy() {
    // Each run: when it started, how late that was, and how many were skipped before it.
    let cases: [(_, &[_]); 3] = [
        (MissedRuns::Burst, &[(45, 25, 0), (45, 15, 0), (45, 5, 0), (50, 0, 0)]),
        (MissedRuns::Skip, &[(50, 0, 3)]),
        (MissedRuns::Delay, &[(45, 0, 0), (55, 0, 0)]),
    ];
    for (policy, expected) in cases {
        let engine = simulated();
        let (line, log) = (Timeline::new(&engine), Log::new());
        let runs = log.clone();
        let task = move |tick: &Tick| match line.now() {
            10 => _ = wait_interrupted(ms(35)),
            now => runs.push((now, tick.lateness().as_millis(), tick.skipped())),
        };
        let rate = FixedRate::new(ms(10), ms(10)).missed_runs(policy);
        engine.schedule_repeating(rate, task).unwrap().detach();
        engine.advance(ms(56));
        assert_eq!(log.take(), expected, "{policy:?}");
    }
}

#[test]
fn a_far_timer_costs_a_periodic_one_no_run_at_any_level_of_the_wheel() {
    let engine = simulated();
    let never = engine.schedule(Duration::MAX, || ()).unwrap();
    // From 333 ms up, each period takes 300 runs, which passes boundaries of ever higher levels.
    for period in (0..6).map(|level| ms(333) * 40u32.pow(level)) {
        let before = engine.stats().completed;
        let task = engine.schedule_at_fixed_rate(period, period, |tick| {
            assert_eq!(tick.lateness(), Duration::ZERO);
        });
        engine.advance(300 * period);
        assert!(task.unwrap().cancel());
        assert_eq!(engine.stats().completed - before, 300);
    }
    assert!(never.cancel());
}

#[test]
fn a_zero_period_is_refused_and_the_closure_comes_back() {
    let engine = simulated();
    let payload = Arc::new(());
    let held = Arc::clone(&payload);
    let task = move |_: &Tick| drop(Arc::clone(&held));
    let error = engine.schedule_at_fixed_rate(ms(1), Duration::ZERO, task).unwrap_err();
    assert_eq!(error.kind(), ScheduleErrorKind::ZeroPeriod);
    let error = engine.schedule_with_fixed_delay(ms(1), Duration::ZERO, error.into_task());
    let error = error.unwrap_err();
    assert!(error.to_string().contains("must not be zero"));
    assert_eq!((Arc::strong_count(&payload), engine.stats().refused), (2, 2));
}

#[test]
fn next_in_makes_a_backoff_and_stop_ends_it() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    let (mark, mut pause) = (line.marker(), ms(1));
    let task = move |tick: &Tick| {
        mark();
        pause *= 2;
        if pause > ms(16) {
            tick.stop();
        }
        tick.next_in(pause);
    };
    let task = engine.schedule_with_fixed_delay(Duration::ZERO, HOUR, task).unwrap();
    engine.advance(YEAR);
    assert_eq!(line.take(), [0, 2, 6, 14, 30]);
    assert!(!task.cancel());
    task.join().unwrap();
}

#[test]
fn a_task_may_reset_and_cancel_itself_during_a_run() {
    let engine = simulated();
    let (line, own) = (Timeline::new(&engine), Arc::new(OnceLock::<TimerHandle>::new()));
    let (clock, mark, itself) = (line.clone(), line.marker(), Arc::clone(&own));
    let task = move |_: &Tick| {
        mark();
        match clock.now() {
            10 => assert!(itself.get().unwrap().reset(ms(3))),
            23 => assert!(itself.get().unwrap().cancel()),
            _ => {}
        }
    };
    let task = engine.schedule_at_fixed_rate(ms(10), ms(10), task).unwrap();
    own.set(task.handle()).unwrap();
    engine.advance(HOUR);
    assert_eq!(line.take(), [10, 13, 23]);
    assert!(task.join().unwrap_err().is_cancelled());
    assert_eq!(engine.stats().panicked, 0);
}

#[test]
fn a_cancel_during_a_run_lets_it_end_and_starts_no_other() {
    let engine = Engine::new().unwrap();
    let ((started, runs), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let task = move |_: &Tick| {
        started.send(()).unwrap();
        released.recv().unwrap_err();
    };
    let task = engine.schedule_at_fixed_rate(Duration::ZERO, ms(1), task).unwrap();
    runs.recv().unwrap();
    assert!(task.cancel() && !task.cancel() && !task.reset(ms(1)) && !task.is_finished());
    drop(release);
    assert!(outcome(task).unwrap_err().is_cancelled());
    assert_eq!(runs.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}

#[test]
fn runs_never_overlap_however_they_are_hurried() {
    let engine = Engine::builder().workers(4).build().unwrap();
    let (running, runs) = (AtomicBool::new(false), Arc::new(AtomicU64::new(0)));
    let count = Arc::clone(&runs);
    let task = move |_: &Tick| {
        assert!(!running.swap(true, SeqCst));
        if count.fetch_add(1, SeqCst) % 100 == 0 {
            std::thread::sleep(ms(2)); // Long enough for other threads to be called.
        }
        running.store(false, SeqCst);
    };
    let rate = FixedRate::new(Duration::ZERO, Duration::from_nanos(1)).stop_on_panic();
    let task = engine.schedule_repeating(rate, task).unwrap();
    while runs.load(SeqCst) < 2_000 {
        assert!(task.reset(Duration::ZERO));
        std::thread::yield_now();
    }
    assert!(task.cancel());
}

struct Pauses(Vec<u64>);

impl Trigger for Pauses {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        self.0.pop().map(|pause| context.after(ms(pause)))
    }
}

#[test]
fn a_trigger_of_ones_own_decides_each_run_and_the_end() {
    let engine = simulated();
    let line = Timeline::new(&engine);
    let mark = line.marker();
    let boxed: Box<dyn Trigger> = Box::new(Pauses(vec![30, 0, 5]));
    let task = engine.schedule_repeating(boxed, move |_| mark()).unwrap();
    engine.advance(HOUR);
    assert_eq!(line.take(), [5, 5, 35]);
    task.join().unwrap();

    let error = engine.schedule_repeating(Pauses(vec![]), |_| ()).unwrap_err();
    assert_eq!(error.kind(), ScheduleErrorKind::NeverDue);
}
