//! Which workloads run, at what size, and what each is held to.

mod allocator;
mod bench;
mod floods;
mod footprint;
mod futures;
mod lateness;
mod probe;
mod queues;
mod quic;
mod scaling;
mod slow_tasks;
mod throughput;
mod timeouts;

pub use bench::Bench;
pub use probe::Probe;

/// A group of measurements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Suite {
    /// Cancel the oldest of a thousand timers, and schedule a new one.
    Pairs,
    /// The same with a million.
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
    /// Worst cases: a million timers that cascade, a busy core, the time of one call.
    Tails,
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
    /// Cost against live timers and producers.
    Scaling,
    /// A pair on the system's malloc, with and without the `mimalloc` feature. It runs cargo.
    Allocator,
}

impl Suite {
    /// What runs when none is named: about two minutes.
    pub const QUICK: [Self; 5] =
        [Self::Pairs, Self::Timeouts, Self::Floods, Self::Lateness, Self::SlowTasks];

    /// Measures, and adds the result to the bench's report.
    pub fn run(self, bench: &mut Bench) {
        match self {
            Self::Pairs => throughput::pairs(bench),
            Self::Million => throughput::million(bench),
            Self::Timeouts => timeouts::run(bench),
            Self::Floods => floods::run(bench),
            Self::Resets => throughput::resets(bench),
            Self::Firing => throughput::firing(bench),
            Self::Footprint => footprint::run(bench),
            Self::Lateness => lateness::open_loop(bench),
            Self::Loaded => lateness::under_load(bench),
            Self::Tails => lateness::tails(bench),
            Self::SlowTasks => slow_tasks::run(bench),
            Self::Batch => slow_tasks::long_batch(bench),
            Self::Futures => futures::run(bench),
            Self::Http => futures::http(bench),
            Self::Quic => quic::run(bench),
            Self::Queues => queues::run(bench),
            Self::Scaling => scaling::run(bench),
            Self::Allocator => allocator::run(bench),
        }
    }
}
