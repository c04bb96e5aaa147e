//! The wheel against a sorted map.

use crate::clock::Moment;
use crate::wheel::{Budget, ItemStore, Place, Time, Wheel};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

struct Probe {
    id: usize,
    deadline: Cell<Moment>,
    place: Cell<Place>,
}

impl Probe {
    fn new(id: usize, deadline: Moment) -> Rc<Self> {
        Rc::new(Self { id, deadline: Cell::new(deadline), place: Cell::new(Place(Place::LIMIT)) })
    }

    fn key(&self) -> (Moment, usize) {
        (self.deadline.get(), self.id)
    }
}

struct Probes;

impl ItemStore<Rc<Probe>> for Probes {
    const DISORDER: u64 = 64;

    fn deadline(&self, probe: &Rc<Probe>) -> Time {
        Time(probe.deadline.get().micros())
    }

    fn set_place(&mut self, probe: &Rc<Probe>, place: Place) {
        probe.place.set(place);
    }

    fn prefetch(&self, _: &Rc<Probe>) {}
}

/// A way from now: to a slot boundary of some level and a step beside it, or just anywhere.
#[derive(Clone, Copy, Debug)]
enum Leap {
    Boundary { level: u32, slots: u64, beside: i64 },
    Micros(u64),
}

impl Leap {
    fn from(self, now: Moment) -> Moment {
        let micros = match self {
            Self::Boundary { level, slots, beside } => {
                let shift = 6 * level;
                (((now.micros() >> shift) + slots) << shift).saturating_add_signed(beside)
            }
            Self::Micros(micros) => now.micros().saturating_add(micros),
        };
        Moment::from_micros(micros).max(now)
    }
}

#[derive(Clone, Debug)]
enum Step {
    Insert { leap: Leap, copies: usize, apart: u64 },
    Remove(usize),
    Postpone(usize, Leap),
    Advance(Leap, Budget),
    AdvanceToNextWork,
}

