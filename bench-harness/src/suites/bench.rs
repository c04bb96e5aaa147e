//! Runs contenders in turn, round after round, and keeps the medians.

use crate::jvm::{Jvm, JvmPeer};
use crate::measure::median;
use crate::report::{Bar, Column, Machine, Report, Row, Series, Table};
use std::collections::BTreeMap;
use std::num::NonZero;
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

pub(super) const RUST_PEERS: &[Column] = &[Column::Heap, Column::Tokio];
pub(super) const TOKIO: &[Column] = &[Column::Tokio];
pub(super) const JVM_PEERS: &[Column] = &[Column::Executor, Column::ForkJoin, Column::Netty];

/// A virtual machine gives a JVM's freed heap back to its host, in stalls of up to 30 ms for this long.
const AFTER_JVM: Duration = Duration::from_secs(8);

/// One contender's way to measure one round of `N` figures.
pub(super) type Entrant<'a, const N: usize> = (Column, Box<dyn Fn() -> [f64; N] + 'a>);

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

/// [`rust_entrants`] and the engine's `Sleep`, which gets rows of its own.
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

/// Every round's figures, for each entrant. Empty if the workload was not asked for.
#[derive(Default)]
pub(super) struct Rounds<const N: usize>(BTreeMap<Column, Vec<[f64; N]>>);

impl<const N: usize> Rounds<N> {
    pub(super) fn medians(&self, figure: usize) -> BTreeMap<Column, f64> {
        self.reduce(figure, median)
    }

    /// How many rounds there were.
    pub(super) fn count(&self) -> usize {
        self.0.values().map(Vec::len).max().unwrap_or(0)
    }

    pub(super) fn best(&self, figure: usize) -> BTreeMap<Column, f64> {
        self.reduce(figure, |values| values.into_iter().fold(f64::MAX, f64::min))
    }

    fn reduce(&self, figure: usize, reduce: fn(Vec<f64>) -> f64) -> BTreeMap<Column, f64> {
        let values = |rounds: &[[f64; N]]| rounds.iter().map(|round| round[figure]).collect();
        self.0.iter().map(|(&column, rounds)| (column, reduce(values(rounds)))).collect()
    }
}

/// Adds a point at `x` to each column's line.
pub(super) fn plot(lines: &mut Vec<Series>, x: f64, values: BTreeMap<Column, f64>) {
    for (column, y) in values {
        match lines.iter_mut().find(|line| line.column == column) {
            Some(line) => line.points.push((x, y)),
            None => lines.push(Series { column, points: vec![(x, y)] }),
        }
    }
}

/// A run in progress.
#[derive(Debug)]
pub struct Bench {
    /// What has been measured so far.
    pub report: Report,
    jvm_peers: Vec<(Column, JvmPeer, Rc<Jvm>)>,
    /// Overrides each workload's own number of rounds.
    rounds: Option<NonZero<usize>>,
    /// What a label must contain, in lower case.
    only: String,
    started: Instant,
}

impl Bench {
    /// With `jvm`, those of its peers that can run take part too.
    pub fn new(jvm: Option<Jvm>) -> Self {
        let mut report = Report { machine: Machine::current(), ..Report::default() };
        let mut jvm_peers = Vec::new();
        if let Some(jvm) = jvm.map(Rc::new) {
            for (&column, peer) in JVM_PEERS.iter().zip(JvmPeer::ALL) {
                match jvm.version(peer) {
                    Ok(version) => {
                        report.machine.versions.push(format!("{column}: {version}"));
                        jvm_peers.push((column, peer, Rc::clone(&jvm)));
                    }
                    Err(reason) => report.skipped.push(format!("{column}: {reason}")),
                }
            }
        }
        Self { report, jvm_peers, rounds: None, only: String::new(), started: Instant::now() }
    }

    /// Measures each workload this many times.
    pub fn set_rounds(&mut self, rounds: NonZero<usize>) {
        self.rounds = Some(rounds);
    }

    /// Skips the workloads that have no row with `text` in its label, in whatever case.
    pub fn only(&mut self, text: &str) {
        self.only = text.trim().to_lowercase();
    }

