//! The threads that run tasks, and the rule for how many there are. `docs/threads.md` explains it.
//!
//! | Thread | How many | Job |
//! |---|---|---|
//! | worker | one for each shard | advances its shard, and runs tasks |
//! | stand-in | as the [`policy`] says | runs tasks while the workers are in slow ones |
//! | watchdog | one | applies the policy and ends the engine; runs no user code until then |

mod activity;
mod backlog;
mod claim;
mod handle;
mod idle;
mod placement;
mod policy;
mod run_loop;
mod stand_in;
mod start;
mod state;
#[cfg(test)]
mod tests;
mod thread_state;
mod threads;
mod watchdog;
mod worker;

pub(crate) use handle::PoolHandle;
pub use placement::unpinned;
pub(crate) use placement::{Placement, on_process_cores};
pub(crate) use start::StartError;

use std::time::Duration;

/// How long due work may wait before the watchdog finds another thread for it. A shorter time
/// would free timers from a stuck worker sooner, and wake the watchdog and start threads more often.
const GRACE: Duration = Duration::from_millis(1);
