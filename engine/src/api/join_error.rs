use crate::panics::Panic;
use std::any::Any;
use std::error::Error;
use std::fmt;
use std::sync::{Mutex, PoisonError};

/// Why a task has no result.
///
/// ```
/// let engine = shardwheel::Engine::new()?;
/// let error = engine.submit(|| panic!("out of cheese"))?.join().unwrap_err();
/// assert!(error.is_panic());
/// assert_eq!(error.to_string(), "the task panicked: out of cheese");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct JoinError {
    /// The mutex makes the error `Sync`.
    panic: Option<Mutex<Panic>>,
}

impl JoinError {
    pub(super) fn new(panic: Option<Panic>) -> Self {
        Self { panic: panic.map(Mutex::new) }
    }

    /// Whether the task was cancelled: through a handle, by a shutdown, or by being handed back from
    /// [`shutdown_now`](crate::Engine::shutdown_now).
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.panic.is_some()
    }

    /// The panic's payload, as [`std::panic::resume_unwind`] takes it.
    ///
    /// # Errors
    /// Returns `self` if the task was cancelled.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self.panic {
            Some(panic) => Ok(panic.into_inner().unwrap_or_else(PoisonError::into_inner).0),
            None => Err(self),
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.panic {
            Some(panic) => {
                write!(
                    f,
                    "the task panicked: {}",
                    panic.lock().unwrap_or_else(PoisonError::into_inner)
                )
            }
            None => f.write_str("the task was cancelled"),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

impl Error for JoinError {}
