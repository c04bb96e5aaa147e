use std::fmt;

/// How a run of a job ended. All but [`Succeeded`](Self::Succeeded) count as failures.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum JobOutcome {
    /// The body returned `()` or `Ok`.
    Succeeded,
    /// The body returned an error with this text.
    Failed(String),
    /// The body or the trigger panicked with this message.
    Panicked(String),
    /// The body reached its [time limit](super::JobBuilder::timeout).
    TimedOut,
    /// An async body was dropped because the jobs, the engine or the runtime stopped.
    Cancelled,
    /// The run's replica died, or could not renew its lease in time, so the run may be made again.
    LeaseLost,
    /// The job cannot run for now, because its store failed with this text. It is not the end of a
    /// run, so only [`on_failure`](crate::Jobs::on_failure) sees it.
    StoreFailed(String),
}

impl JobOutcome {
    /// Whether this is anything but [`Succeeded`](Self::Succeeded).
    pub fn is_failure(&self) -> bool {
        *self != Self::Succeeded
    }

    pub(super) fn of_trigger_panic(message: &str) -> Self {
        Self::Panicked(format!("in the trigger: {message}"))
    }
}

impl fmt::Display for JobOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Succeeded => f.pad("succeeded"),
            Self::Failed(error) => f.pad(&format!("failed: {error}")),
            Self::Panicked(message) => f.pad(&format!("panicked: {message}")),
            Self::TimedOut => f.pad("timed out"),
            Self::Cancelled => f.pad("was cancelled"),
            Self::LeaseLost => f.pad("lost its lease"),
            Self::StoreFailed(error) => f.pad(&format!("cannot use its store: {error}")),
        }
    }
}

/// What the body of a job may return: `()`, or a `Result` whose error can be displayed.
#[diagnostic::on_unimplemented(
    message = "the body of a job cannot return `{Self}`",
    note = "return `()` or a `Result`, and use `run_async` or `add_async` for an async body"
)]
pub trait JobResult {
    /// What the job records of it.
    fn into_outcome(self) -> JobOutcome;
}

impl JobResult for () {
    fn into_outcome(self) -> JobOutcome {
        JobOutcome::Succeeded
    }
}

/// The error is formatted with `{:#}`, to which anyhow and eyre answer with the whole chain of causes.
impl<T, E: fmt::Display> JobResult for Result<T, E> {
    fn into_outcome(self) -> JobOutcome {
        self.map_or_else(
            |error| JobOutcome::Failed(format!("{error:#}")),
            |_| JobOutcome::Succeeded,
        )
    }
}

/// Lets `|_| todo!()` be a body. Stable Rust can name the type `!` only as what a function returns.
mod never {
    pub trait Function {
        type Output;
    }

    impl<T> Function for fn() -> T {
        type Output = T;
    }

    #[doc(hidden)]
    impl super::JobResult for <fn() -> ! as Function>::Output {
        fn into_outcome(self) -> super::JobOutcome {
            self
        }
    }
}
