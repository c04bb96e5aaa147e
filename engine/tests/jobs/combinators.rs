use crate::support::{Log, Rig, at, every, secs};
use shardwheel::{Due, FixedDelay, JobState, ScheduleErrorKind, Trigger, TriggerContext};
use std::collections::BTreeSet;
use std::time::Duration;

/// The starts of a plain repeating task within `seconds`.
fn starts(trigger: impl Trigger, seconds: u64) -> Vec<Duration> {
    let rig = Rig::new();
    rig.engine.schedule_repeating(trigger, rig.body()).unwrap().detach();
    rig.engine.advance(secs(seconds));
    rig.exact_starts()
}

/// Asks its trigger twice each time, as the engine does after a correction of the wall clock.
struct AskTwice<T>(T);

impl<T: Trigger> Trigger for AskTwice<T> {
    fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
        self.0.next(context);
        self.0.next(context)
    }
}

#[test]
fn take_counts_runs_and_not_calls() {
    assert_eq!(starts(every(10).take(3), 100), [10, 20, 30].map(secs));
    assert_eq!(starts(AskTwice(every(10).take(3)), 100), [10, 20, 30].map(secs));
}

#[test]
fn take_does_not_count_what_a_pause_left_out() {
    let rig = Rig::new();
    let job = rig.jobs.add("a", every(10).take(3), rig.body()).unwrap();
    rig.pass(15);
    job.pause();
    rig.pass(60);
    job.resume();
    rig.pass(60);
    assert_eq!((rig.starts(), job.status().state), (vec![10, 80, 90], JobState::Finished));
}

#[test]
fn take_counts_from_when_it_is_first_asked() {
    struct Then<A, B>(A, B);

    impl<A: Trigger, B: Trigger> Trigger for Then<A, B> {
        fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
            self.0.next(context).or_else(|| self.1.next(context))
        }
    }

    assert_eq!(starts(Then(every(1).take(2), every(10).take(2)), 100), [1, 2, 12, 22].map(secs));
}

#[test]
fn until_includes_its_end() {
    assert_eq!(starts(every(10).until(at(30)), 100), [10, 20, 30].map(secs));
    assert_eq!(starts(every(10).until(at(29)), 100), [10, 20].map(secs));
}

#[test]
fn wrappers_pass_on_a_refusal() {
    let rig = Rig::new();
    let refusal = |trigger: Box<dyn Trigger>| {
        rig.engine.schedule_repeating(trigger, |_| ()).unwrap_err().kind()
    };
    let zero = every(0).jitter(secs(1)).take(1).until(at(9));
    assert_eq!(refusal(Box::new(zero)), ScheduleErrorKind::ZeroPeriod);
    assert_eq!(refusal(Box::new(every(1).take(0))), ScheduleErrorKind::NeverDue);
    assert_eq!(refusal(Box::new(every(9).until(at(8)))), ScheduleErrorKind::NeverDue);
}

#[test]
fn jitter_on_a_fixed_rate_does_not_drift() {
    for max in [3, 10, 35] {
        let jittered = || every(10).jitter(secs(max)).seed(max);
        let nested = every(10).jitter(secs(1)).seed(1).jitter(secs(max - 1)).seed(2);
        let triggers: [Box<dyn Trigger>; 3] =
            [Box::new(jittered()), Box::new(AskTwice(jittered())), Box::new(nested)];
        for trigger in triggers {
            let starts = starts(trigger.take(1000), 20_000);
            let delays: BTreeSet<_> = (1..).zip(&starts).map(|(n, &t)| t - secs(10 * n)).collect();
            assert_eq!(starts.len(), 1000);
            assert!(delays.len() > 900);
            assert!((secs(max) * 4 / 5..=secs(max)).contains(delays.last().unwrap()));
        }
    }
}

#[test]
fn jitter_only_lengthens_a_fixed_delay() {
    let starts = starts(FixedDelay::new(secs(10), secs(10)).jitter(secs(5)).seed(1), 1000);
    assert!(starts.len() > 60);
    assert!(starts.windows(2).all(|pair| (secs(10)..=secs(15)).contains(&(pair[1] - pair[0]))));
}

#[test]
fn a_seed_repeats_the_delays_and_clones_without_one_differ() {
    let trigger = every(10).jitter(secs(9));
    let seeded = |seed| starts(trigger.clone().seed(seed), 100);
    assert_eq!(seeded(1), seeded(1));
    assert_ne!(seeded(1), seeded(2));
    assert_ne!(starts(trigger.clone(), 100), starts(trigger, 100));
}

#[test]
fn any_jitter_is_valid() {
    assert_eq!(starts(every(10).jitter(Duration::ZERO), 20), [10, 20].map(secs));
    assert_eq!(starts(every(10).jitter(Duration::MAX).seed(1), 1000), []);
}

#[test]
fn jitter_keeps_its_rate_across_a_pause_and_replays_nothing() {
    for seed in 0..20 {
        let rig = Rig::new();
        let job = rig.jobs.add("a", every(10).jitter(secs(4)).seed(seed), rig.body()).unwrap();
        job.pause();
        rig.engine.advance(secs(1002));
        job.resume();
        rig.engine.advance(secs(97));
        let starts = rig.exact_starts();
        assert!((9..=10).contains(&starts.len()));
        assert!(starts.iter().all(|&start| start > secs(1002) && start.as_secs() % 10 < 4));
    }
}

