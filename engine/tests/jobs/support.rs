pub use crate::log::Log;
use shardwheel::{Engine, FixedRate, JobFuture, JobOutcome, Jobs, Tick, VirtualEngine};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub const PATIENCE: Duration = Duration::from_secs(60);

pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A time on the wall clock of a [`Rig`].
pub fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + secs(seconds)
}

pub fn every(seconds: u64) -> FixedRate {
    FixedRate::new(secs(seconds), secs(seconds))
}

/// Notes that it was woken.
pub struct Flag(AtomicBool);

impl Flag {
    pub fn new(woken: bool) -> Arc<Self> {
        Arc::new(Self(AtomicBool::new(woken)))
    }

    pub fn take(&self) -> bool {
        self.0.swap(false, SeqCst)
    }
}

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// An executor that polls a future only when it has been woken, so that a lost wake-up fails a test.
#[derive(Clone)]
pub struct Executor(Log<(JobFuture, Arc<Flag>)>);

impl Executor {
    /// Whether there was anything to poll.
    pub fn poll(&self) -> bool {
        let mut polled = false;
        for (mut future, flag) in self.0.take() {
            let (woken, waker) = (flag.take(), Waker::from(Arc::clone(&flag)));
            polled |= woken;
            if !woken || future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
                self.0.push((future, flag));
            }
        }
        polled
    }

    pub fn drop_futures(&self) {
        self.0.take();
    }
}

/// Jobs on a virtual engine, whose wall clock starts at midnight UTC on 1 January 1970.
pub struct Rig {
    pub engine: VirtualEngine,
    pub jobs: Jobs,
    pub executor: Executor,
    pub failures: Log<(String, JobOutcome)>,
    starts: Log<Duration>,
}

impl Rig {
    pub fn new() -> Self {
        Self::on(Engine::builder())
    }

    pub fn on(builder: shardwheel::Builder) -> Self {
        let engine = builder.build_virtual(UNIX_EPOCH).unwrap();
        let (executor, failures) = (Executor(Log::new()), Log::new());
        let (spawned, reported) = (executor.0.clone(), failures.clone());
        let jobs = Jobs::new(&engine)
            .with_spawner(move |future| spawned.push((future, Flag::new(true))))
            .on_failure(move |job, outcome| {
                reported.push((job.name().to_owned(), outcome.clone()))
            });
        Self { engine, jobs, executor, failures, starts: Log::new() }
    }

    /// A body that notes when it starts, on the wall clock.
    pub fn body(&self) -> impl Fn(&Tick) + Send + 'static + use<> {
        let (scheduler, starts) = (self.engine.scheduler(), self.starts.clone());
        move |_| starts.push(scheduler.wall_now().duration_since(UNIX_EPOCH).unwrap())
    }

    /// The same, and then takes `seconds`.
    pub fn slow_body(&self, seconds: u64) -> impl Fn(&Tick) + Send + 'static + use<> {
        let note = self.body();
        move |tick| {
            note(tick);
            shardwheel::wait_interrupted(secs(seconds));
        }
    }

    /// The same for an async job.
    pub fn async_body(&self, seconds: u64) -> impl Fn(&Tick) -> JobFuture + Send + 'static + use<> {
        let note = self.body();
        move |tick| {
            note(tick);
            Box::pin(async move { shardwheel::time::sleep(secs(seconds)).await })
        }
    }

    /// The starts of those bodies since the last call.
    pub fn exact_starts(&self) -> Vec<Duration> {
        self.starts.take()
    }

    /// The same in seconds.
    #[track_caller]
    pub fn starts(&self) -> Vec<u64> {
        let starts = self.exact_starts();
        assert!(starts.iter().all(|start| start.subsec_nanos() == 0), "{starts:?}");
        starts.iter().map(Duration::as_secs).collect()
    }

    /// Lets time pass a second at a time, and polls the async runs in between.
    pub fn pass(&self, seconds: u64) {
        let end = self.engine.now() + secs(seconds);
        self.settle();
        while self.engine.now() < end {
            self.engine.advance(secs(1));
            self.settle();
        }
    }

    fn settle(&self) {
        self.engine.advance(Duration::ZERO);
        while self.executor.poll() {
            self.engine.advance(Duration::ZERO);
        }
    }
}
