//! Waiting on Windows. The protocol is in `futex`, which the loom models compile against stand-ins for
//! the names that it takes from here.

mod futex;

pub(crate) use futex::Futex;

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::null;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, fence};
use std::time::Duration;
use windows_sys::Win32::System::Threading::{
    CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, CreateEventW, CreateWaitableTimerExW, INFINITE,
    SetEvent, SetWaitableTimer, TIMER_ALL_ACCESS, WaitForMultipleObjects, WaitForSingleObject,
};

struct Handles {
    event: OwnedHandle,
    /// There is no such timer before Windows 10, version 1803.
    timer: Option<OwnedHandle>,
}

impl Handles {
    fn new() -> Option<Self> {
        let precise = CREATE_WAITABLE_TIMER_HIGH_RESOLUTION;
        // SAFETY: neither needs attributes or a name, and each call returns a new handle or null.
        let [event, timer] = unsafe {
            let event = CreateEventW(null(), 0, 0, null());
            let timer = CreateWaitableTimerExW(null(), null(), precise, TIMER_ALL_ACCESS);
            [HandleOrNull::from_raw_handle(event), HandleOrNull::from_raw_handle(timer)]
        };
        Some(Self { event: event.try_into().ok()?, timer: timer.try_into().ok() })
    }

    fn set_event(&self) {
        // SAFETY: the handle is open.
        unsafe { SetEvent(self.event.as_raw_handle()) };
    }

    fn wait(&self, timeout: Option<Duration>) {
        let event = self.event.as_raw_handle();
        if let Some(timer) = timeout.and_then(|timeout| self.start_timer(timeout)) {
            let both = [event, timer.as_raw_handle()];
            // SAFETY: there are two handles, and both are open.
            unsafe { WaitForMultipleObjects(2, both.as_ptr(), 0, INFINITE) };
        } else {
            // SAFETY: the handle is open.
            unsafe { WaitForSingleObject(event, timeout.map_or(INFINITE, whole_millis)) };
        }
    }

    /// This also clears an expiry that an earlier wait has left behind.
    fn start_timer(&self, timeout: Duration) -> Option<&OwnedHandle> {
        let timer = self.timer.as_ref()?;
        // A negative time is relative, in steps of 100 ns.
        let due = -i64::from(timeout.as_secs().try_into().unwrap_or(u32::MAX)) * 10_000_000
            - i64::from(timeout.subsec_nanos().div_ceil(100));
        // SAFETY: the handle is open, `due` outlives the call, and there is no callback.
        let status = unsafe { SetWaitableTimer(timer.as_raw_handle(), &due, 0, None, null(), 0) };
        (status != 0).then_some(timer)
    }
}

fn whole_millis(timeout: Duration) -> u32 {
    timeout.as_nanos().div_ceil(1_000_000).min(u128::from(INFINITE - 1)) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_has_a_precise_timer() {
        assert!(Handles::new().unwrap().start_timer(Duration::MAX).is_some());
    }

    #[test]
    fn without_a_timer_a_wait_still_ends() {
        let handles = Handles { timer: None, ..Handles::new().unwrap() };
        handles.wait(Some(Duration::from_nanos(1)));
        let timeouts = [Duration::ZERO, Duration::from_nanos(1), Duration::MAX];
        assert_eq!(timeouts.map(whole_millis), [0, 1, INFINITE - 1]);
    }
}
