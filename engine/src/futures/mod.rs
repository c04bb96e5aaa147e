//! Timers to await, under any executor.
//!
//! They need no capacity, never hold up a shutdown, and carry on on [`global`](crate::global) once
//! their engine is gone. Their wakers are called by the engine's threads, and never queue behind tasks.

mod budget;
mod deadline;
mod interval;
mod missed_ticks;
mod sleep;
mod ticks;
mod timeout;

pub use deadline::IntoDeadline;
pub use interval::Interval;
pub use missed_ticks::MissedTickBehavior;
pub use sleep::Sleep;
pub use ticks::Ticks;
pub use timeout::{Elapsed, Timeout};
