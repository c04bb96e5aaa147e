//! The throughput workloads under criterion, for confidence intervals and comparison with a baseline.

use bench_harness::contenders::{Contender, LockedHeap, Tokio};
use bench_harness::workloads::{churn, fire};
use criterion::{Criterion, SamplingMode, Throughput};
use shardwheel::Engine;
use std::time::Duration;

/// The same allocator for every contender.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const OPERATIONS: usize = 400_000;

/// Each iteration starts a contender and fills it, and only the workload's own time is counted.
fn add(criterion: &mut Criterion, workload: &str, name: &str, run: impl Fn() -> Duration) {
    let mut group = criterion.benchmark_group(workload);
    group.throughput(Throughput::Elements(OPERATIONS as u64)).sampling_mode(SamplingMode::Flat);
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|times| (0..times).map(|_| run()).sum())
    });
}

fn workloads<C: Contender>(criterion: &mut Criterion, name: &str) {
    for live in [1_000, 1_000_000] {
        for producers in [1, 2, 8] {
            let load = churn::Load { live, producers, pairs: OPERATIONS };
            let workload = format!("pairs/{live} live/{producers} producers");
            add(criterion, &workload, name, || churn::pairs::<C>(load).wall);
        }
        let workload = format!("resets/{live} live");
        add(criterion, &workload, name, || churn::resets::<C>(live, OPERATIONS).wall);
    }
    add(criterion, "fire/one instant", name, || fire::burst::<C>(OPERATIONS, Duration::ZERO).wall);
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(5))
        .configure_from_args();
    workloads::<Engine>(&mut criterion, "shardwheel");
    workloads::<LockedHeap>(&mut criterion, "locked heap");
    workloads::<Tokio>(&mut criterion, "tokio");
    criterion.final_summary();
}
