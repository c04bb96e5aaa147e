use crate::support::{Log, Rig, at, every, secs};
use shardwheel::{FixedDelay, Job, JobState, Retry, Tick, Trigger};
use std::time::{Duration, SystemTime};

/// A job that always fails, and the scheduled time and the number of each attempt.
fn failing(rig: &Rig, trigger: impl Trigger, retry: Retry) -> (Job, Log<(SystemTime, u32)>) {
    let (note, attempts) = (rig.body(), Log::new());
    let log = attempts.clone();
    let job = rig.jobs.job("a", trigger).retry(retry).run(move |tick: &Tick| {
        note(tick);
        log.push((tick.scheduled_wall(), tick.attempt()));
        Err::<(), _>("down")
    });
    (job.unwrap(), attempts)
}

#[test]
fn pauses_double_up_to_their_cap_and_every_attempt_has_the_same_time() {
    let rig = Rig::new();
    let (job, attempts) =
        failing(&rig, every(100), Retry::exponential(secs(1), 6).max_pause(secs(5)));
    rig.pass(102);
    assert_eq!((job.status().next_retry, job.status().next_run), (Some(at(103)), Some(at(200))));
    rig.pass(98);
    assert_eq!(rig.starts(), [100, 101, 103, 107, 112, 117, 200]);
    let expected: Vec<_> = (1..=6).map(|n| (at(100), n)).chain([(at(200), 1)]).collect();
    assert_eq!(attempts.take(), expected);
}

#[test]
fn retries_never_shift_the_schedule_or_use_up_its_runs() {
    let triggers: [Box<dyn Trigger>; 2] =
        [Box::new(every(10)), Box::new(FixedDelay::new(secs(10), secs(10)))];
    for trigger in triggers {
        let rig = Rig::new();
        let (job, _) = failing(&rig, trigger.take(2), Retry::exponential(secs(4), 3));
        rig.pass(100);
        assert_eq!(rig.starts(), [10, 14, 20, 24, 32]);
        assert_eq!(job.status().state, JobState::Finished);
    }
}

#[test]
fn a_success_ends_the_retries() {
    let rig = Rig::new();
    let job = rig.jobs.job("a", every(100)).retry(Retry::exponential(secs(1), 9));
    let job = job.run(|tick| assert!(tick.attempt() == 3)).unwrap();
    rig.pass(199);
    let status = job.status();
    assert_eq!((status.runs, status.failures, status.last_success), (3, 2, Some(at(103))));
}

#[test]
fn jitter_takes_up_to_half_off_a_pause() {
    let rig = Rig::new();
    let retry = Retry::exponential(secs(10), 200).max_pause(secs(10)).jitter();
    failing(&rig, every(1).take(1), retry);
    rig.engine.advance(secs(3000));
    let pauses: Vec<_> = rig.exact_starts().windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert_eq!(pauses.len(), 199);
    assert!(pauses.iter().all(|pause| (secs(5)..=secs(10)).contains(pause)));
    assert!(
        pauses.iter().any(|&pause| pause < secs(7)) && pauses.iter().any(|&pause| pause > secs(8))
    );
}

#[test]
fn any_numbers_are_valid() {
    let endless = Retry::exponential(Duration::MAX, u32::MAX).jitter();
    for (retry, runs) in
        [(endless, 1), (Retry::exponential(secs(0), 0), 1), (Retry::exponential(secs(0), 150), 150)]
    {
        let rig = Rig::new();
        let (job, _) = failing(&rig, every(1).take(1), retry);
        rig.pass(9);
        assert_eq!(job.status().runs, runs);
    }
}

#[test]
fn a_manual_run_does_not_displace_a_retry() {
    let rig = Rig::new();
    let (job, attempts) = failing(&rig, every(100), Retry::exponential(secs(10), 2));
    rig.pass(101);
    job.run_now();
    rig.pass(50);
    assert_eq!(attempts.take(), [(at(100), 1), (at(101), 1), (at(100), 2)]);
}

#[test]
fn a_pause_holds_the_retries_of_the_schedule_but_not_of_a_manual_run() {
    let rig = Rig::new();
    let (job, _) = failing(&rig, every(100), Retry::exponential(secs(10), 2));
    rig.pass(101);
    job.pause();
    rig.pass(19);
    assert_eq!(rig.starts(), [100]);
    job.resume();
    rig.pass(5);
    assert_eq!(rig.starts(), [120]);
    job.pause();
    job.run_now();
    rig.pass(50);
    assert_eq!(rig.starts(), [125, 135]);
}

#[test]
fn a_seed_repeats_the_jitter() {
    let starts = |seed| {
        let rig = Rig::new();
        failing(&rig, every(1).take(1), Retry::exponential(secs(10), 6).jitter().seed(seed));
        rig.engine.advance(secs(3000));
        rig.exact_starts()
    };
    assert_eq!(starts(1), starts(1));
    assert_ne!(starts(1), starts(2));
}
