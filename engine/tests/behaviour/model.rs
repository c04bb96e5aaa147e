//! A virtual engine against a list that is searched for its earliest deadline.

use crate::support::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shardwheel::{Tick, Timer};
use std::time::Duration;

/// Times are in microseconds.
#[derive(Clone, Copy, Debug)]
enum Step {
    Once(u64),
    /// A first delay, and a period for two more runs.
    Thrice(u64, u64),
    Cancel(usize),
    Reset(usize, u64),
    Advance(u64),
    AdvanceToNext,
}

#[derive(Clone, Copy)]
struct Pending {
    deadline: u64,
    /// Breaks ties: when it was scheduled, or came back from a run.
    order: usize,
    id: usize,
    period: u64,
    runs_left: u32,
}

#[derive(Default)]
struct Model {
    now: u64,
    orders: usize,
    pending: Vec<Pending>,
}

impl Model {
    fn add(&mut self, timer: Pending) {
        self.orders += 1;
        self.pending.push(Pending { order: self.orders, ..timer });
    }

    fn remove(&mut self, id: usize) -> Option<Pending> {
        let index = self.pending.iter().position(|timer| timer.id == id)?;
        Some(self.pending.swap_remove(index))
    }

    fn first(&self) -> Option<Pending> {
        self.pending.iter().copied().min_by_key(|timer| (timer.deadline, timer.order))
    }

    /// Returns the runs, as times and ids.
    fn advance_to(&mut self, target: u64) -> Vec<(u64, usize)> {
        let mut runs = Vec::new();
        while let Some(timer) = self.first().filter(|timer| timer.deadline <= target) {
            self.remove(timer.id);
            runs.push((timer.deadline, timer.id));
            if timer.runs_left > 1 {
                let deadline = timer.deadline + timer.period;
                self.add(Pending { deadline, runs_left: timer.runs_left - 1, ..timer });
            }
        }
        self.now = target;
        runs
    }
}

/// Small spans, which make ties, and spans around every power of two up to some days.
fn span() -> impl Strategy<Value = u64> {
    prop_oneof![0..4u64, (1..40u32, 0..3u64).prop_map(|(bits, near)| (1 << bits) + near - 1)]
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => span().prop_map(Step::Once),
        1 => (span(), span()).prop_map(|(first, period)| Step::Thrice(first, period.max(1))),
        1 => any::<usize>().prop_map(Step::Cancel),
        2 => (any::<usize>(), span()).prop_map(|(which, delay)| Step::Reset(which, delay)),
        1 => span().prop_map(Step::Advance),
        1 => Just(Step::AdvanceToNext),
    ]
}

fn check(steps: Vec<Step>) {
    let micros = Duration::from_micros;
    let (engine, mut model, log) = (simulated(), Model::default(), Log::new());
    let (start, mut timers) = (engine.now(), Vec::<Timer<()>>::new());
    for step in steps {
        let (id, scheduler, runs) = (timers.len(), engine.scheduler(), log.clone());
        let note = move || runs.push(((scheduler.now() - start).as_micros() as u64, id));
        let once = Pending { deadline: model.now, order: 0, id, period: 0, runs_left: 1 };
        match step {
            Step::Once(delay) => {
                timers.push(engine.schedule(micros(delay), note).unwrap());
                model.add(Pending { deadline: model.now + delay, ..once });
            }
            Step::Thrice(first, period) => {
                let mut runs_left = 3;
                let task = move |tick: &Tick| {
                    note();
                    runs_left -= 1;
                    if runs_left == 0 {
                        tick.stop();
                    }
                };
                let timer = engine.schedule_at_fixed_rate(micros(first), micros(period), task);
                timers.push(timer.unwrap());
                model.add(Pending { deadline: model.now + first, period, runs_left: 3, ..once });
            }
            Step::Cancel(_) | Step::Reset(..) if id == 0 => {}
            Step::Cancel(which) => {
                assert_eq!(timers[which % id].cancel(), model.remove(which % id).is_some());
            }
            Step::Reset(which, delay) => {
                let moved = model.remove(which % id);
                assert_eq!(timers[which % id].reset(micros(delay)), moved.is_some());
                let deadline = model.now + delay;
                model.pending.extend(moved.map(|timer| Pending { deadline, ..timer }));
            }
            Step::Advance(span) => {
                engine.advance(micros(span));
                assert_eq!(log.take(), model.advance_to(model.now + span));
            }
            Step::AdvanceToNext => {
                let next = model.first().map(|timer| timer.deadline);
                assert_eq!(engine.advance_to_next(), next.map(|next| start + micros(next)));
                assert_eq!(log.take(), model.advance_to(next.unwrap_or(model.now)));
            }
        }
        assert_eq!(engine.now(), start + micros(model.now));
    }
    assert_eq!(engine.stats().pending, model.pending.len() as u64);
    engine.advance(YEAR);
    assert_eq!(log.take(), model.advance_to(u64::MAX));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_virtual_engine_runs_what_the_model_runs(steps in prop::collection::vec(step(), 0..200)) {
        check(steps);
    }
}
