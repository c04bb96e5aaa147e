//! The times that Windows keeps for each process and thread.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::time::Duration;
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThreadId, GetProcessTimes, GetThreadTimes, OpenThread,
    THREAD_QUERY_LIMITED_INFORMATION,
};

pub(super) fn of_process() -> Option<Duration> {
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle of the calling process is always valid, and the times are writable.
    let status = unsafe {
        GetProcessTimes(GetCurrentProcess(), &mut start, &mut end, &mut kernel, &mut user)
    };
    (status != 0).then(|| duration(kernel) + duration(user))
}

/// The CPU-time clock of one thread, which any thread may read.
#[derive(Clone, Copy)]
pub(crate) struct ThreadClock {
    thread_id: u32,
}

impl ThreadClock {
    pub(crate) fn current() -> Option<Self> {
        // SAFETY: no arguments and no preconditions.
        Some(Self { thread_id: unsafe { GetCurrentThreadId() } })
    }

    pub(crate) fn read(self) -> Option<Duration> {
        // SAFETY: the call returns a new handle or null. The ID of an ended thread is only an error.
        let thread = unsafe {
            let handle = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, 0, self.thread_id);
            HandleOrNull::from_raw_handle(handle)
        };
        let thread = OwnedHandle::try_from(thread).ok()?;
        let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: the handle is open, and the times are writable.
        let status = unsafe {
            GetThreadTimes(thread.as_raw_handle(), &mut start, &mut end, &mut kernel, &mut user)
        };
        (status != 0).then(|| duration(kernel) + duration(user))
    }
}

/// A `FILETIME` counts in steps of 100 ns.
fn duration(time: FILETIME) -> Duration {
    let steps = (u64::from(time.dwHighDateTime) << 32) | u64::from(time.dwLowDateTime);
    Duration::from_nanos(steps.saturating_mul(100))
}
