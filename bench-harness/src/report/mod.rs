//! Turns measurements into tables, data files and plots.

mod machine;
mod plots;
mod table;

pub use machine::Machine;
pub use plots::Series;
pub use table::{Bar, Column, Row, Table};

use anyhow::Result;
use serde::Serialize;
use std::fs;
use std::path::Path;

/// Everything that one run measured.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// Where it was measured.
    pub machine: Machine,
    /// The tables, in order.
    pub tables: Vec<Table>,
    /// What could not be run, and how to install it.
    pub skipped: Vec<String>,
    /// CPU nanoseconds per pair with 1,000,000 live, against producers.
    pub pair_cpu: Vec<Series>,
    /// Microseconds late at 1,000 timers/s, against the percentile.
    pub lateness: Vec<Series>,
    /// Nanoseconds per pair against live timers.
    pub against_live: Vec<Series>,
    /// Million pairs per second against producers.
    pub against_producers: Vec<Series>,
}

impl Report {
    /// The machine and the tables, as Markdown.
    pub fn markdown(&self) -> String {
        let tables = self.tables.iter().map(|table| format!("\n{table}\n"));
        let skipped = self.skipped.iter().map(|reason| format!("\nSkipped: {reason}\n"));
        format!("# Measurements\n\n{}\n{}", self.machine, tables.chain(skipped).collect::<String>())
    }

    /// Writes the tables, the data and the plots into `folder`.
    ///
    /// # Errors
    /// If a file cannot be written.
    pub fn save(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("README.md"), self.markdown())?;
        fs::write(folder.join("data.json"), serde_json::to_string(self)? + "\n")?;
        plots::throughput(&folder.join("throughput.svg"), &self.pair_cpu)?;
        plots::lateness(&folder.join("lateness.svg"), &self.lateness)?;
        plots::scaling(&folder.join("scaling.svg"), &self.against_live, &self.against_producers)
    }
}
