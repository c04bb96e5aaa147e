//! Timeouts whose replies come in time, on a machine or in a task that is slow to look at them.

use super::sleeps::Host;
use crate::contenders::Sleeper;
use crate::measure::compute;
use futures_util::stream::{FuturesUnordered, StreamExt};
use nix::sys::time::TimeSpec;
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use serde::{Deserialize, Serialize};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{fmt, future, hint, thread};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::oneshot;

/// How many races run side by side.
const RACERS: usize = 20;
const MILLI: Duration = Duration::from_millis(1);

/// What keeps the runtime from looking.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Disturbance {
    /// Six threads spin.
    BusyLoops,
    /// A task of the same executor computes for 9 ms in slices of 300 µs, and then rests as long.
    BusyTask,
    /// The process is stopped for 20 ms, again and again.
    Stops,
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BusyLoops => "timeouts of 4 ms beside six busy loops",
            Self::BusyTask => "timeouts of 4 ms beside a task that is busy at times",
            Self::Stops => "timeouts of 10 ms across stops of 20 ms",
        })
    }
}

impl Disturbance {
    fn limit(self) -> Duration {
        match self {
            Self::BusyLoops | Self::BusyTask => 4 * MILLI,
            Self::Stops => 10 * MILLI,
        }
    }

    /// The part that runs on the executor. It never ends by itself.
    async fn task(self, timer: impl Sleeper) {
        let Self::BusyTask = self else { return };
        loop {
            for _ in 0..30 {
                compute(Duration::from_micros(300));
                futures_lite::future::yield_now().await;
            }
            timer.sleep(9 * MILLI).await;
        }
    }

    fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let is_over = AtomicBool::new(false);
        let stop = format!("kill -STOP {0}; sleep 0.02; kill -CONT {0}", std::process::id());
        let disturb = || {
            while !is_over.load(Relaxed) {
                match self {
                    Self::BusyLoops | Self::BusyTask => hint::spin_loop(),
                    Self::Stops => {
                        Command::new("sh").args(["-c", &stop]).status().expect("run a shell");
                        thread::sleep(fastrand::u32(5..25) * MILLI);
                    }
                }
            }
        };
        thread::scope(|scope| {
            let threads = match self {
                Self::BusyLoops => 6,
                Self::BusyTask => 0,
                Self::Stops => 1,
            };
            (0..threads).for_each(|_| _ = scope.spawn(disturb));
            let result = work();
            is_over.store(true, Relaxed);
            result
        })
    }
}

/// A descriptor that the kernel makes readable 2 ms from now. A peer's thread could be held up.
fn reply() -> OwnedFd {
    let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_NONBLOCK).expect("timerfd");
    let delay = Expiration::OneShot(TimeSpec::from_duration(2 * MILLI));
    timer.set(delay, TimerSetTimeFlags::empty()).expect("set the timerfd");
    timer.as_fd().try_clone_to_owned().expect("a descriptor")
}

/// How many of `races` timeouts fail on tokio.
pub fn lost_on_tokio<S: Sleeper>(host: &Host<S>, disturbance: Disturbance, races: usize) -> usize {
    let racer = |timer: S| async move {
        let mut lost = 0;
        for _ in 0..races / RACERS {
            #[allow(deprecated, reason = "the descriptor is owned")]
            let reply = AsyncFd::with_interest(reply(), Interest::READABLE).expect("register");
            let readable = async { drop(reply.readable().await.expect("a reply")) };
            lost += usize::from(!timer.in_time(disturbance.limit(), readable).await);
        }
        lost
    };
    host.spawn(|timer| disturbance.task(timer));
    disturbance.during(|| {
        let racers: Vec<_> = (0..RACERS).map(|_| host.spawn(racer)).collect();
        racers.into_iter().map(|racer| host.join(racer)).sum()
    })
}

/// The same on smol.
pub fn lost_on_smol<S: Sleeper>(disturbance: Disturbance, races: usize) -> usize {
    let (executor, timer) = (smol::LocalExecutor::new(), S::start());
    let racer = |timer: S| async move {
        let mut lost = 0;
        for _ in 0..races / RACERS {
            let reply = smol::Async::new(reply()).expect("register");
            let readable = async { reply.readable().await.expect("a reply") };
            lost += usize::from(!timer.in_time(disturbance.limit(), readable).await);
        }
        lost
    };
    let racers: Vec<_> = (0..RACERS).map(|_| executor.spawn(racer(timer.clone()))).collect();
    let _neighbour = executor.spawn(disturbance.task(timer));
    let all = futures_util::future::join_all(racers);
    disturbance.during(|| smol::block_on(executor.run(all))).into_iter().sum()
}

/// How many of `calls` timeouts in one task fail, when all the replies come 50 ms early and each
/// takes 200 µs to handle.
pub fn lost_in_a_fan_out<S: Sleeper>(host: &Host<S>, calls: usize) -> usize {
    let (senders, replies): (Vec<_>, Vec<_>) = (0..calls).map(|_| oneshot::channel()).unzip();
    let task = host.spawn(|timer| async move {
        let call = |reply: oneshot::Receiver<()>| {
            timer.in_time(50 * MILLI, async { reply.await.expect("a reply") })
        };
        let mut calls: FuturesUnordered<_> = replies.into_iter().map(call).collect();
        // Every timeout is waiting by the time that the replies are sent.
        let first_poll = futures_lite::future::poll_once(calls.next());
        assert!(tokio::task::unconstrained(first_poll).await.is_none());
        senders.into_iter().for_each(|sender| sender.send(()).expect("awaited"));
        let handle = |lost, in_time: bool| {
            compute(Duration::from_micros(200));
            future::ready(lost + usize::from(!in_time))
        };
        calls.fold(0, handle).await
    });
    host.join(task)
}
