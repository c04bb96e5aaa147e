//! Turns measurements into tables, data files and plots.

mod column;
mod machine;
mod plots;
mod table;

pub use column::Column;
pub use machine::Machine;
pub use table::{Point, Row, Table};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};
use std::fs;
use std::path::Path;

const DATA: &str = "data.json";
const HOW_TO_READ: &str = "Lower is better in every row. A figure is the median of its rounds, \
    which `data.json` lists. In brackets it is compared with the best peer in its row.";

/// What a suite reports, as soon as it knows it.
#[derive(Debug, Serialize, Deserialize)]
pub enum Finding {
    /// A row, and the title of its table.
    Row(String, Row),
    /// What cannot run here, and how to install it.
    Skipped(String),
    /// What went wrong.
    Failed(String),
}

/// What one suite measured.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Section {
    /// The suite's name.
    pub suite: String,
    /// How long it ran.
    pub seconds: f64,
    /// The tables, in order.
    pub tables: Vec<Table>,
    /// What could not be run, and how to install it.
    pub skipped: Vec<String>,
    /// What went wrong.
    pub failed: Vec<String>,
}

impl Section {
    /// A row that is there already gains the new one's columns.
    pub fn add(&mut self, finding: Finding) {
        match finding {
            Finding::Row(title, row) => {
                let new = Table { title: title.clone(), rows: Vec::new() };
                let table = find_or_push(&mut self.tables, |table| table.title == title, new);
                let old = find_or_push(&mut table.rows, |old| old.label == row.label, row.clone());
                old.rounds.extend(row.rounds);
            }
            Finding::Skipped(why) => {
                find_or_push(&mut self.skipped, |old| *old == why, why.clone());
            }
            Finding::Failed(why) => self.failed.push(why),
        }
    }
}

fn find_or_push<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: T) -> &mut T {
    let index = items.iter().position(is_it).unwrap_or_else(|| {
        items.push(new);
        items.len() - 1
    });
    &mut items[index]
}

/// Everything that was measured. It prints as Markdown.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// Where it was measured.
    pub machine: Machine,
    /// One for each suite, in order.
    pub sections: Vec<Section>,
    /// The peers that are not installed, and how to install them.
    pub skipped: Vec<String>,
}

impl Report {
    /// The section of `suite`, which is added if it is new.
    pub fn section(&mut self, suite: &str) -> &mut Section {
        let new = Section { suite: suite.to_owned(), ..Section::default() };
        find_or_push(&mut self.sections, |section| section.suite == suite, new)
    }

    /// The rows of all tables.
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.sections.iter().flat_map(|section| &section.tables).flat_map(|table| &table.rows)
    }

    /// Reads what [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// If `folder` has no such data.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(DATA);
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| format!("cannot read the results in {}", path.display()))
    }

    /// Writes the tables, the data and the plots into `folder`.
    ///
    /// # Errors
    /// If a file cannot be written.
    pub fn save(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join(DATA), serde_json::to_string(self)? + "\n")?;
        fs::write(folder.join("README.md"), self.to_string())?;
        plots::draw_all(folder, self)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Measurements\n\n{}\n\n{HOW_TO_READ}", self.machine)?;
        for Section { suite, tables, skipped, failed, .. } in &self.sections {
            tables.iter().try_for_each(|table| writeln!(f, "\n{table}"))?;
            skipped.iter().try_for_each(|why| writeln!(f, "\nSkipped in `{suite}`: {why}"))?;
            failed.iter().try_for_each(|why| writeln!(f, "\n**Failed** in `{suite}`: {why}"))?;
        }
        self.skipped.iter().try_for_each(|why| writeln!(f, "\nSkipped: {why}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(label: &str, values: &[(Column, f64)], point: Option<Point>) -> Finding {
        let rounds = values.iter().map(|&(column, value)| (column, vec![value])).collect();
        Finding::Row("title".to_owned(), Row { label: label.to_owned(), rounds, point })
    }

    #[test]
    fn a_later_peer_joins_its_row() {
        let mut report = Report::default();
        let early = [(Column::Shardwheel, 6.0), (Column::Heap, 12.0)];
        report.section("firing").add(row("ms", &early, None));
        report.section("firing").add(row("ms", &[(Column::Netty, 2.0)], None));
        assert_eq!(report.rows().count(), 1);
        assert!(report.to_string().contains("6.00 (3.00x worse)"));
    }

    #[test]
    fn what_is_saved_is_loaded_and_plotted() {
        let mut report = Report::default();
        for x in [1, 50] {
            let sweep = Point::Sweep { panel: "computing".into(), percent: 75, micros: x as u64 };
            let (live, producers) = (Point::Live(x), Point::Producers(x));
            for point in [Point::PairCpu(x), Point::Lateness(x as f64), live, producers, sweep] {
                let values = [(Column::Shardwheel, 6.0), (Column::Heap, 12.0)];
                report.section("all").add(row(&format!("{point:?}"), &values, Some(point)));
            }
        }
        let folder = tempfile::tempdir().unwrap();
        report.save(folder.path()).unwrap();
        assert_eq!(Report::load(folder.path()).unwrap().to_string(), report.to_string());
        for plot in ["throughput.svg", "lateness.svg", "scaling.svg", "sweep.svg"] {
            assert!(folder.path().join(plot).exists(), "{plot}");
        }
    }
}
