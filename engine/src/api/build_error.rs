use crate::pool::StartError;
use std::error::Error;
use std::fmt;
use std::time::Duration;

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

#[derive(Debug)]
pub(super) enum Cause {
    Workers(usize),
    TooFewThreads { max_threads: usize, workers: usize },
    ZeroCapacity,
    Resolution(Duration),
    StackSize(usize),
    NulInName,
    NoCores,
    CoreNotAllowed { core: usize, allowed: Vec<usize> },
    GlobalStarted,
    Start(StartError),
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
            Cause::CoreNotAllowed { core, allowed } => {
                write!(f, "core {core} is not allowed: workers can be pinned to {allowed:?}")
            }
            Cause::GlobalStarted => f.write_str(
                "the global engine has already started: call build_global once, before its first use",
            ),
            Cause::Start(StartError::PinRefused(core)) => {
                write!(f, "the system refused to pin a worker to core {core}")
            }
            Cause::Start(StartError::Spawn(error)) => {
                write!(f, "could not start an engine thread: {error}")
            }
        }
    }
}

impl Error for BuildError {}
