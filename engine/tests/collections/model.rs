//! Each collection against a sorted map.

use crate::YEAR;
use crate::subject::{Keyed, Subject};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shardwheel::TimerMap;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// A way from the present.
#[derive(Clone, Copy, Debug)]
enum Offset {
    Ahead(Duration),
    Back(Duration),
}

impl Offset {
    fn from(self, now: Instant) -> Instant {
        match self {
            Self::Ahead(distance) => now + distance,
            // Not every platform's instants go back far.
            Self::Back(distance) => now.checked_sub(distance).unwrap_or(now),
        }
    }
}

/// `Id`s are reduced to one that has been used, so many name an item that has gone.
#[derive(Clone, Debug)]
enum Step {
    Insert { offset: Offset, copies: u32, apart: Duration },
    Replace(Id, Offset),
    Reset(Id, Offset),
    Refresh(Id, Offset),
    Remove(Id),
    Peek,
    Evict(usize),
    Pop { offset: Offset, at_most: usize },
    FollowNextDeadline,
    DropMultiplesOf(usize),
    ShrinkToFit,
    Clone,
}

type Id = prop::sample::Index;

fn offset() -> impl Strategy<Value = Offset> {
    let nanos = |bits: u32| {
        (0..bits, any::<u64>()).prop_map(|(bits, any)| Duration::from_nanos(any % (1 << bits)))
    };
    let centuries = || (0..2_000u32).prop_map(|years| years * YEAR);
    prop_oneof![
        40 => nanos(36).prop_map(Offset::Ahead),
        6 => nanos(64).prop_map(Offset::Ahead),
        6 => nanos(36).prop_map(Offset::Back),
        1 => centuries().prop_map(Offset::Ahead),
        1 => centuries().prop_map(Offset::Back),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let copies = prop_oneof![400 => Just(1), 30 => 30..300u32, 1 => Just(9_000)];
    let apart = prop::sample::select(vec![0, 1, 700, 90_000]).prop_map(Duration::from_nanos);
    let at_most = prop_oneof![0..5usize, Just(usize::MAX)];
    prop_oneof![
        16 => (offset(), copies, apart).prop_map(|(offset, copies, apart)| Step::Insert { offset, copies, apart }),
        3 => (any::<Id>(), offset()).prop_map(|(id, offset)| Step::Replace(id, offset)),
        8 => (any::<Id>(), offset()).prop_map(|(id, offset)| Step::Reset(id, offset)),
        3 => (any::<Id>(), offset()).prop_map(|(id, offset)| Step::Refresh(id, offset)),
        6 => any::<Id>().prop_map(Step::Remove),
        6 => (offset(), at_most).prop_map(|(offset, at_most)| Step::Pop { offset, at_most }),
        6 => Just(Step::FollowNextDeadline),
        1 => (1..5usize).prop_map(Step::DropMultiplesOf),
        1 => Just(Step::ShrinkToFit),
        1 => Just(Step::Clone),
    ]
}

/// The first look at the earliest value changes how a collection sorts, so it comes only after a
/// stretch without any, and in half of the cases never.
fn steps() -> impl Strategy<Value = Vec<Step>> {
    let evicting = prop_oneof![
        8 => step(),
        1 => Just(Step::Peek),
        1 => prop_oneof![9 => 1..4usize, 1 => 1..400usize].prop_map(Step::Evict),
    ];
    let tail = prop_oneof![Just(Vec::new()), prop::collection::vec(evicting, 1..100)];
    (prop::collection::vec(step(), 0..150), tail).prop_map(|(head, tail)| [head, tail].concat())
}

struct Pair<S> {
    now: Instant,
    subject: S,
    sorted: BTreeSet<(Instant, usize)>,
    /// By id. `None` once the item has gone.
    deadlines: Vec<Option<Instant>>,
}

impl<S: Subject> Pair<S> {
    fn check(steps: Vec<Step>) {
        let (now, subject) = (Instant::now(), S::default());
        let mut pair = Self { now, subject, sorted: BTreeSet::new(), deadlines: Vec::new() };
        steps.into_iter().for_each(|step| pair.apply(step));
        let live = (0..pair.deadlines.len()).filter(|&id| pair.deadlines[id].is_some());
        assert_eq!(pair.subject.ids().collect::<BTreeSet<_>>(), live.collect());
        for (id, &deadline) in pair.deadlines.iter().enumerate() {
            assert_eq!(pair.subject.get(id), (deadline.map(|_| id), deadline));
        }
        if let Some(&(last, _)) = pair.sorted.last() {
            pair.pop(last, usize::MAX);
        }
        assert_eq!(pair.subject.next_deadline(), None);
    }

    fn apply(&mut self, step: Step) {
        let used = self.deadlines.len();
        match step {
            Step::Insert { offset, copies, apart } => {
                for copy in 0..copies {
                    self.deadlines.push(None);
                    // From both ends, so that they do not arrive sorted.
                    let steps = if copy % 2 == 0 { copy } else { copies - copy };
                    self.insert(self.deadlines.len() - 1, offset.from(self.now) + steps * apart);
                }
            }
            Step::Replace(..) | Step::Reset(..) | Step::Refresh(..) | Step::Remove(_)
                if used == 0 => {}
            Step::Replace(id, offset) => self.insert(id.index(used), offset.from(self.now)),
            Step::Reset(id, offset) => {
                let (id, deadline) = (id.index(used), offset.from(self.now));
                assert_eq!(self.subject.reset(id, deadline), self.deadlines[id].is_some());
                self.set(id, self.deadlines[id].and(Some(deadline)));
            }
            Step::Refresh(id, offset) => {
                let (id, deadline) = (id.index(used), offset.from(self.now));
                let is_unexpired = self.set(id, Some(deadline)) > Some(self.now);
                assert_eq!(self.subject.refresh(id, self.now, deadline), is_unexpired);
            }
            Step::Peek => _ = self.peek(),
            Step::Evict(count) => {
                for _ in 0..count {
                    let shown = self.peek();
                    assert_eq!(self.subject.pop_earliest(), shown);
                    shown.inspect(|&id| _ = self.set(id, None));
                }
            }
            Step::Remove(id) => {
                let id = id.index(used);
                assert_eq!(self.subject.remove(id), self.set(id, None).and(Some(id)));
            }
            Step::Pop { offset, at_most } => self.pop(offset.from(self.now), at_most),
            Step::FollowNextDeadline => {
                self.pop(self.subject.next_deadline().unwrap_or(self.now), usize::MAX);
            }
            Step::DropMultiplesOf(factor) => {
                self.subject.retain(|id| id % factor != 0);
                (0..used).step_by(factor).for_each(|id| _ = self.set(id, None));
            }
            Step::ShrinkToFit => self.subject.shrink_to_fit(),
            Step::Clone => self.subject = self.subject.clone(),
        }
        let (next, first) = (self.subject.next_deadline(), self.first());
        assert!(next.is_some() == first.is_some() && next <= first, "{next:?} for {first:?}");
        assert_eq!(self.subject.ids().len(), self.sorted.len());
    }

    fn insert(&mut self, id: usize, deadline: Instant) {
        self.subject.insert(id, deadline);
        self.set(id, Some(deadline));
    }

    fn pop(&mut self, now: Instant, at_most: usize) {
        self.now = now;
        for _ in 0..at_most {
            let due = self.first().filter(|&first| first <= now);
            let popped = self.subject.pop_expired(now);
            assert_eq!(popped.map(|id| self.set(id, None).expect("a live item")), due);
            if popped.is_none() {
                assert!(
                    self.subject.next_deadline().is_none_or(|next| next > now),
                    "it would spin"
                );
                return;
            }
        }
    }

    fn peek(&mut self) -> Option<usize> {
        let (id, deadline) = self.subject.peek_earliest().unzip();
        assert_eq!(deadline, self.first());
        assert_eq!(id.map(|id| self.deadlines[id].expect("a live item")), deadline);
        id
    }

    fn first(&self) -> Option<Instant> {
        self.sorted.first().map(|first| first.0)
    }

    /// Returns the deadline from before.
    fn set(&mut self, id: usize, deadline: Option<Instant>) -> Option<Instant> {
        let before = std::mem::replace(&mut self.deadlines[id], deadline);
        if let Some(before) = before {
            self.sorted.remove(&(before, id));
        }
        self.sorted.extend(deadline.map(|deadline| (deadline, id)));
        before
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_queue_does_what_a_sorted_map_would(steps in steps()) {
        Pair::<Keyed>::check(steps);
    }

    #[test]
    fn a_map_does_what_a_sorted_map_would(steps in steps()) {
        Pair::<TimerMap<_, _>>::check(steps);
    }
}
