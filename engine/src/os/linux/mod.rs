mod affinity;
mod futex;
mod thread;
mod wakeups;

pub(crate) use affinity::{current_core, own_cores, process_cores, set_own_cores};
pub(crate) use futex::Futex;
pub(super) use thread::Thread;
pub(crate) use wakeups::filters_system_calls;
pub(super) use wakeups::{tune_slack, tune_slack_and_slice};
