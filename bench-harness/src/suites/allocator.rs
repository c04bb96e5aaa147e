//! The cost of a pair in a program that keeps the system's allocator.

use super::bench::{Bench, entrant};
use super::probe::figures_of;
use crate::report::{Bar, Column};
use std::process::Command;

const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// A feature is chosen at build time, so cargo builds the program when it is first needed.
fn system_malloc(features: &str, contender: &str) -> [f64; 2] {
    let mut cargo = Command::new(env!("CARGO"));
    // The way that this program was built, so that the dependencies are built already.
    let run: &[_] = if cfg!(tokio_unstable) { &["unstable"] } else { &["run", "--release"] };
    cargo.current_dir(WORKSPACE).args(run).args(["--quiet", "-p", "bench-harness"]);
    figures_of(cargo.args(["--bin", "system-malloc", "--features", features, "--", contender]))
}

pub(super) fn run(bench: &mut Bench) {
    bench.begin_table("A cancel and a schedule, with the system's malloc as the global allocator");
    let entrants = [
        (Column::Shardwheel, "", "shardwheel"),
        (Column::Mimalloc, "engine-mimalloc", "shardwheel"),
        (Column::Heap, "", "heap"),
        (Column::Tokio, "", "tokio"),
    ]
    .map(|(column, features, name)| entrant(column, move || system_malloc(features, name)));
    let figures = [("on one thread, CPU ns", Bar::None), ("across threads, CPU ns", Bar::None)];
    bench.compare("system malloc", 3, entrants, figures);
}
