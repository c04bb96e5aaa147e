mod affinity;
mod futex;
mod thread;
mod tuning;

pub(crate) use affinity::{current_core, own_cores, process_cores, set_own_cores};
pub(crate) use futex::Futex;
pub(super) use thread::Thread;
pub(crate) use tuning::{filters_system_calls, tune_wakeups};
