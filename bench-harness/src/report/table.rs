use super::Column;
use crate::measure::median;
use comfy_table::CellAlignment;
use comfy_table::presets::ASCII_MARKDOWN;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// Where a row appears in a plot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Point {
    /// CPU nanoseconds per pair with a million live, from this many producers.
    PairCpu(usize),
    /// Microseconds late at this percentile.
    Lateness(f64),
    /// Nanoseconds per pair with this many live.
    Live(usize),
    /// Nanoseconds per pair from this many producers.
    Producers(usize),
    /// The median lateness in one cell of the sweep.
    Sweep {
        /// What the tasks do, their kinds and the allocator.
        panel: String,
        /// The load in percent of the cores.
        percent: u32,
        /// The length of a task in microseconds.
        micros: u64,
    },
}

/// One figure of one workload, for everybody who ran it. Lower is better, everywhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    /// The workload, the figure and its unit.
    pub label: String,
    /// The figure of each round.
    pub rounds: BTreeMap<Column, Vec<f64>>,
    /// Its place in a plot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point: Option<Point>,
}

impl Row {
    /// The median of each column's rounds.
    pub fn values(&self) -> impl Iterator<Item = (Column, f64)> {
        self.rounds.iter().map(|(&column, rounds)| (column, median(rounds.iter().copied())))
    }

    pub(super) fn value(&self, column: Column) -> Option<f64> {
        self.values().find_map(|(other, value)| (other == column).then_some(value))
    }

    fn best_peer(&self) -> Option<(Column, f64)> {
        self.values().filter(|(column, _)| column.is_peer()).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn cell(&self, column: Column) -> String {
        match (self.value(column), self.best_peer()) {
            (None, _) => String::new(),
            (Some(value), Some((_, best))) if !column.is_peer() => {
                format!("{} ({})", figure(value), comparison(value, best))
            }
            (Some(value), _) => figure(value),
        }
    }
}

/// The factor is never below one, so the word alone says who won.
fn comparison(value: f64, peer: f64) -> String {
    let word = if value < peer { "better" } else { "worse" };
    let factor = value.max(peer) / value.min(peer);
    if value == peer || figure(factor) == figure(1.0) {
        "same".to_owned()
    } else if factor.is_finite() {
        format!("{}x {word}", figure(factor))
    } else {
        word.to_owned()
    }
}

/// About three significant digits.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0].into_iter().filter(|&limit| value.abs() < limit).count();
    format!("{value:.decimals$}")
}

/// Rows under one heading.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    /// The heading.
    pub title: String,
    /// The rows.
    pub rows: Vec<Row>,
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: BTreeSet<_> = self.rows.iter().flat_map(|row| row.rounds.keys()).collect();
        let line = |first: &str, cells: Vec<String>, last: String| {
            [first.to_owned()].into_iter().chain(cells).chain([last]).collect::<Vec<_>>()
        };
        let mut table = comfy_table::Table::new();
        let names = columns.iter().map(ToString::to_string).collect();
        let header = line("lower is better", names, "best peer".to_owned());
        table.load_preset(ASCII_MARKDOWN).set_header(header);
        for row in &self.rows {
            let cells = columns.iter().map(|&&column| row.cell(column)).collect();
            let best = row.best_peer().map(|(peer, _)| peer.to_string()).unwrap_or_default();
            table.add_row(line(&row.label, cells, best));
        }
        for column in table.column_iter_mut().skip(1).take(columns.len()) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        write!(f, "## {}\n\n{table}", self.title)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_is_against_the_best_peer() {
        let rounds = [
            (Column::Shardwheel, vec![10.0, 1.0, 99.0]),
            (Column::Sleep, vec![240.0]),
            (Column::Heap, vec![30.0]),
            (Column::Tokio, vec![15.0]),
            (Column::TokioAgain, vec![12.0]),
        ];
        let row = Row { label: String::new(), rounds: rounds.into(), point: None };
        assert_eq!(row.cell(Column::Shardwheel), "10.0 (1.50x better)");
        assert_eq!(row.cell(Column::Sleep), "240 (16.0x worse)");
        assert_eq!(row.cell(Column::TokioAgain), "12.0 (1.25x better)");
        assert_eq!(row.cell(Column::Heap), "30.0");
    }

    #[test]
    fn ties_and_zeros_have_no_factor() {
        assert_eq!(comparison(0.0, 0.0), "same");
        assert_eq!(comparison(1001.0, 1000.0), "same");
        assert_eq!(comparison(3.0, 0.0), "worse");
        assert_eq!(comparison(0.0, 3.0), "better");
    }
}
