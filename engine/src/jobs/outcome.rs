use std::fmt;

/// How a run of a job ended. All but [`Succeeded`](Self::Succeeded) count as failures.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobOutcome {
    /// The body returned `()` or `Ok`.
    Succeeded,
    /// The body returned an error with this text.
    Failed(String),
    /// The body panicked with this message.
    Panicked(String),
    /// An async body reached its time limit, and was dropped.
    TimedOut,
    /// An async body was dropped because the jobs, the engine or the runtime stopped.
    Cancelled,
}

impl JobOutcome {
    /// Whether this is anything but [`Succeeded`](Self::Succeeded).
    pub fn is_failure(&self) -> bool {
        *self != Self::Succeeded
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
        }
    }
}

/// What the body of a job may return: `()`, or a `Result` whose error can be displayed.
#[diagnostic::on_unimplemented(
    message = "the body of a job cannot return `{Self}`",
    note = "return `()` or a `Result`, and use `Jobs::add_async` for an async body"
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
