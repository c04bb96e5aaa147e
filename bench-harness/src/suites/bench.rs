//! Runs the contenders of one suite in turn, round after round.

use crate::jvm::{Jvm, JvmPeer};
use crate::report::{Column, Finding, Point, Row};
use nix::unistd::alarm;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};

/// A round that takes this many seconds hangs. `SIGALRM` then ends its process.
pub(super) const ROUND_LIMIT: u32 = 90;

/// How many rounds a tail is the median of. The system decides any one of them.
pub(super) const TAIL_ROUNDS: usize = 9;

/// One contender's way to measure one round of `N` figures.
pub(super) type Entrant<'a, const N: usize> = (Column, Box<dyn Fn() -> [f64; N] + 'a>);

/// The figures of each contender's rounds.
pub(super) type Rounds<const N: usize> = BTreeMap<Column, Vec<[f64; N]>>;

/// The three Rust contenders as entrants. `$measure` sees each one's type as `$contender`.
macro_rules! rust_entrants {
    (|$contender:ident| $measure:expr) => {
        vec![
            rust_entrants!(Shardwheel, shardwheel::Engine, $contender, $measure),
            rust_entrants!(Heap, $crate::contenders::LockedHeap, $contender, $measure),
            rust_entrants!(Tokio, $crate::contenders::Tokio, $contender, $measure),
        ]
    };
    ($column:ident, $type:ty, $contender:ident, $measure:expr) => {
        $crate::suites::bench::entrant($crate::report::Column::$column, move || {
            type $contender = $type;
            $measure
        })
    };
}
pub(super) use rust_entrants;

/// [`rust_entrants`] and the engine's `Sleep`.
macro_rules! with_sleep {
    (|$contender:ident| $measure:expr) => {{
        use $crate::suites::bench::rust_entrants;
        let mut entrants = rust_entrants!(|$contender| $measure);
        entrants.push(rust_entrants!(Sleep, $crate::contenders::Sleeps, $contender, $measure));
        entrants
    }};
}
pub(super) use with_sleep;

pub(super) fn entrant<'a, const N: usize>(
    column: Column,
    measure: impl Fn() -> [f64; N] + 'a,
) -> Entrant<'a, N> {
    (column, Box::new(measure))
}

/// One of the figures that a workload returns. Each becomes a row.
#[derive(Clone, Debug)]
pub(super) struct Figure {
    name: String,
    point: Option<Point>,
    /// Whether the worst round gets a row of its own.
    shows_worst: bool,
}

impl From<&str> for Figure {
    fn from(name: &str) -> Self {
        Self { name: name.to_owned(), point: None, shows_worst: false }
    }
}

impl Figure {
    pub(super) fn plotted(name: &str, point: Point) -> Self {
        Self { point: Some(point), ..name.into() }
    }

    pub(super) fn with_worst(name: &str) -> Self {
        Self { shows_worst: true, ..name.into() }
    }
}

fn worst_round(row: &Row) -> Row {
    let worst = |rounds: &[f64]| Vec::from_iter(rounds.iter().copied().reduce(f64::max));
    let rounds = row.rounds.iter().map(|(&column, rounds)| (column, worst(rounds))).collect();
    Row { label: format!("{}, worst round", row.label), rounds, point: None }
}

/// Whose turn it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Pass {
    Rust,
    /// These peers, once each, since each takes seconds to warm up.
    Jvm(Jvm, Vec<JvmPeer>),
}

/// Which part of a suite runs, and how often.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Selection {
    /// A workload runs if the label of one of its rows has all of these, in whatever case.
    pub only: Vec<String>,
    /// Overrides each workload's own number of rounds.
    pub rounds: Option<NonZero<usize>>,
}

impl Selection {
    fn includes(&self, label: &str) -> bool {
        let label = label.to_lowercase();
        self.only.iter().all(|text| label.contains(&text.trim().to_lowercase()))
    }
}

/// A suite in progress. It prints each finding as a line of JSON, for the process that started it.
#[derive(Debug)]
pub(super) struct Bench {
    selection: Selection,
    pass: Pass,
    title: &'static str,
}

impl Bench {
    pub(super) fn new(selection: Selection, pass: Pass) -> Self {
        Self { selection, pass, title: "" }
    }

    pub(super) fn begin_table(&mut self, title: &'static str) {
        self.title = title;
    }

    /// Reports that `label` cannot run, if it was asked for.
    pub(super) fn skip(&self, label: &str, reason: &str) {
        if self.selection.includes(label) {
            report(&Finding::Skipped(format!("{label}: {reason}")));
        }
    }

