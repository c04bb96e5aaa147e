//! Runs the benchmark suites and prints their tables.

use anyhow::{Result, ensure};
use bench_harness::jvm::Jvm;
use bench_harness::report::{Machine, Report};
use bench_harness::suites::{self, Assignment, Selection, Suite, answer_probe};
use clap::{Parser, ValueEnum};
use std::num::NonZero;
use std::path::Path;
use std::time::Instant;

/// The same allocator for every contender.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RESULTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../results");

/// Measures shardwheel beside other timers. With no arguments it takes a few minutes.
#[derive(Parser)]
struct Arguments {
    /// The suites to run [default: each way to drive timers and the main rows for tasks, once]
    suites: Vec<Suite>,
    /// Run only the workloads that have this in a row's label, from any suite unless one is named.
    /// If it is given several times, the label must have them all.
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Measure each workload this many times, and report the median.
    #[arg(long, value_name = "N")]
    rounds: Option<NonZero<usize>>,
    /// Also run the JVM's timers. Those that are not installed are skipped.
    #[arg(long)]
    jvm: bool,
    /// Run every suite, with the JVM's timers, and rewrite results/. If suites are named, replace
    /// only those.
    #[arg(long, conflicts_with = "only")]
    publish: bool,
    #[command(flatten)]
    java: Jvm,
    #[arg(long, hide = true)]
    assignment: Option<String>,
    #[arg(long, hide = true)]
    probe: Option<String>,
}

impl Arguments {
    fn parts(&self) -> Vec<(Suite, Selection)> {
        let Self { suites, only, rounds, .. } = self;
        if suites.is_empty() && only.is_empty() && !self.publish {
            let rounds = rounds.or(Some(NonZero::<usize>::MIN));
            let select = |text: &str| Selection { only: vec![text.to_owned()], rounds };
            return Suite::QUICK.iter().map(|&(suite, text)| (suite, select(text))).collect();
        }
        let suites = if suites.is_empty() { Suite::value_variants() } else { suites };
        let selection = Selection { only: only.clone(), rounds: *rounds };
        suites.iter().map(|&suite| (suite, selection.clone())).collect()
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let Some(probe) = arguments.probe {
        return answer_probe(&probe);
    }
    if let Some(assignment) = arguments.assignment {
        serde_json::from_str::<Assignment>(&assignment)?.run();
        return Ok(());
    }
    ensure!(!cfg!(debug_assertions), "a debug build measures nothing: add --release");

    let (parts, start) = (arguments.parts(), Instant::now());
    let folder = arguments.publish.then_some(Path::new(RESULTS));
    let mut report = Report { machine: Machine::current(), ..Report::default() };
    if let Some(folder) = folder.filter(|_| !arguments.suites.is_empty()) {
        report.sections = Report::load(folder)?.sections;
    }
    let jvm = (arguments.jvm || arguments.publish).then_some(arguments.java);
    suites::run(&parts, jvm, &mut report, folder)?;
    println!("\n{report}");

    let failed = report.sections.iter().filter(|section| !section.failed.is_empty());
    let failed: Vec<_> = failed.map(|section| section.suite.as_str()).collect();
    ensure!(failed.is_empty(), "these suites had failures: {}", failed.join(" "));
    let has_rows = report.rows().next().is_some();
    ensure!(has_rows, "no workload that can run here has {:?} in its label", arguments.only);
    eprintln!("Every timer was accounted for, in {} s.", start.elapsed().as_secs());
    Ok(())
}