#[test]
fn a_due_can_be_read_on_either_clock() {
    struct Probe(Log<()>);

    impl Trigger for Probe {
        fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
            let now = context.now();
            let steady = context.after(secs(5)).after_skipping(2).delayed_by(secs(1));
            assert_eq!((steady.instant(), steady.wall_time()), (Some(now + secs(6)), None));
            assert_eq!((steady.skipped(), context.wall_time_of(steady)), (2, at(106)));
            assert_eq!(context.wall_time_of(Due::at(now - secs(1))), at(99));

            let wall = Due::at_wall(at(105)).delayed_by(secs(1));
            assert_eq!((wall.instant(), wall.wall_time()), (None, Some(at(106))));
            assert_eq!(context.instant_of(wall), now + secs(6));
            assert_eq!(context.instant_of(Due::at_wall(at(99))), now - secs(1));
            assert!(wall.delayed_by(Duration::MAX).wall_time() > Some(at(500 * 365 * 86_400)));
            self.0.push(());
            Some(wall)
        }
    }

    let (rig, asked) = (Rig::new(), Log::new());
    rig.engine.advance(secs(100));
    rig.engine.schedule_repeating(Probe(asked.clone()), |_| ()).unwrap().detach();
    assert_eq!(asked.take().len(), 1);
}

#[test]
fn a_wrapper_that_only_has_next_keeps_stop_on_panic() {
    /// It does not even pass the inner trigger's answer on.
    struct Bare<T>(T);

    impl<T: Trigger> Trigger for Bare<T> {
        fn next(&mut self, context: &TriggerContext<'_>) -> Option<Due> {
            self.0.next(context).map(|due| Due::at(context.instant_of(due)))
        }
    }

    let (rig, trigger) = (Rig::new(), || Bare(every(1).stop_on_panic()));
    let task = rig.engine.schedule_repeating(trigger(), |_| panic!("corrupt")).unwrap();
    let job = rig.jobs.add("a", trigger(), |_| panic!("corrupt")).unwrap();
    rig.pass(10);
    assert_eq!((rig.engine.stats().panicked, job.status().state), (2, JobState::Finished));
    assert!(task.join().unwrap_err().is_panic());
}

#[test]
fn jitter_and_until_give_the_last_run_by_the_end_in_either_order() {
    for seed in 0..50 {
        let (rate, max, end) = (every(3600), secs(600), at(3 * 3600 + 60));
        let inside = starts(rate.jitter(max).seed(seed).until(end), 20_000);
        let outside = starts(rate.until(end).jitter(max).seed(seed), 20_000);
        assert_eq!((inside.len(), &inside), (3, &outside));
        assert!((secs(3 * 3600)..=secs(3 * 3600 + 60)).contains(&inside[2]));
    }
}

#[test]
fn take_does_not_count_what_next_in_adds() {
    let rig = Rig::new();
    let (note, mut retries) = (rig.body(), 0..2);
    let task = rig.engine.schedule_repeating(every(10).take(3), move |tick| {
        note(tick);
        retries.next().inspect(|_| tick.clone().next_in(secs(1)));
    });
    task.unwrap().detach();
    rig.pass(100);
    assert_eq!(rig.starts(), [10, 11, 12, 22, 32]);
}

#[test]
fn a_task_learns_its_scheduled_time_without_the_jitter() {
    let (rig, times) = (Rig::new(), Log::new());
    let seen = times.clone();
    let task = rig.engine.schedule_repeating(every(10).jitter(secs(9)).seed(1), move |tick| {
        seen.push((tick.scheduled_wall(), tick.attempt(), tick.lateness()));
    });
    task.unwrap().detach();
    rig.pass(29);
    assert_eq!(times.take(), [10, 20].map(|time| (at(time), 1, Duration::ZERO)));
}

#[test]
fn the_built_in_triggers_have_a_text() {
    let millis = Duration::from_millis;
    let skipping = every(5400).missed_runs(shardwheel::MissedRuns::Skip).jitter(millis(1500));
    assert_eq!(skipping.text().unwrap(), "every 1h30m; skip missed runs; jitter 1s500ms");
    let pause = FixedDelay::new(secs(0), secs(86_400)).take(2).until(at(7) + millis(1));
    let text = "fixed delay 1d; first after 0s; take 2; until Unix time 7s1ms; stop on panic";
    assert_eq!(pause.stop_on_panic().text().unwrap(), text);
    assert_eq!(every(1).jitter(secs(0)).text(), every(1).text());
    assert_eq!(AskTwice(every(1)).take(1).text(), None);
}

/// Users' tests have such times written into them.
#[test]
fn a_seed_gives_the_same_delays_in_every_release() {
    let starts = starts(every(10).jitter(secs(5)).seed(1), 46);
    assert_eq!(starts.iter().map(Duration::as_secs).collect::<Vec<_>>(), [12, 22, 30, 40]);
}