    /// The JVM peers as entrants. `read` makes figures of the numbers that the workload prints.
    pub(super) fn jvm_entrants<const N: usize>(
        &self,
        workload: &'static str,
        sizes: &[usize],
        read: impl Fn(Vec<f64>) -> [f64; N] + Copy + 'static,
    ) -> Vec<Entrant<'static, N>> {
        let Pass::Jvm(jvm, peers) = &self.pass else { return Vec::new() };
        let enter = |&peer: &JvmPeer| {
            let (jvm, sizes) = (jvm.clone(), sizes.to_vec());
            entrant(peer.column(), move || read(jvm.run(peer, workload, &sizes)))
        };
        peers.iter().map(enter).collect()
    }

    /// Measures, and reports a row for each figure. If an entrant panics, the workload is reported
    /// as failed and has no rows, since the best peer could be missing from them.
    pub(super) fn compare<'a, const N: usize>(
        &self,
        label: &str,
        rounds: usize,
        entrants: impl IntoIterator<Item = Entrant<'a, N>>,
        figures: [impl Into<Figure>; N],
    ) {
        self.compare_or_repeat(label, rounds, entrants, figures, |_| false);
    }

    /// The same, but with [`TAIL_ROUNDS`] new rounds in place of the first, if those look like a loss.
    pub(super) fn compare_or_repeat<'a, const N: usize>(
        &self,
        label: &str,
        rounds: usize,
        entrants: impl IntoIterator<Item = Entrant<'a, N>>,
        figures: [impl Into<Figure>; N],
        looks_like_a_loss: impl Fn(&Rounds<N>) -> bool,
    ) {
        let mut entrants = Vec::from_iter(entrants);
        let rounds = match &self.pass {
            Pass::Rust => self.selection.rounds.map_or(rounds, NonZero::get),
            Pass::Jvm(_, peers) => {
                entrants.retain(|entrant| peers.iter().any(|peer| peer.column() == entrant.0));
                1
            }
        };
        let figures: [Figure; N] = figures.map(Into::into);
        let label_of = |figure: &Figure| format!("{label}: {}", figure.name);
        if entrants.is_empty() || !figures.iter().any(|f| self.selection.includes(&label_of(f))) {
            return;
        }
        eprintln!("    {label}");
        let measured = panic::catch_unwind(AssertUnwindSafe(|| {
            let first = take_turns(&entrants, rounds);
            if looks_like_a_loss(&first) { take_turns(&entrants, TAIL_ROUNDS) } else { first }
        }));
        let Ok(results) = measured else {
            return report(&Finding::Failed(format!("\"{label}\" panicked")));
        };
        for (index, figure) in figures.into_iter().enumerate() {
            let of_figure = |rounds: &[[f64; N]]| rounds.iter().map(|round| round[index]).collect();
            let rounds = results.iter().map(|(&column, all)| (column, of_figure(all))).collect();
            let row = Row { label: label_of(&figure), rounds, point: figure.point };
            let worst = figure.shows_worst.then(|| worst_round(&row));
            for row in [row].into_iter().chain(worst) {
                report(&Finding::Row(self.title.to_owned(), row));
            }
        }
    }
}

/// Entrants take turns, and turns at going first, so that a noisy moment does not fall on one alone.
fn take_turns<const N: usize>(entrants: &[Entrant<'_, N>], rounds: usize) -> Rounds<N> {
    let mut results = BTreeMap::<_, Vec<_>>::new();
    let round = |first| entrants.iter().cycle().skip(first).take(entrants.len());
    for (column, measure) in (0..rounds).flat_map(round) {
        alarm::set(ROUND_LIMIT);
        let figures = measure();
        assert!(figures.iter().all(|figure| figure.is_finite()), "{column} measured {figures:?}");
        results.entry(*column).or_default().push(figures);
    }
    results
}

fn report(finding: &Finding) {
    println!("{}", serde_json::to_string(finding).expect("plain data"));
}

/// For workloads whose printed numbers are the figures.
pub(super) fn as_printed<const N: usize>(numbers: Vec<f64>) -> [f64; N] {
    numbers.try_into().expect("one number for each figure")
}

/// `1k`, `1M`.
pub(super) fn short(count: usize) -> String {
    match count {
        1_000_000.. => format!("{}M", count / 1_000_000),
        _ => format!("{}k", count / 1_000),
    }
}
