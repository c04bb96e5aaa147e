//! Which workloads run, at what size, and beside whom.

mod allocator;
mod answers;
mod bench;
mod busy_loop;
mod floods;
mod footprint;
mod from_c;
mod futures;
mod lateness;
mod overload;
mod pool;
mod probe;
mod program;
mod queues;
mod quic;
mod scaling;
mod session;
mod sleeps;
mod slow_tasks;
mod suite;
mod sweep;
mod throughput;
mod timeouts;

pub use answers::answer_probe;
pub use bench::Selection;
pub use session::{Assignment, run};
pub use suite::Suite;
