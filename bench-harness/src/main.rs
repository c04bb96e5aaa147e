//! Runs the benchmark suites and prints their tables.

use anyhow::Result;
use bench_harness::jvm::Jvm;
use bench_harness::suites::{Bench, Probe, Suite};
use clap::{Parser, ValueEnum};
use std::path::Path;

/// Measures shardwheel beside a locked heap and tokio. With no arguments it takes about a minute.
#[derive(Parser)]
struct Arguments {
    /// The suites to run [default: pairs resets firing footprint]
    suites: Vec<Suite>,
    /// Also run the JVM's timers. Those that are not installed are skipped.
    #[arg(long)]
    jvm: bool,
    /// Run every suite, with the JVM's timers, and rewrite results/.
    #[arg(long, conflicts_with = "suites")]
    publish: bool,
    #[command(flatten)]
    java: Jvm,
    #[arg(long, hide = true)]
    probe: Option<String>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let Some(probe) = arguments.probe {
        println!("{}", serde_json::from_str::<Probe>(&probe)?.run());
        return Ok(());
    }
    anyhow::ensure!(!cfg!(debug_assertions), "a debug build measures nothing: add --release");

    let suites = match &arguments.suites[..] {
        _ if arguments.publish => Suite::value_variants(),
        [] => &Suite::QUICK,
        chosen => chosen,
    };
    let mut bench = Bench::new((arguments.jvm || arguments.publish).then_some(arguments.java));
    if arguments.suites.is_empty() && !arguments.publish {
        bench.limit_rounds(3);
    }
    suites.iter().for_each(|suite| suite.run(&mut bench));
    println!("\n{}", bench.report.markdown());
    eprintln!("Every timer was accounted for.");
    if arguments.publish {
        bench.report.save(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../results"))?;
    }
    Ok(())
}
