//! The shared library beside the timers of C and C++. The programs are in `bench-harness/c/`.

use super::bench::{Bench, Entrant, Figure, ROUND_LIMIT, TAIL_ROUNDS, as_printed, entrant, short};
use super::program::{WORKSPACE, output_of};
use crate::report::Column;
use crate::tuning;
use nix::unistd::alarm;
use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Each contender's program, a header of its own that needs no flags, and what Debian calls the package with that header.
const CONTENDERS: [(Column, &str, &str, &str); 5] = [
    (Column::FromC, "shardwheel", "cstdio", "g++"),
    (Column::Libevent, "libevent", "event2/event.h", "libevent-dev"),
    (Column::Libuv, "libuv", "uv.h", "libuv1-dev"),
    (Column::Asio, "asio", "asio/version.hpp", "libasio-dev"),
    (Column::Dpdk, "dpdk", "dpdk/rte_branch_prediction.h", "libdpdk-dev"),
];

fn succeeds(command: &mut Command) -> bool {
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}

/// The Debian package that is needed for `header`, which is in `package`, and is not installed.
fn missing(header: &str, package: &'static str) -> Option<&'static str> {
    let tools = ["make", "g++", "pkg-config"];
    let lacks_header =
        || !succeeds(Command::new("g++").args(["-E", "-xc++", "-include", header, "/dev/null"]));
    let tool = tools.into_iter().find(|tool| !succeeds(Command::new(tool).arg("--version")));
    tool.or_else(|| lacks_header().then_some(package))
}

/// Builds the program `name`. That of the engine is linked against a fresh installation.
fn build(name: &str) -> PathBuf {
    let root = Path::new(WORKSPACE).canonicalize().expect("the workspace");
    let folder = root.join("target/c-peers");
    let make = |source: &str| {
        let mut make = Command::new("make");
        make.arg("-sC").arg(root.join(source)).env("PKG_CONFIG_PATH", folder.join("lib/pkgconfig"));
        make
    };
    // A slow build is no hang.
    alarm::cancel();
    if name == "shardwheel" {
        output_of(make("engine/capi").arg("install").arg(format!("PREFIX={}", folder.display())));
    }
    let program = folder.join(name);
    output_of(make("bench-harness/c").arg(format!("OUT={}", folder.display())).arg(&program));
    alarm::set(ROUND_LIMIT);
    program
}

/// The contenders that are installed, but for one that is `left_out`.
fn entrants<const N: usize>(
    bench: &Bench,
    label: &str,
    (workload, first, second): (&'static str, usize, usize),
    left_out: Option<Column>,
) -> Vec<Entrant<'static, N>> {
    let enter = |(column, name, header, package): (Column, &'static str, _, _)| {
        if let Some(package) = missing(header, package) {
            bench.skip(&format!("{label}, {column}"), &format!("{package} is not installed"));
            return None;
        }
        let program = LazyCell::new(move || build(name));
        Some(entrant(column, move || {
            let sizes = [first, second].map(|size| size.to_string());
            let output = output_of(Command::new(&*program).arg(workload).args(sizes));
            as_printed(
                output.split_whitespace().map(|figure| figure.parse().expect("a number")).collect(),
            )
        }))
    };
    CONTENDERS
        .into_iter()
        .filter(|contender| Some(contender.0) != left_out)
        .filter_map(enter)
        .collect()
}

pub(super) fn run(bench: &mut Bench) {
    const MILLION: usize = 1_000_000;
    bench.begin_table("From C: cancel a timer and schedule a new one");
    for (which, live, threads, rounds) in [
        ("oldest", 1_000, 1, 5),
        ("random", 1_000, 1, 3),
        ("oldest", MILLION, 1, 3),
        ("random", MILLION, 1, 1),
        ("oldest", MILLION, 2, 3),
    ] {
        let label = format!("from C, {which} of {}, {threads} thread(s)", short(live));
        // libuv's timers belong to one thread.
        let left_out = (threads > 1).then_some(Column::Libuv);
        let entrants = entrants(bench, &label, (which, live, threads), left_out);
        bench.compare(&label, rounds, entrants, ["ns", "CPU ns"]);
    }

    bench.begin_table("From C: lateness through the descriptor, each peer at its most precise");
    // The loops are the user's threads, so each contender's gets the same settings.
    tuning::like_the_engine();
    let label = "from C, 1k timers/s";
    // DPDK has no descriptor, and must be polled.
    let entrants = entrants(bench, label, ("lateness", 1_000, 1_000), Some(Column::Dpdk));
    let figures =
        ["p50 µs".into(), Figure::with_worst("p99 µs"), "early per 1,000".into(), "CPU %".into()];
    bench.compare(label, TAIL_ROUNDS, entrants, figures);
}
