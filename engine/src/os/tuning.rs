//! What an engine's threads ask of the system, so that they wake on time.

use super::platform;

/// A seccomp filter may answer a call by killing the process, and a program cannot ask which calls
/// those are. systemd's `~@resources` does so for the calls that set the slice and the cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tuning {
    Off,
    /// No timer slack. This much is safe under a filter.
    Slack,
    /// No timer slack, and a short scheduler slice.
    Full,
}

impl Tuning {
    /// For threads that the calling one starts, since they inherit its filter. `setting` is that of
    /// `Builder::tune_wakeups`.
    pub(crate) fn choose(setting: Option<bool>) -> Self {
        match setting {
            Some(false) => Self::Off,
            None if platform::filters_system_calls() => Self::Slack,
            Some(true) | None => Self::Full,
        }
    }

    /// Tunes the calling thread. Whatever the system refuses or lacks stays as it was.
    pub(crate) fn apply(self) {
        match self {
            Self::Off => {}
            Self::Slack => platform::tune_slack(),
            Self::Full => platform::tune_slack_and_slice(),
        }
    }
}
