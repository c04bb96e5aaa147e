//! Values by deadline, for code that owns its loop: no threads, and time is an argument.
//!
//! [`TimerQueue`] and [`TimerMap`] differ only in their keys. Both keep their values in `timers`,
//! which is a slab, a wheel of indices into it, and sorted sets for what the wheel cannot hold.

mod cells;
mod outliers;
mod run;
mod slab;
mod sorted;
mod timeline;
mod timers;
mod waiter;

pub mod timer_map;
pub mod timer_queue;

pub use slab::Key;
#[doc(inline)]
pub use timer_map::TimerMap;
#[doc(inline)]
pub use timer_queue::TimerQueue;
