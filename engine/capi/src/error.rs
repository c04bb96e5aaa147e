//! Error codes, their messages, and the boundary at which panics stop.

use shardwheel::{BuildError, BuildErrorKind, ScheduleErrorKind};
use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_int};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

/// Why a call has failed. Later versions may add codes.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum shardwheel_error {
    /// An argument that must not be NULL is NULL.
    NullPointer = -1,
    /// A setting, a period or a struct's size is out of range.
    OutOfRange = -2,
    /// The engine or the driver has been shut down, or belongs to the parent of this process.
    ShutDown = -3,
    /// As many tasks are pending as the capacity allows.
    Full = -4,
    /// The system has refused a thread, a descriptor or a core.
    System = -5,
    /// The library has a bug, which it has described on standard error.
    Internal = -6,
}

use shardwheel_error::{Full, Internal, NullPointer, OutOfRange, ShutDown, System};

const MESSAGES: [(shardwheel_error, &CStr); 6] = [
    (NullPointer, c"an argument is NULL"),
    (OutOfRange, c"an argument or a setting is out of range"),
    (ShutDown, c"the engine has been shut down"),
    (Full, c"the engine is at its capacity of pending tasks"),
    (System, c"the system has refused a thread, a descriptor or a core"),
    (Internal, c"shardwheel has failed with an internal error"),
];

thread_local! {
    static LAST_MESSAGE: RefCell<CString> = RefCell::default();
}

/// What the error `code` means. Any number is valid.
///
/// The text is static. Any thread may call this.
#[unsafe(no_mangle)]
pub extern "C" fn shardwheel_strerror(code: c_int) -> *const c_char {
    let known = MESSAGES.iter().find(|(error, _)| *error as c_int == code);
    let other = if code == 0 { c"no error" } else { c"unknown error" };
    known.map_or(other, |(_, message)| message).as_ptr()
}

/// The cause of the last failure on the calling thread, such as "workers must be from 1 to 4096, not
/// 5000". It is empty if no call has failed.
///
/// The text belongs to the library, and lasts until another call fails on this thread or the thread ends.
/// Any thread may call this.
#[unsafe(no_mangle)]
pub extern "C" fn shardwheel_last_error_message() -> *const c_char {
    LAST_MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub(crate) type Result<T> = std::result::Result<T, shardwheel_error>;

impl shardwheel_error {
    /// Notes `cause` as the calling thread's last message.
    #[cold]
    pub(crate) fn because(self, cause: impl Display) -> Self {
        let message = CString::new(cause.to_string()).unwrap_or_default();
        // The message is gone if this is a thread-local's destructor, and the code must do.
        _ = LAST_MESSAGE.try_with(|last| last.replace(message));
        self
    }

    pub(crate) fn of_refusal(kind: ScheduleErrorKind) -> Self {
        let code = match kind {
            ScheduleErrorKind::ShutDown => ShutDown,
            ScheduleErrorKind::Full => Full,
            ScheduleErrorKind::NoThreads => System,
            _ => OutOfRange,
        };
        code.because(kind)
    }

    pub(crate) fn of_build(error: BuildError) -> Self {
        let code = if error.kind() == BuildErrorKind::InvalidSetting { OutOfRange } else { System };
        match error.source() {
            Some(source) => code.because(format_args!("{error}: {source}")),
            None => code.because(error),
        }
    }
}

#[inline]
pub(crate) fn non_null<T>(pointer: *const T, name: &str) -> Result<NonNull<T>> {
    NonNull::new(pointer.cast_mut()).ok_or_else(|| is_null(name))
}

#[cold]
pub(crate) fn is_null(name: &str) -> shardwheel_error {
    NullPointer.because(format_args!("`{name}` must not be NULL"))
}

/// Runs the body of an exported function, so that no panic reaches C.
#[inline(always)]
pub(crate) fn guard<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|_| Err(Internal.because("shardwheel has panicked")))
}

/// Like [`guard`], for a function that returns zero or a code.
#[inline(always)]
pub(crate) fn status(body: impl FnOnce() -> Result<()>) -> c_int {
    guard(body).map_or_else(|error| error as c_int, |()| 0)
}

#[test]
fn a_panic_becomes_a_code() {
    assert_eq!(status(|| panic!("on purpose")), Internal as c_int);
    assert_eq!(LAST_MESSAGE.take().as_c_str(), c"shardwheel has panicked");
}
