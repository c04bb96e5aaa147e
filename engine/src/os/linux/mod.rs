mod affinity;
mod fork;
mod futex;
mod probe;
mod tuning;

pub(crate) use affinity::{current_core, own_cores, process_cores, set_own_cores};
pub(crate) use fork::{count_forks, forks};
pub(crate) use futex::Futex;
pub(crate) use probe::ThreadProbe;
pub(crate) use tuning::{filters_system_calls, tune_wakeups};
