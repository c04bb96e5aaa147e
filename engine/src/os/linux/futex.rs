//! A word that one thread can sleep on.

use libc::{c_int, c_long, c_void};
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// The only `futex` call of the 32-bit architectures that never had a 32-bit time.
const SYS_FUTEX_TIME64: c_long = 422;

#[cfg(target_arch = "riscv32")]
const SYS_FUTEX: c_long = SYS_FUTEX_TIME64;
#[cfg(not(target_arch = "riscv32"))]
const SYS_FUTEX: c_long = libc::SYS_futex as _;

/// Whether the call's seconds and nanoseconds have 64 bits each. The C library's `timespec` is no
/// guide: its `time_t` may have 64 bits where the call takes 32.
const HAS_WIDE_TIME: bool =
    cfg!(any(target_pointer_width = "64", target_arch = "x86_64")) || SYS_FUTEX == SYS_FUTEX_TIME64;

pub(crate) struct Futex(AtomicU32);

impl Futex {
    pub(crate) fn new(value: u32) -> Self {
        Self(AtomicU32::new(value))
    }

    /// Sleeps unless the word differs from `expected`. May return early.
    pub(crate) fn wait(&self, expected: u32, timeout: Option<Duration>) {
        let Some(timeout) = timeout else {
            return self.call(libc::FUTEX_WAIT, expected, ptr::null());
        };
        let narrow =
            [timeout.as_secs().try_into().unwrap_or(i32::MAX), timeout.subsec_nanos() as i32];
        let wide = narrow.map(i64::from);
        let timeout = if HAS_WIDE_TIME { wide.as_ptr().cast() } else { narrow.as_ptr().cast() };
        self.call(libc::FUTEX_WAIT, expected, timeout);
    }

    /// Ends a wait. Change the word first.
    pub(crate) fn wake(&self) {
        self.call(libc::FUTEX_WAKE, 1, ptr::null());
    }

    fn call(&self, operation: c_int, value: u32, timeout: *const c_void) {
        let operation = operation | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the word outlives the call. Waiting and waking write to no memory, and the kernel
        // checks the address of the timeout.
        unsafe { libc::syscall(SYS_FUTEX, self.0.as_ptr(), operation, value, timeout) };
    }
}

impl Deref for Futex {
    type Target = AtomicU32;

    #[inline]
    fn deref(&self) -> &AtomicU32 {
        &self.0
    }
}
