use serde::{Deserialize, Serialize};
use std::fmt;

/// Who was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Column {
    /// With default settings, unless the row names one.
    Shardwheel,
    /// With `Pinning::Auto`.
    Pinned,
    /// Through `Sleep` in place of tasks.
    Sleep,
    /// Through the functions of `shardwheel::time`, with nothing but the import changed.
    Imported,
    /// The same after `shardwheel::tokio::drive()`.
    Driven,
    /// With `workers(1)`.
    OneWorker,
    /// A `Driver`, whose turns one thread takes.
    Driver,
    /// A driver, through the shared library for C.
    FromC,
    /// With the `mimalloc` feature.
    Mimalloc,
    /// With `spin(200 µs)`.
    Spinning,
    /// With `max_threads` equal to `workers`.
    FixedPool,
    /// Under a seccomp filter.
    Filtered,
    /// The locked heap.
    Heap,
    /// The locked heap under a seccomp filter.
    FilteredHeap,
    /// The locked heap with Linux's default timer slack.
    DefaultSlackHeap,
    /// A `BinaryHeap` that a busy loop polls.
    PolledHeap,
    /// A `BinaryHeap` behind a timerfd, in the runtime.
    TimerfdHeap,
    /// The `async-io` crate.
    AsyncIo,
    /// tokio's timer.
    Tokio,
    /// tokio's timer once more. What sets it apart from the first is noise.
    TokioAgain,
    /// tokio's unstable timer for each worker.
    TokioAlt,
    /// tokio-util's `DelayQueue`.
    DelayQueue,
    /// The `nexus-timer` crate.
    Nexus,
    /// std's `BTreeMap`.
    BTreeMap,
    /// libevent's timers.
    Libevent,
    /// libuv's timers.
    Libuv,
    /// asio's `steady_timer`.
    Asio,
    /// DPDK's `rte_timer`.
    Dpdk,
    /// The JDK's `ScheduledThreadPoolExecutor`.
    Executor,
    /// The JDK's `ForkJoinPool.schedule`.
    ForkJoin,
    /// Netty's `HashedWheelTimer`.
    Netty,
}

impl Column {
    /// Whether it can be the best peer of a row. The other columns are held against that peer.
    pub(super) fn is_peer(self) -> bool {
        !matches!(
            self,
            Self::Shardwheel
                | Self::Pinned
                | Self::Sleep
                | Self::Imported
                | Self::Driven
                | Self::OneWorker
                | Self::Driver
                | Self::FromC
                | Self::Mimalloc
                | Self::Spinning
                | Self::FixedPool
                | Self::Filtered
                | Self::TokioAgain
        )
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Shardwheel => "shardwheel",
            Self::Pinned => "shardwheel, pinned",
            Self::Sleep => "shardwheel, Sleep",
            Self::Imported => "shardwheel, by import",
            Self::Driven => "shardwheel, drive()",
            Self::OneWorker => "shardwheel, one worker",
            Self::Driver => "shardwheel, Driver",
            Self::FromC => "shardwheel, from C",
            Self::Mimalloc => "shardwheel, mimalloc feature",
            Self::Spinning => "shardwheel, spin",
            Self::FixedPool => "shardwheel, fixed pool",
            Self::Filtered => "shardwheel, seccomp",
            Self::Heap => "locked heap",
            Self::FilteredHeap => "locked heap, seccomp",
            Self::DefaultSlackHeap => "locked heap, default slack",
            Self::PolledHeap => "polled heap",
            Self::TimerfdHeap => "timerfd heap",
            Self::AsyncIo => "async-io",
            Self::Tokio => "tokio",
            Self::TokioAgain => "tokio again (control)",
            Self::TokioAlt => "tokio alt timer",
            Self::DelayQueue => "DelayQueue",
            Self::Nexus => "nexus-timer",
            Self::BTreeMap => "BTreeMap",
            Self::Libevent => "libevent",
            Self::Libuv => "libuv",
            Self::Asio => "asio",
            Self::Dpdk => "DPDK",
            Self::Executor => "JDK executor",
            Self::ForkJoin => "ForkJoinPool",
            Self::Netty => "Netty",
        })
    }
}
