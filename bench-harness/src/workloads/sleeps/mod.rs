//! Tasks on a tokio runtime that sleep. Lateness is what the task sees, and CPU time is the whole
//! process's, so each of these needs a fresh process.

mod host;
mod saturated;
mod stall;

pub use host::{Host, Threads};
pub use saturated::{Saturation, saturated};
pub use stall::false_timeouts;

use super::histogram;
use super::lateness::{self, Outcome};
use super::window::Delays;
use crate::contenders::{Contender, Sleeper};
use crate::measure::{Stopwatch, sleep_until, threads};
use futures_lite::future::poll_once;
use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;
use std::time::{Duration, Instant};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

/// Time for the tasks to start and to spread out, before anything counts.
const WARM_UP: Duration = Duration::from_millis(150);

/// Tasks that sleep again and again.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    tasks: usize,
    delays: Delays,
}

impl Load {
    /// Enough tasks for `rate` random sleeps of 5 to 45 ms a second, if none were late.
    pub fn per_second(rate: usize) -> Self {
        Self { tasks: rate / 40, delays: Delays::millis(5, 45) }
    }

    /// One task, whose every sleep is of `micros`.
    pub fn lone(micros: u64) -> Self {
        Self { tasks: 1, delays: Delays::exactly_micros(micros) }
    }
}

/// One task's lateness, for the deadlines in a span of time.
struct Log {
    span: Range<Instant>,
    lateness: Vec<Duration>,
}

impl Log {
    /// Notes that the task woke for `deadline`, and tells whether it should go on.
    fn woke(&mut self, deadline: Instant) -> bool {
        let late = Instant::now().checked_duration_since(deadline).expect("not early");
        if self.span.contains(&deadline) {
            self.lateness.push(late);
        }
        deadline < self.span.end
    }
}

/// Tasks that are under way.
struct Running<'a, S> {
    host: &'a Host<S>,
    span: Range<Instant>,
    tasks: Vec<JoinHandle<Log>>,
}

impl<'a, S: Sleeper> Running<'a, S> {
    /// Spawns `count` tasks, and returns once they have warmed up.
    fn start<F>(
        host: &'a Host<S>,
        count: usize,
        duration: Duration,
        task: impl Fn(S, fastrand::Rng, Log) -> F,
    ) -> Self
    where
        F: Future<Output = Log> + Send + 'static,
    {
        let start = Instant::now() + WARM_UP;
        let span = start..start + duration;
        let spawn = |seed| {
            let log = Log { span: span.clone(), lateness: Vec::with_capacity(64) };
            host.spawn(|timer| task(timer, fastrand::Rng::with_seed(seed), log))
        };
        let tasks = (0..count as u64).map(spawn).collect();
        sleep_until(start);
        Self { host, span, tasks }
    }

    fn sleeping(host: &'a Host<S>, load: Load, duration: Duration) -> Self {
        Self::start(host, load.tasks, duration, |timer, mut random, mut log| async move {
            loop {
                let delay = load.delays.draw(&mut random);
                let deadline = Instant::now() + delay;
                timer.sleep(delay).await;
                if !log.woke(deadline) {
                    return log;
                }
            }
        })
    }

    fn finish(self) -> Outcome {
        let stopwatch = Stopwatch::start();
        sleep_until(self.span.end);
        let (cpu_percent, mut lateness) = (stopwatch.read().cpu_percent(), histogram());
        for late in self.tasks.into_iter().flat_map(|task| self.host.join(task).lateness) {
            lateness.saturating_record(late.as_nanos() as u64);
        }
        assert!(!lateness.is_empty(), "no sleep was due in all that time");
        Outcome { lateness, cpu_percent }
    }
}

/// Runs `load` for `duration`.
pub fn again_and_again<S: Sleeper>(host: &Host<S>, load: Load, duration: Duration) -> Outcome {
    Running::sleeping(host, load, duration).finish()
}

/// The threads that the process has gained for its timer, under `load`.
pub fn timer_threads<S: Sleeper>(host: &Host<S>, load: Load) -> usize {
    let running = Running::sleeping(host, load, WARM_UP);
    let gained = threads() - host.threads_without_timer;
    running.finish();
    gained
}

/// The lateness of 1,000 closures a second on `closures`, beside `load`.
pub fn closures_beside<S: Sleeper>(
    host: &Host<S>,
    load: Load,
    closures: &impl Contender,
    duration: Duration,
) -> Outcome {
    // The last closure is due 50 ms after it is set.
    let running = Running::sleeping(host, load, duration + Duration::from_millis(50));
    let outcome = lateness::open_loop(closures, lateness::Load::new(1_000, duration));
    running.finish();
    outcome
}

