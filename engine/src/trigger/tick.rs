use std::future::poll_fn;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant, SystemTime};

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
///
/// A clone stands for the same run, so it can go into a future or to another thread. What it asks for
/// after that run has ended has no effect.
#[derive(Debug)]
pub struct Tick {
    times: RunTimes,
    /// Holds the request until there is a clone, so that an ordinary run allocates nothing.
    request: RequestCell,
    shared: OnceLock<Arc<TickInner>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RunTimes {
    pub(crate) deadline: Instant,
    pub(crate) started: Instant,
    pub(crate) scheduled_wall: SystemTime,
    pub(crate) skipped: u64,
    pub(crate) attempt: u32,
}

#[derive(Debug, Default)]
struct TickInner {
    request: RequestCell,
    stopping: Mutex<Stopping>,
}

#[derive(Debug, Default)]
struct Stopping {
    has_begun: bool,
    waiters: Vec<Waker>,
}

/// What the task asked for during its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    None,
    NextIn(Duration),
    Stop,
}

/// A [`Request`] in one word: zero, one more than the nanoseconds of the delay, or all ones.
///
/// It publishes nothing else, so `Relaxed` is enough.
#[derive(Debug, Default)]
struct RequestCell(AtomicU64);

impl RequestCell {
    const STOP: u64 = u64::MAX;

    fn get(&self) -> Request {
        match self.0.load(Relaxed) {
            0 => Request::None,
            Self::STOP => Request::Stop,
            word => Request::NextIn(Duration::from_nanos(word - 1)),
        }
    }

    fn set_unless_stopped(&self, word: u64) {
        let _ = self.0.fetch_update(Relaxed, Relaxed, |old| (old != Self::STOP).then_some(word));
    }
}

impl Tick {
    /// The deadline of this run. It includes any jitter, and for a retry the pause before it.
    pub fn scheduled(&self) -> Instant {
        self.times.deadline
    }

    /// The time that this run is for, on the wall clock.
    ///
    /// It is exact for a cron expression, comes before any jitter, and is the same in every
    /// [attempt](Self::attempt). So with the job's name it makes an idempotency key.
    pub fn scheduled_wall(&self) -> SystemTime {
        self.times.scheduled_wall
    }

    /// Which attempt at its scheduled time this is, from 1. Only a job makes more than one.
    pub fn attempt(&self) -> u32 {
        self.times.attempt
    }

    /// How long after its deadline this run started.
    pub fn lateness(&self) -> Duration {
        self.times.started.saturating_duration_since(self.times.deadline)
    }

    /// How many runs were left out just before this one: under
    /// [`MissedRuns::Skip`](crate::MissedRuns::Skip), or because a job could not make them in time.
    pub fn skipped(&self) -> u64 {
        self.times.skipped
    }

    /// Makes this run the last, whatever else asks for another. [`join`](crate::Timer::join) then
    /// returns `Ok`.
    pub fn stop(&self) {
        self.cell().set_unless_stopped(RequestCell::STOP);
    }

    /// Puts the next run `delay` after the end of this one, in place of the trigger's choice. A fixed
    /// rate counts from there on. A [`reset`](crate::Timer::reset) during this run takes precedence.
    ///
    /// In a job's retry or manual run it leaves the schedule alone. It then adds a run, unless the
    /// next scheduled one comes first.
    pub fn next_in(&self, delay: Duration) {
        let word = (delay.as_nanos() + 1).min(u128::from(RequestCell::STOP - 1));
        self.cell().set_unless_stopped(word as u64);
    }

    /// Whether this run of a job should wind up: the job has been stopped or removed, the run is past
    /// its time limit, or its replica has lost the lease.
    ///
    /// It turns true when a stop begins, whereas [`interrupted`](crate::interrupted) waits until the
    /// grace is over. For a task that is not a job it stays false.
    pub fn is_stopping(&self) -> bool {
        self.shared.get().is_some_and(|shared| shared.stopping().has_begun)
    }

    /// Waits until [`is_stopping`](Self::is_stopping) is true.
    pub async fn stopping(&self) {
        poll_fn(|context| {
            let mut stopping = self.shared().stopping();
            if stopping.has_begun {
                return Poll::Ready(());
            }
            if !stopping.waiters.iter().any(|waiter| waiter.will_wake(context.waker())) {
                stopping.waiters.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await;
    }
}

impl Tick {
    pub(crate) fn new(times: RunTimes) -> Self {
        Self { times, request: RequestCell::default(), shared: OnceLock::new() }
    }

    #[cfg(feature = "jobs")]
    pub(crate) fn set_started(&mut self, started: Instant) {
        self.times.started = started;
    }

    pub(crate) fn request(&self) -> Request {
        match (self.request.get(), self.cell().get()) {
            (early @ Request::Stop, _) | (early, Request::None) => early,
            (_, latest) => latest,
        }
    }

    /// Returns those who wait for it, to be woken outside the caller's locks.
    #[cfg(feature = "jobs")]
    pub(crate) fn begin_stopping(&self) -> Vec<Waker> {
        let mut stopping = self.shared().stopping();
        stopping.has_begun = true;
        std::mem::take(&mut stopping.waiters)
    }

    fn cell(&self) -> &RequestCell {
        self.shared.get().map_or(&self.request, |shared| &shared.request)
    }

    fn shared(&self) -> &Arc<TickInner> {
        self.shared.get_or_init(Arc::default)
    }
}

impl Clone for Tick {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(self.shared()).into(), ..Self::new(self.times) }
    }
}

impl TickInner {
    fn stopping(&self) -> MutexGuard<'_, Stopping> {
        self.stopping.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
