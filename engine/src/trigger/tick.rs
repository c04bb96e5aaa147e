use std::cell::Cell;
use std::time::{Duration, Instant};

/// One run of a repeating task, as the task sees it.
///
/// A retry with exponential backoff is one task:
///
/// ```
/// use std::time::Duration;
///
/// # fn try_to_connect() -> bool { true }
/// let engine = shardwheel::Engine::new()?;
/// let mut pause = Duration::from_millis(10);
/// let retries = engine.schedule_with_fixed_delay(Duration::ZERO, pause, move |tick| {
///     if try_to_connect() {
///         tick.stop();
///     } else {
///         pause *= 2;
///         tick.next_in(pause);
///     }
/// })?;
/// retries.join()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Tick {
    scheduled: Instant,
    started: Instant,
    skipped: u64,
    request: Cell<Request>,
}

/// What the task asked for during its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    None,
    NextIn(Duration),
    Stop,
}

impl Tick {
    pub(crate) fn new(scheduled: Instant, started: Instant, skipped: u64) -> Self {
        Self { scheduled, started, skipped, request: Cell::new(Request::None) }
    }

    pub(crate) fn request(&self) -> Request {
        self.request.get()
    }

    /// The deadline of this run.
    pub fn scheduled(&self) -> Instant {
        self.scheduled
    }

    /// How long after its deadline this run started.
    pub fn lateness(&self) -> Duration {
        self.started.saturating_duration_since(self.scheduled)
    }

    /// How many runs were left out just before this one, under
    /// [`MissedRuns::Skip`](crate::MissedRuns::Skip).
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// Makes this run the last, whatever else asks for another. [`join`](crate::Timer::join) then
    /// returns `Ok`.
    pub fn stop(&self) {
        self.request.set(Request::Stop);
    }

    /// Puts the next run `delay` after the end of this one, in place of the trigger's choice. A fixed
    /// rate counts from there on. A [`reset`](crate::Timer::reset) during this run takes precedence.
    pub fn next_in(&self, delay: Duration) {
        if self.request() != Request::Stop {
            self.request.set(Request::NextIn(delay));
        }
    }
}
