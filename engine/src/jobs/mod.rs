//! Named jobs that can be paused, rescheduled, retried and watched. Start with [`Jobs`].

// Each job is one repeating task, for as long as the job lives. What is to run next is kept in the
// job's timeline, under a mutex, and the task only asks it whenever it fires. So an operation changes
// the timeline and then makes the task fire, which is harmless at any moment. While there is nothing
// to wait for, the task's deadline is "never". It still keeps its place in the engine's capacity
// then, and is dropped when the engine stops, which is how the job hears of that.
//
// A timeline keeps the job's record, either in memory (`local`) or in a row of a database (`store`).
// The rules by which a record changes are the same for both, and are in `life`.

mod abort;
mod builder;
mod error;
mod job;
mod life;
mod limit;
mod local;
mod members;
mod outcome;
mod registry;
mod retry;
mod run;
mod state;
mod status;
mod stop;
pub mod store;
mod task;
mod timeline;

pub use builder::JobBuilder;
pub use error::{JobError, JobErrorKind};
pub use job::Job;
pub use outcome::{JobOutcome, JobResult};
pub use registry::{JobFuture, Jobs};
pub use retry::Retry;
pub use status::{JobRun, JobState, JobStatus};
pub use stop::{StopJobs, UnfinishedJobs};

use crate::blocking::block_on;
use crate::sync::lock;
use std::task::Waker;

/// std's hook has printed a waker's panic, and the caller's thread has other jobs to serve.
fn wake(waker: Waker) {
    _ = std::panic::catch_unwind(|| waker.wake());
}
