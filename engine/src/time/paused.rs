//! tokio's paused clock, under the names that `tokio::time` gives its controls.

use crate::driver::tokio::{paused, runtimes};
use std::time::Duration;

/// Stops the clock of the caller's tokio runtime, for shardwheel's timers and for tokio's.
///
/// The clock then moves only with [`advance`], and jumps to the next deadline whenever the runtime is
/// idle. `#[tokio::test(start_paused = true)]` does the same from the start.
///
/// ```
/// use shardwheel::time::{self, Duration, Instant};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// time::pause();
/// let (start, hour) = (Instant::now(), Duration::from_secs(3600));
/// time::advance(hour).await;
/// assert_eq!(start.elapsed(), hour);
/// # }
/// ```
///
/// # Panics
/// As tokio's does: outside a runtime with one thread, or if the clock is paused already.
#[track_caller]
pub fn pause() {
    tokio::time::pause();
    // The futures that are waiting in real time look again, and change clocks.
    paused::engine();
    runtimes::dismiss_futures();
}

/// Lets a [paused](pause) clock run again, from where it stands.
///
/// # Panics
/// As tokio's does: outside a runtime, or if the clock is not paused.
#[track_caller]
pub fn resume() {
    tokio::time::resume();
}

/// Moves a [paused](pause) clock forward in one jump, and yields to the runtime once.
///
/// # Panics
/// As tokio's does: outside a runtime, or if the clock is not paused.
pub async fn advance(duration: Duration) {
    tokio::time::advance(duration).await;
}
