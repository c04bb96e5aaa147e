use super::build_error::{BuildError, Cause, MAX_RESOLUTION, MAX_WORKERS, MIN_STACK};
use super::driver::Driver;
use super::engine::Engine;
use super::scheduler::Scheduler;
use super::virtual_engine::VirtualEngine;
use crate::clock::{Clock, Moment, Resolution, Simulated};
use crate::driver::{OnEarlierTimer, Polled};
use crate::os;
use crate::panics::Panic;
use crate::pool::{Placement, PoolHandle, unpinned};
use crate::shard::{Common, Order};
use crate::state::{Hooks, Mode, Precision, Settings, Shared};
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, thread};

const DEFAULT_MAX_THREADS: usize = 512;

/// Whether each worker stays on one core. Linux, Android, Windows and FreeBSD can pin.
///
/// Except on Windows, a thread or a process that a pinned worker starts inherits the pin. See
/// [`unpinned`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pinning {
    /// One worker on each allowed core, if there are as many workers as allowed cores. Otherwise no
    /// pinning, so that containers with a CPU quota do not all pile onto the first cores. A pin that
    /// the system refuses is no error.
    ///
    /// A seccomp filter may kill the process for a pin. So under one, as in most containers, this pins
    /// only with [`tune_wakeups(true)`](Builder::tune_wakeups).
    Auto,
    /// The system places the workers.
    #[default]
    Off,
    /// The workers take these cores in turn. By default there is one worker for each. The system
    /// decides which cores are allowed, so isolated ones can be named.
    Cores(Vec<usize>),
}

/// Sets up an [`Engine`], a [`Driver`] or a [`VirtualEngine`].
///
/// ```
/// use shardwheel::{Engine, Pinning};
///
/// let engine = Engine::builder().workers(2).pinning(Pinning::Auto).capacity(100_000).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Builder {
    workers: Option<usize>,
    max_threads: Option<usize>,
    capacity: Option<usize>,
    pinning: Pinning,
    resolution: Option<Duration>,
    /// What has a field above is filled in when the engine is built.
    settings: Settings,
    hooks: Hooks,
    on_earlier_timer: Option<OnEarlierTimer>,
}

impl Engine {
    /// Starts an engine with the default settings: one worker for each available core.
    ///
    /// # Errors
    /// If a thread cannot be started.
    pub fn new() -> Result<Self, BuildError> {
        Self::builder().build()
    }

    /// The default settings, to be changed.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// The number of permanent threads, each with a shard of its own: from 1 to 4,096. By default one
    /// for each available core, but no more than `max_threads`.
    pub fn workers(mut self, count: usize) -> Self {
        self.workers = Some(count);
        self
    }

    /// The most threads that run tasks: the workers, and the stand-ins that are started while workers
    /// are in slow tasks. By default 512, or `workers` if that is more.
    ///
    /// One in 64 of the stand-ins, and at least one, is held back from slow kinds of task that have a
    /// thread already. No one kind gets every thread, so none can stop all other timers.
    ///
    /// With 1, tasks start strictly in deadline order, ties in the order of scheduling.
    pub fn max_threads(mut self, count: usize) -> Self {
        self.max_threads = Some(count);
        self
    }

    /// How long a stand-in stays without work. By default 60 s. Workers always stay.
    pub fn keep_alive(mut self, idle: Duration) -> Self {
        self.settings.keep_alive = idle;
        self
    }

    /// The most [pending](crate::Stats::pending) tasks. Unbounded by default.
    ///
    /// A one-shot frees its place when it starts or is cancelled. A repeating task keeps one until it
    /// ends. Futures need none. Setting this adds one counter that all producers share.
    pub fn capacity(mut self, tasks: usize) -> Self {
        self.capacity = Some(tasks);
        self
    }

    /// Threads are named `prefix-0`, `prefix-1`, …, `prefix-extra` (stand-ins), `prefix-timer`
    /// (futures) and `prefix-watch`. By default `shardwheel`.
    pub fn thread_name_prefix(mut self, prefix: &str) -> Self {
        self.settings.thread_name_prefix = prefix.into();
        self
    }