/// `count` tasks each follow an interval of `period`, from a random moment in the first period.
pub fn intervals<S: Sleeper>(
    host: &Host<S>,
    count: usize,
    period: Duration,
    duration: Duration,
) -> Outcome {
    let task = |timer: S, mut random: fastrand::Rng, mut log: Log| async move {
        let first = log.span.start - WARM_UP + period.mul_f64(random.f64());
        let mut deadlines = (0..).map(|tick| first + period * tick);
        timer.every(first, period, || deadlines.next().is_some_and(|due| log.woke(due))).await;
        log
    };
    Running::start(host, count, duration, task).finish()
}

/// A timer of under a millisecond, which one task waits for again and again.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Short {
    /// A sleep of 300 µs, such as a hedged request has.
    Sleep,
    /// An interval of 200 µs, such as a pacer has.
    Interval,
}

impl fmt::Display for Short {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sleep => "a sleep of 300 µs",
            Self::Interval => "an interval of 200 µs",
        })
    }
}

/// The lateness of `timer` beside `load`.
pub fn short_beside<S: Sleeper>(
    host: &Host<S>,
    timer: Short,
    load: Load,
    duration: Duration,
) -> Histogram<u64> {
    let others = Running::sleeping(host, load, WARM_UP + duration);
    let outcome = match timer {
        Short::Sleep => again_and_again(host, Load::lone(300), duration),
        Short::Interval => intervals(host, 1, Duration::from_micros(200), duration),
    };
    others.finish();
    outcome.lateness
}

/// Process CPU in percent of a core, while a task polls `rate` sleeps of 5 to 200 ms a second, and
/// drops each 3 ms later. The calling thread wakes it for a batch each millisecond, as a socket would.
pub fn dropped_early<S: Sleeper>(host: &Host<S>, rate: usize, duration: Duration) -> f64 {
    let (batch, (wake, mut wakes)) = (rate / 1_000, mpsc::unbounded_channel());
    let task = host.spawn(|timer| async move {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sleeps: Vec<_> = (0..3 * batch).map(|_| Box::pin(None)).collect();
        while let Some(third) = wakes.recv().await {
            for sleep in &mut sleeps[third * batch..][..batch] {
                sleep.set(Some(timer.sleep(Delays::millis(5, 200).draw(&mut random))));
                // Or tokio's budget for one poll could keep its sleep from registering.
                let sleep = sleep.as_mut().as_pin_mut().expect("just set");
                tokio::task::unconstrained(poll_once(sleep)).await;
            }
        }
    });
    let run_for = |duration: Duration| {
        let (start, stopwatch) = (Instant::now(), Stopwatch::start());
        for millis in 1..=duration.as_millis() as usize {
            sleep_until(start + Duration::from_millis(millis as u64));
            wake.send(millis % 3).expect("the task");
        }
        stopwatch.read().cpu_percent()
    };
    run_for(WARM_UP);
    let cpu_percent = run_for(duration);
    drop(wake);
    host.join(task);
    cpu_percent
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contenders::{self, LockedHeap};

    fn runs_every_workload<S: Sleeper>() {
        let (load, period) = (Load::per_second(1_000), Duration::from_millis(50));
        for host in Threads::ALL.map(Host::<S>::start) {
            again_and_again(&host, load, 10 * period);
            assert_eq!(intervals(&host, 10, period, 10 * period).lateness.len(), 100);
            closures_beside(&host, load, &LockedHeap::<true>::start(), 10 * period);
            dropped_early(&host, 10_000, period);
            false_timeouts(&host, 1);
            assert_eq!(short_beside(&host, Short::Interval, load, 10 * period).len(), 2_500);
        }
    }

    #[test]
    fn tokio_runs_every_workload() {
        runs_every_workload::<contenders::TokioTime>();
    }

    #[test]
    fn async_io_runs_every_workload() {
        runs_every_workload::<contenders::AsyncIo>();
    }

    #[test]
    fn the_timerfd_heap_runs_every_workload() {
        runs_every_workload::<contenders::TimerfdHeap>();
    }

    #[test]
    fn the_import_runs_every_workload() {
        runs_every_workload::<contenders::Imported>();
    }

    #[test]
    fn a_driven_runtime_runs_every_workload() {
        runs_every_workload::<contenders::Driven>();
    }
}
