//! Prints a pair's CPU nanoseconds on one thread and across two, for the `allocator` suite.
//! Unlike the harness, this program keeps the system's allocator.

use bench_harness::contenders::{Contender, LockedHeap, Tokio};
use bench_harness::workloads::steady::{self, Load};
use clap::{Parser, ValueEnum};
use shardwheel::Engine;

#[derive(Parser)]
struct Arguments {
    contender: Name,
}

#[derive(Clone, ValueEnum)]
enum Name {
    Shardwheel,
    Heap,
    Tokio,
}

fn measure<C: Contender>() -> [f64; 2] {
    let load = Load::oldest(1_000, 1);
    [steady::pairs::<C>(load), steady::handed_over::<C>(load.duration)].map(|[_wall, cpu]| cpu)
}

fn main() {
    let figures = match Arguments::parse().contender {
        Name::Shardwheel => measure::<Engine>(),
        Name::Heap => measure::<LockedHeap>(),
        Name::Tokio => measure::<Tokio>(),
    };
    println!("{figures:?}");
}