    /// The stack size of every engine thread, at least 64 KiB. By default that of [`std::thread::spawn`].
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.settings.stack_size = Some(bytes);
        self
    }

    /// Whether and where workers are pinned. By default [`Pinning::Off`].
    pub fn pinning(mut self, pinning: Pinning) -> Self {
        self.pinning = pinning;
        self
    }

    /// Wakes threads at least this much before each deadline, and has them spin until it.
    ///
    /// By default a worker wakes early only by the system's median delay in waking it, so half of its
    /// wake-ups are on time. 200 µs puts nearly all on time, and costs up to that much CPU for each.
    pub fn spin(mut self, lead: Duration) -> Self {
        self.settings.spin = lead;
        self
    }

    /// Whether engine threads ask Linux for punctual wake-ups: a timer slack of 1 ns, and a scheduler
    /// slice of 100 µs, with which they preempt busy threads.
    ///
    /// By default they ask for both. Under a seccomp filter, as in most containers, they ask only for
    /// the slack, because a filter may kill the process for the slice. Pass true if you know that yours
    /// allows or merely refuses `prctl`, `sched_getattr` and `sched_setattr`, and for
    /// [`Pinning::Auto`] also `sched_setaffinity`. Docker's default filter allows them all.
    ///
    /// Threads and processes that a task starts inherit the slack and the slice.
    pub fn tune_wakeups(mut self, tune: bool) -> Self {
        self.settings.tune_wakeups = Some(tune);
        self
    }

    /// Rounds deadlines up to multiples of `step`, at most a minute. By default tasks are exact to a
    /// microsecond, and so are futures while their deadlines are sparse.
    ///
    /// It is the resolution of the engine's own scheduler. [`Scheduler::with_resolution`] explains it,
    /// and makes schedulers with another.
    pub fn resolution(mut self, step: Duration) -> Self {
        self.resolution = Some(step);
        self
    }

    /// Whether one-shots that are not due yet outlast [`Engine::shutdown`]. By default they do.
    pub fn run_delayed_after_shutdown(mut self, run: bool) -> Self {
        self.settings.run_delayed_after_shutdown = run;
        self
    }

    /// Whether repeating tasks outlast [`Engine::shutdown`]. By default they do not.
    pub fn continue_periodic_after_shutdown(mut self, go_on: bool) -> Self {
        self.settings.continue_periodic_after_shutdown = go_on;
        self
    }

    /// Wraps every run of a task: to enter a runtime or a span, say, or to time it.
    ///
    /// The hook calls its argument to run the task, which never unwinds into the hook. The task runs
    /// exactly once, whatever the hook does. For `cancel` and `reset`, the hook is part of the run.
    ///
    /// ```
    /// let engine = shardwheel::Engine::builder()
    ///     .around_task(|run| {
    ///         let start = std::time::Instant::now();
    ///         run();
    ///         println!("took {:?}", start.elapsed());
    ///     })
    ///     .build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn around_task(mut self, hook: impl Fn(&mut dyn FnMut()) + Send + Sync + 'static) -> Self {
        self.hooks.around_task = Some(Box::new(hook));
        self
    }

    /// Called for every panic that the engine catches: in a task, a trigger, a destructor, a waker or
    /// the `around_task` hook. It runs on the thread that panicked, after std's own panic hook.
    ///
    /// ```
    /// let engine = shardwheel::Engine::builder().on_panic(|panic| eprintln!("{panic}")).build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_panic(mut self, hook: impl Fn(&Panic) + Send + Sync + 'static) -> Self {
        self.hooks.on_panic = Some(Box::new(hook));
        self
    }

    /// Called first on each thread that the engine starts: to set a priority, say, or a signal mask.
    ///
    /// It runs after the engine has tuned the thread, and before it pins it. The thread's
    /// [name](Self::thread_name_prefix) tells which one it is.
    ///
    /// ```
    /// let announce = || println!("{:?} has started", std::thread::current().name());
    /// let engine = shardwheel::Engine::builder().on_thread_start(announce).build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.hooks.on_thread_start = Some(Box::new(hook));
        self
    }

    /// For a [`Driver`]: called when a timer needs a turn before the time that
    /// [`next_wake`](Driver::next_wake) last told, so that you can end your loop's sleep.
    ///
    /// It runs inside the call that sets the timer, on that thread. So it must not block, nor
    /// set or cancel timers. It may be called when there is no need, and just before the loop falls asleep. So use a signal that is
    /// remembered, such as `Thread::unpark` or mio's `Waker`.
    pub fn on_earlier_timer(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.on_earlier_timer = Some(Box::new(hook));
        self
    }

    /// Starts the engine.
    ///
    /// # Errors
    /// If a setting is out of range, a core is not allowed, or a thread cannot be started.
    pub fn build(self) -> Result<Engine, BuildError> {
        self.start(Mode::Threads)
    }

    /// Builds an engine with no threads, whose turns your own loop takes.
    ///
    /// The capacity, the resolution and the hooks apply, and `max_threads(1)` gives strict order. The
    /// settings for threads have no effect.
    ///
    /// # Errors
    /// If a setting is out of range, or the system has no descriptor to give.
    pub fn build_driver(mut self) -> Result<Driver, BuildError> {
        self.check().map_err(BuildError)?;
        let hook = self.on_earlier_timer.take();
        let clock = self.real_clock();
        let shared = self.assemble(Mode::Turns, &Placement::default(), clock);
        let turns = Polled::new(Arc::clone(&shared), hook);
        let turns = turns.map_err(|source| BuildError(Cause::Descriptor(source)))?;
        Ok(Driver { scheduler: Scheduler::new(shared), turns })
    }

    /// Builds an engine with no threads, whose wall clock starts at `wall_start`.
    ///
    /// The capacity, the shutdown policies and the hooks apply. The other settings have no effect.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn build_virtual(mut self, wall_start: SystemTime) -> Result<VirtualEngine, BuildError> {
        self.check().map_err(BuildError)?;
        (self.settings.max_threads, self.settings.resolution) = (1, Resolution::FINEST);
        let clock = Clock::Simulated(Simulated::new(Moment::ceil(Instant::now()), wall_start));
        let shared = self.assemble(Mode::Turns, &Placement::default(), clock);
        Ok(VirtualEngine { scheduler: Scheduler::new(shared) })
    }

    pub(super) fn start(self, mode: Mode) -> Result<Engine, BuildError> {
        // Inside another engine's task we would see, and pass on, only that worker's core.
        unpinned(|| {
            let (scheduler, placement) = self.prepare(mode)?;
            let pool = PoolHandle::start(&scheduler.shared, placement).map_err(Cause::Start)?;
            // This thread is likely to set timers, and so its first calls need not allocate.
            scheduler.shared.alarms.handle();
            scheduler.shared.shards.handle();
            Ok(Engine { scheduler, pool })
        })
        .map_err(BuildError)
    }

    /// An engine that is to have threads, before they start.
    pub(super) fn prepare(mut self, mode: Mode) -> Result<(Scheduler, Placement), Cause> {
        self.check()?;
        let (placement, clock) = (self.placement(), self.real_clock());
        Ok((Scheduler::new(self.assemble(mode, &placement, clock)), placement))
    }

    fn real_clock(&self) -> Clock {
        // Strict order and spinning both need deadlines without the cached clock's margin.
        let is_exact = self.settings.max_threads == 1 || !self.settings.spin.is_zero();
        if is_exact { Clock::Exact } else { Clock::cached() }
    }

    fn check(&mut self) -> Result<(), Cause> {
        let cores = match &self.pinning {
            Pinning::Cores(cores) if cores.is_empty() => return Err(Cause::NoCores),
            Pinning::Cores(cores) => cores.len(),
            _ => thread::available_parallelism().map_or(1, NonZero::get),
        };
        let most = self.max_threads.unwrap_or(MAX_WORKERS).clamp(1, MAX_WORKERS);
        let workers = self.workers.unwrap_or(cores.min(most));
        let max_threads = self.max_threads.unwrap_or(DEFAULT_MAX_THREADS.max(workers));
        (self.settings.workers, self.settings.max_threads) = (workers, max_threads);
        let step = self.resolution.unwrap_or(Moment::UNIT);
        self.settings.resolution = Resolution::new(step);
        if self.resolution.is_some() || !self.settings.spin.is_zero() {
            self.settings.precision = Precision::Exact;
        }

        if !(1..=MAX_WORKERS).contains(&workers) {
            Err(Cause::Workers(workers))
        } else if max_threads < workers {
            Err(Cause::TooFewThreads { max_threads, workers })
        } else if self.capacity == Some(0) {
            Err(Cause::ZeroCapacity)
        } else if step.is_zero() || step > MAX_RESOLUTION {
            Err(Cause::Resolution(step))
        } else if let Some(bytes @ ..MIN_STACK) = self.settings.stack_size {
            Err(Cause::StackSize(bytes))
        } else if self.settings.thread_name_prefix.contains('\0') {
            Err(Cause::NulInName)
        } else {
            Ok(())
        }
    }

    fn placement(&self) -> Placement {
        let (allowed, workers) = (os::own_cores(), self.settings.workers);
        let is_safe = || self.settings.tune_wakeups == Some(true) || !os::filters_system_calls();
        let pins = match &self.pinning {
            Pinning::Auto if allowed.len() == workers && is_safe() => allowed,
            Pinning::Auto | Pinning::Off => Vec::new(),
            Pinning::Cores(cores) => cores.iter().copied().cycle().take(workers).collect(),
        };
        Placement { pins, insist: self.pinning != Pinning::Auto }
    }

    fn assemble(self, mode: Mode, placement: &Placement, clock: Clock) -> Arc<Shared> {
        let order = if self.settings.max_threads == 1 { Order::Strict } else { Order::Loose };
        let common = Common::new(clock, order, self.capacity, placement.routes());
        Shared::new(mode, self.settings, common, self.hooks)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("workers", &self.workers)
            .field("max_threads", &self.max_threads)
            .field("capacity", &self.capacity)
            .field("pinning", &self.pinning)
            .finish_non_exhaustive()
    }
}
