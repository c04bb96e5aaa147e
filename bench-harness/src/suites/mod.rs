//! Which workloads run, at what size, and what each is held to.

mod bench;
mod footprint;
mod futures;
mod lateness;
mod queues;
mod quic;
mod scaling;
mod slow_tasks;
mod throughput;

pub use bench::Bench;
pub use footprint::Probe;

/// A group of measurements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Suite {
    /// Cancel and schedule.
    Pairs,
    /// Reset to later.
    Resets,
    /// Firing a million timers.
    Firing,
    /// Memory and idle wake-ups.
    Footprint,
    /// Lateness under open-loop loads.
    Lateness,
    /// Worst cases: a moving crowd, a busy core, the time of one call.
    Tails,
    /// Tasks that block or compute.
    SlowTasks,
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
}

impl Suite {
    /// What runs when none is named: about a minute.
    pub const QUICK: [Self; 4] = [Self::Pairs, Self::Resets, Self::Firing, Self::Footprint];

    /// Measures, and adds the result to the bench's report.
    pub fn run(self, bench: &mut Bench) {
        match self {
            Self::Pairs => throughput::pairs(bench),
            Self::Resets => throughput::resets(bench),
            Self::Firing => throughput::firing(bench),
            Self::Footprint => footprint::run(bench),
            Self::Lateness => lateness::open_loop(bench),
            Self::Tails => lateness::tails(bench),
            Self::SlowTasks => slow_tasks::run(bench),
            Self::Futures => futures::run(bench),
            Self::Http => futures::http(bench),
            Self::Quic => quic::run(bench),
            Self::Queues => queues::run(bench),
            Self::Scaling => scaling::run(bench),
        }
    }
}
