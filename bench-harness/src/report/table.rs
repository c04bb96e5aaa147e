use comfy_table::CellAlignment;
use comfy_table::presets::ASCII_MARKDOWN;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// Who was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Column {
    /// With default settings, unless the row names one.
    Shardwheel,
    /// With `Pinning::Auto`.
    Pinned,
    /// Through `Sleep` in place of tasks.
    Sleep,
    /// Through the functions of `shardwheel::time`, on the global engine.
    FreeFunctions,
    /// With the `mimalloc` feature.
    Mimalloc,
    /// With `spin(200 µs)`.
    Spinning,
    /// With `Pinning::Off`.
    Unpinned,
    /// With `max_threads` equal to `workers`.
    FixedPool,
    /// The locked heap.
    Heap,
    /// The locked heap with the engine's timer slack, but not its scheduler slice.
    SlackOnlyHeap,
    /// tokio's timer.
    Tokio,
    /// tokio's unstable timer for each worker.
    TokioAlt,
    /// tokio-util's `DelayQueue`.
    DelayQueue,
    /// The `nexus-timer` crate.
    Nexus,
    /// std's `BTreeMap`.
    BTreeMap,
    /// The JDK's `ScheduledThreadPoolExecutor`.
    Executor,
    /// The JDK's `ForkJoinPool.schedule`.
    ForkJoin,
    /// Netty's `HashedWheelTimer`.
    Netty,
}

impl Column {
    /// Whether a ratio counts it when the row's bar names no peers.
    fn is_peer(self) -> bool {
        use Column::{FreeFunctions, Mimalloc, Pinned, Shardwheel, SlackOnlyHeap, Sleep, Spinning};
        !matches!(
            self,
            Shardwheel | Pinned | Sleep | FreeFunctions | Mimalloc | Spinning | SlackOnlyHeap
        )
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Shardwheel => "shardwheel",
            Self::Pinned => "pinned",
            Self::Sleep => "Sleep",
            Self::FreeFunctions => "free functions",
            Self::Mimalloc => "mimalloc feature",
            Self::SlackOnlyHeap => "heap, slack only",
            Self::TokioAlt => "tokio alt timer",
            Self::Spinning => "shardwheel, spin",
            Self::Unpinned => "unpinned",
            Self::FixedPool => "fixed pool",
            Self::Heap => "locked heap",
            Self::Tokio => "tokio",
            Self::DelayQueue => "DelayQueue",
            Self::Nexus => "nexus-timer",
            Self::BTreeMap => "BTreeMap",
            Self::Executor => "JDK executor",
            Self::ForkJoin => "ForkJoinPool",
            Self::Netty => "Netty",
        })
    }
}

/// What a row is held to. Lower figures are better, everywhere.
#[derive(Clone, Copy, Debug, Serialize)]
pub enum Bar {
    /// Only reported, with the ratio to the best peer.
    None,
    /// At least this many times better than the best of these.
    Times(f64, &'static [Column]),
    /// At most this much.
    AtMost(f64),
    /// At most this much above another column.
    Within(f64, Column),
}

/// One figure of one workload, for everybody who ran it.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The workload, the figure and its unit.
    pub label: String,
    /// The figures.
    pub values: BTreeMap<Column, f64>,
    /// The bar.
    pub bar: Bar,
}

impl Row {
    /// The best peer's figure over ours. Under a ratio bar, only that bar's peers count.
    fn ratio(&self) -> Option<f64> {
        let counts = |column: &Column| match self.bar {
            Bar::Times(_, peers) => peers.contains(column),
            _ => column.is_peer(),
        };
        let peers = self.values.iter().filter(|(column, _)| counts(column));
        let ratio = peers.map(|(_, &value)| value).reduce(f64::min)? / self.ours();
        ratio.is_finite().then_some(ratio)
    }

    fn ours(&self) -> f64 {
        self.values[&Column::Shardwheel]
    }

    fn verdict(&self) -> String {
        let (bar, is_met) = match self.bar {
            Bar::None => return String::new(),
            Bar::AtMost(most) => (format!("<= {most}"), self.ours() <= most),
            Bar::Within(most, peer) => {
                (format!("<= {peer} + {most}"), self.ours() <= self.values[&peer] + most)
            }
            Bar::Times(times, peers) => {
                let Some(ratio) = self.ratio() else { return String::new() };
                let present = peers.iter().filter(|peer| self.values.contains_key(peer));
                let names = present.map(ToString::to_string).collect::<Vec<_>>().join(", ");
                (format!("{}x {names}", (times * 100.0).round() / 100.0), ratio >= times)
            }
        };
        format!("{bar}: {}", if is_met { "met" } else { "MISSED" })
    }
}

/// Rows under one heading.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    /// The heading.
    pub title: &'static str,
    /// The rows.
    pub rows: Vec<Row>,
}

/// About three significant digits.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0].into_iter().filter(|&limit| value.abs() < limit).count();
    format!("{value:.decimals$}")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: BTreeSet<_> = self.rows.iter().flat_map(|row| row.values.keys()).collect();
        let line = |first: String, figures: Vec<String>, last: [String; 2]| {
            [first].into_iter().chain(figures).chain(last).collect::<Vec<_>>()
        };
        let mut table = comfy_table::Table::new();
        let names = columns.iter().map(ToString::to_string).collect();
        let header = line("lower is better".into(), names, ["ratio".into(), "bar".into()]);
        table.load_preset(ASCII_MARKDOWN).set_header(header);
        for row in &self.rows {
            let cell = |column| row.values.get(column).copied().map(figure).unwrap_or_default();
            let ratio = row.ratio().map(|ratio| figure(ratio) + "x").unwrap_or_default();
            let figures = columns.iter().copied().map(cell).collect();
            table.add_row(line(row.label.clone(), figures, [ratio, row.verdict()]));
        }
        for column in table.column_iter_mut().skip(1).take(columns.len() + 1) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        write!(f, "## {}\n\n{table}", self.title)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_is_held_against_the_best_of_its_own_peers() {
        let values = [(Column::Shardwheel, 10.0), (Column::Heap, 30.0), (Column::Tokio, 15.0)];
        let verdict = |bar| Row { label: String::new(), values: values.into(), bar }.verdict();
        assert_eq!(verdict(Bar::Times(2.0, &[Column::Heap])), "2x locked heap: met");
        assert_eq!(
            verdict(Bar::Times(2.0, &[Column::Heap, Column::Tokio, Column::Netty])),
            "2x locked heap, tokio: MISSED"
        );
        assert_eq!(verdict(Bar::Times(2.0, &[Column::Netty])), "");
        assert_eq!(verdict(Bar::AtMost(9.0)), "<= 9: MISSED");
    }
}
