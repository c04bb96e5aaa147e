//! Named jobs that can be paused, rescheduled and watched, built on a [`Scheduler`](crate::Scheduler).
//!
//! Each job is one repeating task, for as long as the job lives. What is to run next is kept in the
//! job's own state, under a mutex, and the task only asks that state whenever it fires. So an operation
//! changes the state and then makes the task fire, which is harmless at any moment. While there is
//! nothing to wait for, the task's deadline is "never". It still keeps its place in the engine's
//! capacity then, and is dropped when the engine stops, which is how the job hears of that.

mod error;
mod job;
mod outcome;
mod registry;
mod run;
mod schedule;
mod state;
mod status;
mod stop;
mod task;

pub use error::{JobError, JobErrorKind};
pub use job::Job;
pub use outcome::{JobOutcome, JobResult};
pub use registry::{JobFuture, Jobs};
pub use status::{JobRun, JobState, JobStatus};
pub use stop::{StopJobs, UnfinishedJobs};
