//! Random operations on a job, against a model that steps through the seconds.

use crate::support::{Rig, at, every};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Copy, Debug)]
enum Operation {
    Pass(u64),
    Pause,
    Resume,
    RunNow,
    Reschedule(u64),
}

/// A job at a fixed rate, whose runs take `duration`.
#[derive(Default)]
struct Model {
    now: u64,
    period: u64,
    duration: u64,
    due: u64,
    paused: bool,
    requests: u32,
    running_until: Option<u64>,
    /// The trigger started the run in progress, and has not been replaced since.
    in_scheduled_run: bool,
    skips_at_the_end: bool,
    starts: Vec<u64>,
}

impl Model {
    fn apply(&mut self, operation: Operation) {
        match operation {
            Operation::Pass(seconds) => {
                for _ in 0..seconds {
                    self.now += 1;
                    self.settle();
                }
            }
            Operation::Pause => self.paused = true,
            Operation::Resume if !self.paused => {}
            Operation::Resume => {
                (self.paused, self.skips_at_the_end) = (false, self.in_scheduled_run);
                self.skip_missed();
            }
            Operation::RunNow => self.requests += 1,
            Operation::Reschedule(period) if period == self.period => {}
            Operation::Reschedule(period) => {
                (self.period, self.due) = (period, self.now + period);
                (self.in_scheduled_run, self.skips_at_the_end) = (false, false);
            }
        }
        self.settle();
    }

    fn skip_missed(&mut self) {
        while self.due <= self.now {
            self.due += self.period;
        }
    }

    fn settle(&mut self) {
        while self.running_until.is_none_or(|end| end == self.now) {
            if self.skips_at_the_end {
                self.skip_missed();
            }
            (self.running_until, self.in_scheduled_run, self.skips_at_the_end) =
                (None, false, false);
            if self.requests > 0 {
                self.requests -= 1;
            } else if !self.paused && self.due <= self.now {
                (self.due, self.in_scheduled_run) = (self.due + self.period, true);
            } else {
                return;
            }
            self.starts.push(self.now);
            self.running_until = Some(self.now + self.duration);
        }
    }
}

fn operation() -> impl Strategy<Value = Operation> {
    prop_oneof![
        3 => (1..15u64).prop_map(Operation::Pass),
        1 => Just(Operation::Pause),
        2 => Just(Operation::Resume),
        1 => Just(Operation::RunNow),
        1 => (1..9u64).prop_map(Operation::Reschedule),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_job_does_what_the_model_does(
        period in 1..9u64,
        duration in 0..9u64,
        operations in prop::collection::vec(operation(), 1..40),
    ) {
        let rig = Rig::new();
        let job = match duration {
            0 => rig.jobs.add("a", every(period), rig.body()).unwrap(),
            _ => rig.jobs.add_async("a", every(period), rig.async_body(duration)).unwrap(),
        };
        let mut model = Model { period, duration, due: period, ..Model::default() };
        for operation in operations {
            match operation {
                Operation::Pass(seconds) => rig.pass(seconds),
                Operation::Pause => prop_assert_eq!(job.pause(), !model.paused),
                Operation::Resume => prop_assert_eq!(job.resume(), model.paused),
                Operation::RunNow => prop_assert!(job.run_now()),
                Operation::Reschedule(period) => job.reschedule(every(period)).unwrap(),
            }
            rig.pass(0);
            model.apply(operation);
            prop_assert_eq!(rig.starts(), std::mem::take(&mut model.starts));
            let next_run = (!model.paused && !model.in_scheduled_run).then(|| at(model.due));
            prop_assert_eq!(job.status().next_run, next_run);
        }
    }
}
