//! Running a scenario under loom, and what is checked after each execution.

use super::{Rig, probe};
use crate::shard::Order;
use crate::sync::{self, alloc, epoch, local, stall};

/// Unless `LOOM_MAX_PREEMPTIONS` says otherwise.
const PREEMPTIONS: usize = 3;

/// Explores `scenario`. Every execution must free each entry and drop each closure exactly once.
pub(crate) fn explore(scenario: impl Fn() + Send + Sync + 'static) {
    explore_within(0, scenario);
}

/// The same with one preemption less.
pub(crate) fn explore_big(scenario: impl Fn() + Send + Sync + 'static) {
    explore_within(1, scenario);
}

/// Explores `scenario` under both orders, each time on a new rig that is stopped afterwards.
pub(crate) fn model(scenario: impl Fn(&Rig) + Clone + Send + Sync + 'static) {
    on_rigs(0, scenario);
}

/// The same with one preemption less, for a model that would take minutes.
pub(crate) fn big_model(scenario: impl Fn(&Rig) + Clone + Send + Sync + 'static) {
    on_rigs(1, scenario);
}

/// The same with three less, for a model that places its preemptions itself.
pub(crate) fn scripted_model(scenario: impl Fn(&Rig) + Clone + Send + Sync + 'static) {
    on_rigs(3, scenario);
}

/// A [`big_model`] for each of `cases`.
pub(crate) fn big_model_each<T: Copy + Send + Sync + 'static>(
    cases: impl IntoIterator<Item = T>,
    scenario: impl Fn(&Rig, T) + Copy + Send + Sync + 'static,
) {
    cases.into_iter().for_each(|case| big_model(move |rig| scenario(rig, case)));
}

/// A [`model`] for each of `cases`.
pub(crate) fn model_each<T: Copy + Send + Sync + 'static>(
    cases: impl IntoIterator<Item = T>,
    scenario: impl Fn(&Rig, T) + Copy + Send + Sync + 'static,
) {
    cases.into_iter().for_each(|case| model(move |rig| scenario(rig, case)));
}

/// A [`big_model`] on two shards, which only an engine that promises no order has.
pub(crate) fn two_shard_model(scenario: impl Fn(&Rig, &Rig) + Send + Sync + 'static) {
    explore_within(1, move || {
        let [first, second] = Rig::with_shards(Order::Loose, None);
        scenario(&first, &second);
        first.stop();
    });
}

fn explore_within(fewer_preemptions: usize, scenario: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    let bound = builder.preemption_bound.unwrap_or(PREEMPTIONS);
    builder.preemption_bound = Some(bound.saturating_sub(fewer_preemptions));
    builder.max_branches = 5_000;
    builder.check(move || {
        stall::disarm();
        scenario();
        local::clear();
        epoch::collect();
        sync::arc::assert_all_freed();
        alloc::assert_all_freed();
        probe::assert_all_dropped();
    });
}

fn on_rigs(fewer_preemptions: usize, scenario: impl Fn(&Rig) + Clone + Send + Sync + 'static) {
    for order in [Order::Loose, Order::Strict] {
        let scenario = scenario.clone();
        explore_within(fewer_preemptions, move || {
            let rig = Rig::new(order, None);
            scenario(&rig);
            rig.stop();
        });
    }
}