    /// Whether this workload is to run. Its rows are labelled `workload: figure`.
    pub(super) fn wants(&self, workload: &str) -> bool {
        let start = format!("{}: ", workload.to_lowercase());
        let overlaps = |(at, _)| at < start.len() - 2 && self.only.starts_with(&start[at..]);
        start.contains(&self.only) || start.char_indices().any(overlaps)
    }

    /// The JVM peers as entrants. `read` makes figures of the numbers that the workload prints.
    pub(super) fn jvm_entrants<const N: usize>(
        &self,
        workload: &'static str,
        sizes: &[usize],
        read: impl Fn(Vec<f64>) -> [f64; N] + Copy + 'static,
    ) -> Vec<Entrant<'static, N>> {
        let enter = |(column, peer, jvm): (_, _, Rc<Jvm>)| {
            let sizes = sizes.to_vec();
            entrant(column, move || read(jvm.run(peer, workload, &sizes)))
        };
        self.jvm_peers.iter().cloned().map(enter).collect()
    }

    /// Entrants take turns, and turns at going first, so that a noisy moment does not fall on one alone.
    /// The JVM's come last and apart, because of [`AFTER_JVM`], and once, since each takes seconds to warm up.
    pub(super) fn measure<'a, const N: usize>(
        &self,
        label: &str,
        rounds: usize,
        entrants: impl IntoIterator<Item = Entrant<'a, N>>,
    ) -> Rounds<N> {
        if self.wants(label) { self.take_turns(label, rounds, entrants) } else { Rounds::default() }
    }

    fn take_turns<'a, const N: usize>(
        &self,
        label: &str,
        rounds: usize,
        entrants: impl IntoIterator<Item = Entrant<'a, N>>,
    ) -> Rounds<N> {
        eprintln!("[{:>4} s] {label}", self.started.elapsed().as_secs());
        let (jvm, rust): (Vec<_>, Vec<_>) =
            entrants.into_iter().partition(|entrant| JVM_PEERS.contains(&entrant.0));
        let mut results = BTreeMap::<_, Vec<_>>::new();
        for (group, rounds) in [(&rust, self.rounds.map_or(rounds, NonZero::get)), (&jvm, 1)] {
            let round = |first| group.iter().cycle().skip(first).take(group.len());
            for (column, measure) in (0..rounds).flat_map(round) {
                results.entry(*column).or_default().push(measure());
            }
        }
        if !jvm.is_empty() {
            thread::sleep(AFTER_JVM);
        }
        Rounds(results)
    }

    pub(super) fn begin_table(&mut self, title: &'static str) {
        self.report.tables.push(Table { title, rows: Vec::new() });
    }

    /// Adds a row, and a second one under the same bar if `Sleep` was measured too.
    pub(super) fn row(&mut self, label: String, mut values: BTreeMap<Column, f64>, bar: Bar) {
        let rows = &mut self.report.tables.last_mut().expect("a table was begun").rows;
        let for_sleep = values.remove(&Column::Sleep).map(|sleep| {
            let mut values = values.clone();
            values.remove(&Column::Pinned);
            values.insert(Column::Shardwheel, sleep);
            Row { label: format!("{label}, Sleep"), values, bar }
        });
        if !values.is_empty() {
            rows.push(Row { label, values, bar });
        }
        rows.extend(for_sleep);
    }

    /// Measures, and adds a row of medians for each figure.
    pub(super) fn compare<'a, const N: usize>(
        &mut self,
        label: &str,
        rounds: usize,
        entrants: impl IntoIterator<Item = Entrant<'a, N>>,
        figures: [(&str, Bar); N],
    ) -> Rounds<N> {
        let names = |(figure, _): &(&str, Bar)| figure.to_lowercase().contains(&self.only);
        if !self.wants(label) && !figures.iter().any(names) {
            return Rounds::default();
        }
        let rounds = self.take_turns(label, rounds, entrants);
        for (index, (figure, bar)) in figures.into_iter().enumerate() {
            self.row(format!("{label}: {figure}"), rounds.medians(index), bar);
        }
        rounds
    }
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
