//! The engine's threads, and the rule for how many there are. `docs/threads.md` explains it.
//!
//! | Thread | How many | Job |
//! |---|---|---|
//! | worker | one for each shard | advances its shard, and runs tasks |
//! | stand-in | as the [`policy`] says | runs tasks while the workers are in slow ones |
//! | waker thread | one | wakes futures when no thread that runs tasks can be had |
//! | watchdog | one | applies the policy and ends the engine; runs no user code until then |

mod backlog;
mod idle;
mod interrupt;
mod placement;
mod policy;
mod run_loop;
mod settings;
mod shared;
mod shutdown;
mod sleeper;
mod stand_in;
mod start;
mod thread_state;
mod threads;
mod waker_thread;
mod wall_check;
mod watchdog;
mod worker;

pub use interrupt::interrupted;
pub(crate) use interrupt::{interrupt, park_task_until};
pub use placement::unpinned;
pub(crate) use placement::{Placement, on_process_cores};
pub(crate) use settings::{AroundTask, Settings};
pub(crate) use shared::{Shared, with_task_engine};
pub(crate) use shutdown::{Pool, shutdown, shutdown_now, stop};
pub(crate) use start::StartError;
pub(crate) use wall_check::step_since_estimates;
