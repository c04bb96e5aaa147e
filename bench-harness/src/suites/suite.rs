//! The suites by name.

use super::bench::Bench;
use super::{
    allocator, busy_loop, floods, footprint, from_c, futures, lateness, overload, pool, queues,
    quic, scaling, sleeps, slow_tasks, sweep, throughput, timeouts,
};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A group of measurements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Suite {
    /// Tasks on tokio that sleep again and again, with each way to drive their timers.
    Sleeps,
    /// The same ways after a stall, with a lone sleeper, with sleeps dropped early and with intervals.
    Servers,
    /// The same ways on a runtime that its clients saturate.
    Saturated,
    /// The same ways with a timer of under a millisecond among many longer ones.
    Short,
    /// Replies that lose to their timeouts: in a fan-out, beside busy loops and across stops.
    Replies,
    /// A `Driver` in a busy loop.
    BusyLoop,
    /// Cancel the oldest of a thousand timers, and schedule a new one.
    Pairs,
    /// The same with millions.
    Million,
    /// Timeouts as servers use them: short, old, handed over, sparse.
    Timeouts,
    /// Lateness and memory beside producers that go flat out.
    Floods,
    /// Reset to later.
    Resets,
    /// Firing a million timers.
    Firing,
    /// Memory and idle wake-ups.
    Footprint,
    /// Lateness under open-loop loads.
    Lateness,
    /// Lateness under a heavy load, and on busy cores.
    Loaded,
    /// Lateness under a seccomp filter.
    Seccomp,
    /// Worst cases: a million timers that cascade, a busy core, the time of one call.
    Tails,
    /// Ordinary tasks: three quarters of the cores, a batch beside a server, a chain, a heartbeat.
    Pool,
    /// Hundreds and thousands of calling threads.
    Callers,
    /// Tasks that block or compute.
    SlowTasks,
    /// Ten thousand tasks that compute.
    Batch,
    /// Timer futures on tokio.
    Futures,
    /// A hyper server under wrk.
    Http,
    /// QUIC on loopback, with packets lost.
    Quic,
    /// `TimerQueue` and `TimerMap`.
    Queues,
    /// The shared library beside libevent, libuv, asio and DPDK. It runs make.
    FromC,
    /// Cost against live timers and producers.
    Scaling,
    /// Pairs and starved producers on the system's malloc. It runs cargo.
    Allocator,
    /// Task lengths from 1 µs to 1 s at loads from 10% to 120%: about three minutes. It runs cargo.
    Sweep,
}

impl Suite {
    /// What runs when none is named, with the text that picks its rows: about three minutes.
    pub const QUICK: &[(Self, &str)] = &[
        (Self::Sleeps, ""),
        (Self::Servers, ""),
        (Self::Saturated, ""),
        (Self::Short, ""),
        (Self::BusyLoop, ""),
        (Self::Http, ""),
        (Self::Quic, "one stream"),
        (Self::Pairs, ""),
        (Self::Timeouts, "of 10k"),
        (Self::Floods, "10-60 s"),
        (Self::Firing, "per thread:"),
        (Self::Lateness, "quiet"),
        (Self::Loaded, "default slack"),
        (Self::Pool, "of the cores"),
        (Self::Pool, "submits the next"),
        (Self::SlowTasks, "500 tasks"),
    ];

    pub(super) fn run(self, bench: &mut Bench) {
        match self {
            Self::Sleeps => sleeps::again_and_again(bench),
            Self::Servers => sleeps::in_servers(bench),
            Self::Saturated => overload::saturated(bench),
            Self::Short => overload::short_timers(bench),
            Self::Replies => overload::lost_replies(bench),
            Self::BusyLoop => busy_loop::run(bench),
            Self::Pairs => throughput::pairs(bench),
            Self::Million => throughput::million(bench),
            Self::Timeouts => timeouts::run(bench),
            Self::Floods => floods::run(bench),
            Self::Resets => throughput::resets(bench),
            Self::Firing => throughput::firing(bench),
            Self::Footprint => footprint::run(bench),
            Self::Lateness => lateness::open_loop(bench),
            Self::Loaded => lateness::under_load(bench),
            Self::Seccomp => lateness::under_seccomp(bench),
            Self::Tails => lateness::tails(bench),
            Self::Pool => pool::run(bench),
            Self::Callers => pool::many_threads(bench),
            Self::SlowTasks => slow_tasks::run(bench),
            Self::Batch => slow_tasks::long_batch(bench),
            Self::Futures => futures::run(bench),
            Self::Http => futures::http(bench),
            Self::Quic => quic::run(bench),
            Self::Queues => queues::run(bench),
            Self::FromC => from_c::run(bench),
            Self::Scaling => scaling::run(bench),
            Self::Allocator => allocator::run(bench),
            Self::Sweep => sweep::run(bench),
        }
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no suite is hidden").get_name())
    }
}
