//! The systems other than Linux. None has a slack or a slice to set, or shows a thread's state.

#[cfg(all(any(windows, target_os = "freebsd"), not(miri)))]
mod affinity;
#[cfg_attr(all(windows, not(miri)), path = "windows/mod.rs")]
#[cfg_attr(any(not(windows), miri), path = "parking/mod.rs")]
mod waiting;

pub(crate) use affinity::{own_cores, set_own_cores};
pub(crate) use waiting::Futex;

#[cfg(not(all(any(windows, target_os = "freebsd"), not(miri))))]
mod affinity {
    use std::io;

    pub(crate) fn own_cores() -> Vec<usize> {
        Vec::new()
    }

    pub(crate) fn set_own_cores(_cores: &[usize]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub(crate) fn process_cores() -> Vec<usize> {
    Vec::new()
}

/// The core that the calling thread is on. Only a hint: it may have moved already.
#[cfg(all(windows, not(miri)))]
pub(crate) fn current_core() -> usize {
    // SAFETY: no arguments and no preconditions.
    unsafe { windows_sys::Win32::System::Threading::GetCurrentProcessorNumber() as usize }
}

/// No core at all. Any real one would send every producer to the worker that is pinned there.
#[cfg(any(not(windows), miri))]
pub(crate) fn current_core() -> usize {
    usize::MAX
}

pub(crate) fn filters_system_calls() -> bool {
    false
}

pub(super) fn tune_slack() {}

pub(super) fn tune_slack_and_slice() {}

#[derive(Clone, Copy)]
pub(super) struct Thread;

impl Thread {
    pub(super) fn current() -> Self {
        Self
    }

    pub(super) fn cores(self) -> Vec<usize> {
        Vec::new()
    }

    pub(super) fn is_runnable(self) -> Option<bool> {
        None
    }
}