fn leap(levels: u32) -> impl Strategy<Value = Leap> {
    let slots = prop::sample::select(vec![0, 1, 2, 3, 63, 64, 65, 127, 128, 129]);
    prop_oneof![
        (0..levels, slots, -1..=1i64).prop_map(|(level, slots, beside)| Leap::Boundary {
            level,
            slots,
            beside
        }),
        (0..=6 * levels, any::<u64>()).prop_map(|(bits, any)| Leap::Micros(any % (1 << bits))),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let budget = (1..200usize, 1..200usize).prop_map(|(due, moves)| Budget { due, moves });
    let copies = prop_oneof![9 => Just(1), 1 => 30..300usize];
    prop_oneof![
        12 => (leap(9), copies, 0..40u64).prop_map(|(leap, copies, apart)| Step::Insert { leap, copies, apart }),
        6 => any::<usize>().prop_map(Step::Remove),
        3 => (any::<usize>(), leap(9)).prop_map(|(which, leap)| Step::Postpone(which, leap)),
        6 => (leap(4), budget.clone()).prop_map(|(leap, budget)| Step::Advance(leap, budget)),
        1 => (leap(9), budget).prop_map(|(leap, budget)| Step::Advance(leap, budget)),
        6 => Just(Step::AdvanceToNextWork),
    ]
}

struct Pair {
    now: Moment,
    wheel: Wheel<Rc<Probe>, Probes>,
    model: BTreeMap<(Moment, usize), Rc<Probe>>,
    inserted: usize,
}

impl Pair {
    fn apply(&mut self, step: Step) {
        match step {
            Step::Insert { leap, copies, apart } => {
                for copy in 0..copies as u64 {
                    let deadline = Moment::from_micros(leap.from(self.now).micros() + copy * apart);
                    self.inserted += 1;
                    let probe = Probe::new(self.inserted, deadline);
                    self.model.insert(probe.key(), Rc::clone(&probe));
                    self.wheel.insert(probe);
                }
            }
            Step::Remove(which) => {
                if let Some(probe) = self.take_from_model(which) {
                    assert_eq!(self.wheel.remove(probe.place.get()).id, probe.id);
                }
            }
            Step::Postpone(which, leap) => {
                if let Some(probe) = self.take_from_model(which) {
                    probe.deadline.set(leap.from(probe.deadline.get()));
                    self.model.insert(probe.key(), probe);
                }
            }
            Step::Advance(leap, budget) => self.advance(leap.from(self.now), budget),
            Step::AdvanceToNextWork if self.model.is_empty() => {}
            Step::AdvanceToNextWork => self.advance(self.wheel.next_work(), Budget::UNLIMITED),
        }
        let first = self.model.keys().next().map_or(Moment::NEVER, |key| key.0);
        assert!(self.wheel.next_work() <= first);
    }

    fn take_from_model(&mut self, which: usize) -> Option<Rc<Probe>> {
        let key = *self.model.keys().nth(which.checked_rem(self.model.len())?)?;
        self.model.remove(&key)
    }

    fn advance(&mut self, to: Moment, budget: Budget) {
        self.now = to.clamp(self.now, Moment::LAST);
        let mut fired = Vec::new();
        while self.wheel.next_work() <= self.now {
            let before = fired.len();
            self.wheel.expire(self.now, budget, |probe| fired.push(probe.key()));
            assert!(fired.len() - before <= budget.due);
        }
        let mut latest = Moment::ZERO;
        for &(deadline, _) in &fired {
            assert!(
                latest.micros() <= deadline.micros() + Probes::DISORDER,
                "out of order: {fired:?}"
            );
            latest = latest.max(deadline);
        }
        fired.sort();
        let later = self.model.split_off(&(self.now, usize::MAX));
        assert_eq!(
            fired,
            std::mem::replace(&mut self.model, later).into_keys().collect::<Vec<_>>()
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn fires_what_a_sorted_map_would(start in leap(8), steps in prop::collection::vec(step(), 1..120)) {
        let now = start.from(Moment::ZERO);
        let mut pair = Pair { now, wheel: Wheel::new(now, Probes), model: BTreeMap::new(), inserted: 0 };
        steps.into_iter().for_each(|step| pair.apply(step));
        pair.advance(Moment::LAST, Budget::UNLIMITED);
        prop_assert_eq!(pair.wheel.iter().count(), pair.model.len());
    }
}

#[test]
fn a_large_slot_cascades_early_and_in_slices_and_holds_up_nothing() {
    const COUNT: usize = 10_000;
    let (deadline, slice) = (Moment::from_micros(10_000_000), Budget { due: 1, moves: 100 });
    let mut wheel = Wheel::new(Moment::ZERO, Probes);
    (0..COUNT).for_each(|id| wheel.insert(Probe::new(id, deadline)));

    let now = wheel.next_work();
    assert!(deadline.since(now).as_millis() >= 262, "a whole slot's width ahead");
    wheel.expire(now, slice, |_| panic!("nothing is due"));
    assert_eq!(wheel.next_work(), now, "one slice does not finish the cascade");

    let (soon, mut fired) = (now.after(Moment::UNIT), Vec::new());
    wheel.insert(Probe::new(COUNT, soon));
    wheel.expire(soon, slice, |probe| fired.push(probe.id));
    assert_eq!(fired, [COUNT]);
}

/// Another thread may move a deadline between any two reads.
#[test]
fn a_deadline_that_changes_at_every_read_loses_nothing() {
    struct Restless(RefCell<fastrand::Rng>);

    impl ItemStore<usize> for Restless {
        const DISORDER: u64 = Probes::DISORDER;

        fn deadline(&self, _: &usize) -> Time {
            let mut random = self.0.borrow_mut();
            let bits = random.u32(..40);
            Time(random.u64(..1 << bits))
        }

        fn set_place(&mut self, _: &usize, _: Place) {}

        fn prefetch(&self, _: &usize) {}
    }

    let store = Restless(RefCell::new(fastrand::Rng::with_seed(1)));
    let (mut wheel, mut fired) = (Wheel::new(Moment::ZERO, store), Vec::new());
    (0..20_000).for_each(|id| wheel.insert(id));
    while wheel.next_work() < Moment::NEVER {
        wheel.expire(wheel.next_work(), Budget { due: 7, moves: 50 }, |id| fired.push(id));
    }
    fired.sort_unstable();
    assert!(fired.into_iter().eq(0..20_000));
}

#[test]
fn extract_leaves_the_rest_in_order_and_removable() {
    let deadline = Moment::from_micros(1_000);
    let probes: Vec<_> = (0..300).map(|id| Probe::new(id, deadline)).collect();
    let (mut wheel, mut fired) = (Wheel::new(Moment::ZERO, Probes), Vec::new());
    probes.iter().for_each(|probe| wheel.insert(Rc::clone(probe)));

    let odd = wheel.extract(|probe| probe.id % 2 == 1);
    assert!(odd.iter().map(|probe| probe.id).eq((1..300).step_by(2)));
    assert_eq!(wheel.remove(probes[298].place.get()).id, 298);
    wheel.expire(deadline, Budget::UNLIMITED, |probe| fired.push(probe.id));
    assert!(fired.into_iter().eq((0..298).step_by(2)));
}
