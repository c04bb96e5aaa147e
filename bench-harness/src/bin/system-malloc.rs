//! Answers the harness's probes on the system's allocator, which the harness itself replaces.

use bench_harness::suites::answer_probe;
use clap::Parser;

/// The harness builds and runs this program. Without a probe, it prints its own path.
#[derive(Parser)]
struct Arguments {
    #[arg(long, hide = true)]
    probe: Option<String>,
}

fn main() -> anyhow::Result<()> {
    match Arguments::parse().probe {
        Some(probe) => answer_probe(&probe)?,
        None => println!("{}", std::env::current_exe()?.display()),
    }
    Ok(())
}
