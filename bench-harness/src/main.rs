//! Runs the benchmark suites and prints their tables.

use anyhow::Result;
use bench_harness::jvm::Jvm;
use bench_harness::suites::{Bench, Probe, Suite};
use clap::{Parser, ValueEnum};
use std::num::NonZero;
use std::path::Path;

/// The same allocator for every contender.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures shardwheel beside a locked heap and tokio. With no arguments it takes about two minutes.
#[derive(Parser)]
struct Arguments {
    /// The suites to run [default: pairs timeouts floods lateness slow-tasks, for one round]
    suites: Vec<Suite>,
    /// Run only the workloads whose rows have this in their label, from any suite unless one is named.
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Measure each workload this many times, and report the median.
    #[arg(long, value_name = "N")]
    rounds: Option<NonZero<usize>>,
    /// Also run the JVM's timers. Those that are not installed are skipped.
    #[arg(long)]
    jvm: bool,
    /// Run every suite, with the JVM's timers, and rewrite results/.
    #[arg(long, conflicts_with_all = ["suites", "only"])]
    publish: bool,
    #[command(flatten)]
    java: Jvm,
    #[arg(long, hide = true)]
    probe: Option<String>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let Some(probe) = arguments.probe {
        println!("{:?}", serde_json::from_str::<Probe>(&probe)?.run());
        return Ok(());
    }
    anyhow::ensure!(!cfg!(debug_assertions), "a debug build measures nothing: add --release");

    let is_quick = arguments.suites.is_empty() && arguments.only.is_none() && !arguments.publish;
    let suites = match &arguments.suites[..] {
        [] if is_quick => &Suite::QUICK,
        [] => Suite::value_variants(),
        chosen => chosen,
    };
    let mut bench = Bench::new((arguments.jvm || arguments.publish).then_some(arguments.java));
    if let Some(rounds) = arguments.rounds.or(is_quick.then_some(NonZero::<usize>::MIN)) {
        bench.set_rounds(rounds);
    }
    if let Some(text) = &arguments.only {
        bench.only(text);
    }
    suites.iter().for_each(|suite| suite.run(&mut bench));
    bench.report.tables.retain(|table| !table.rows.is_empty());
    if let Some(text) = arguments.only.filter(|_| bench.report.tables.is_empty()) {
        anyhow::bail!("no workload that can run here has {text:?} in its label");
    }
    println!("\n{}", bench.report.markdown());
    eprintln!("Every timer was accounted for.");
    if arguments.publish {
        bench.report.save(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../results"))?;
    }
    Ok(())
}
