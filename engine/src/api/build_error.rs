use crate::pool::StartError;
use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

pub(super) const MAX_WORKERS: usize = 4_096;
/// Less than this does not hold the report of a panic.
pub(super) const MIN_STACK: usize = 64 << 10;
pub(super) const MAX_RESOLUTION: Duration = Duration::from_secs(60);

/// Why an engine could not be built. No thread is left behind.
///
/// ```
/// let error = shardwheel::Engine::builder().workers(0).build().unwrap_err();
/// assert_eq!(error.to_string(), "workers must be from 1 to 4096, not 0");
/// ```
#[derive(Debug)]
pub struct BuildError(pub(super) Cause);

/// What sort of thing kept an engine from being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BuildErrorKind {
    /// A setting is out of range, or contradicts another.
    InvalidSetting,
    /// The system would not pin a worker to a core of [`Pinning::Cores`](crate::Pinning::Cores).
    Pinning,
    /// The system would not start a thread.
    Spawn,
    /// The system would not give a [`Driver`](crate::Driver) its descriptor.
    Descriptor,
    /// [`global`](crate::global) has already started.
    GlobalStarted,
}

impl BuildError {
    /// What sort of error it is. For the system's own error, see [`source`](Error::source).
    ///
    /// ```
    /// use shardwheel::{BuildErrorKind, Engine};
    ///
    /// let error = Engine::builder().capacity(0).build().unwrap_err();
    /// assert_eq!(error.kind(), BuildErrorKind::InvalidSetting);
    /// ```
    pub fn kind(&self) -> BuildErrorKind {
        match self.0 {
            Cause::Start(StartError::Pin { .. }) => BuildErrorKind::Pinning,
            Cause::Start(StartError::Spawn(_)) => BuildErrorKind::Spawn,
            Cause::Descriptor(_) => BuildErrorKind::Descriptor,
            Cause::GlobalStarted => BuildErrorKind::GlobalStarted,
            _ => BuildErrorKind::InvalidSetting,
        }
    }
}

#[derive(Debug)]
pub(super) enum Cause {
    Workers(usize),
    TooFewThreads { max_threads: usize, workers: usize },
    ZeroCapacity,
    Resolution(Duration),
    StackSize(usize),
    NulInName,
    NoCores,
    GlobalStarted,
    Start(StartError),
    Descriptor(io::Error),
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Workers(count) => {
                write!(f, "workers must be from 1 to {MAX_WORKERS}, not {count}")
            }
            Cause::TooFewThreads { max_threads, workers } => {
                write!(f, "max_threads ({max_threads}) must be at least workers ({workers})")
            }
            Cause::ZeroCapacity => f.write_str("a capacity of zero would refuse every task"),
            Cause::Resolution(step) => {
                write!(
                    f,
                    "resolution must be above zero and at most {MAX_RESOLUTION:?}, not {step:?}"
                )
            }
            Cause::StackSize(bytes) => {
                write!(f, "stack_size must be at least {MIN_STACK} bytes, not {bytes}")
            }
            Cause::NulInName => f.write_str("thread_name_prefix must not contain a NUL character"),
            Cause::NoCores => f.write_str("Pinning::Cores needs at least one core"),
            Cause::GlobalStarted => f.write_str(
                "the global engine has already started: call build_global once, before its first use",
            ),
            Cause::Start(StartError::Pin { core, source }) => match source.kind() {
                io::ErrorKind::InvalidInput => write!(f, "core {core} is not allowed, or does not exist"),
                _ => write!(f, "the system refused to pin a worker to core {core}"),
            },
            Cause::Start(StartError::Spawn(_)) => f.write_str("could not start an engine thread"),
            Cause::Descriptor(_) => f.write_str("could not open a timerfd for the driver"),
        }
    }
}

impl Error for BuildError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0 {
            Cause::Start(StartError::Pin { source, .. } | StartError::Spawn(source))
            | Cause::Descriptor(source) => Some(source),
            _ => None,
        }
    }
}
