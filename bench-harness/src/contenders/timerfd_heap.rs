//! What a server's author would write for exact sleeps: a `BinaryHeap` behind a timerfd, which a task
//! of the runtime waits for.
//!
//! It makes no system call that it can avoid. The timerfd is set only for a new first deadline, and
//! never read, since setting it clears it. A dropped sleep is taken out when it comes to the top.

use super::Sleeper;
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use slab::Slab;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::os::fd::AsFd;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// A handle to the heap of one runtime.
#[derive(Clone, Debug)]
pub struct TimerfdHeap(Arc<Mutex<State>>);

#[derive(Debug)]
struct State {
    deadlines: BinaryHeap<Reverse<(Instant, usize)>>,
    sleeps: Slab<Slot>,
    timerfd: TimerFd,
    /// What the timerfd was set for. While the driver is at work, that has passed, so nobody else sets it.
    armed: Option<Instant>,
}

#[derive(Debug)]
enum Slot {
    Waiting(Waker),
    Fired,
    Dropped,
}

impl State {
    fn arm(&mut self, deadline: Instant) {
        // Zero would disarm it.
        let left = deadline.saturating_duration_since(Instant::now()).max(Duration::from_nanos(1));
        let once = Expiration::OneShot(left.into());
        self.timerfd.set(once, TimerSetTimeFlags::empty()).expect("set the timerfd");
        self.armed = Some(deadline);
    }

    fn first_deadline(&mut self) -> Option<Instant> {
        loop {
            let &Reverse((deadline, key)) = self.deadlines.peek()?;
            if !matches!(self.sleeps[key], Slot::Dropped) {
                return Some(deadline);
            }
            self.deadlines.pop();
            self.sleeps.remove(key);
        }
    }

    fn take_due(&mut self, wakers: &mut Vec<Waker>) {
        let now = Instant::now();
        while self.first_deadline().is_some_and(|deadline| deadline <= now) {
            let Reverse((_, key)) = self.deadlines.pop().expect("the first deadline");
            if let Slot::Waiting(waker) = std::mem::replace(&mut self.sleeps[key], Slot::Fired) {
                wakers.push(waker);
            }
        }
    }

    /// Sets the timerfd for the first deadline, unless that is due already. Tells which it was.
    fn try_rest(&mut self) -> bool {
        match self.first_deadline() {
            Some(deadline) if deadline <= Instant::now() => return false,
            Some(deadline) => self.arm(deadline),
            None => self.armed = None,
        }
        true
    }
}

impl TimerfdHeap {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no panic under this lock")
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep<'_> {
        Sleep { heap: self, deadline, key: None }
    }

    async fn drive(self) -> std::io::Result<()> {
        let descriptor = self.lock().timerfd.as_fd().try_clone_to_owned()?;
        // SAFETY: an `OwnedFd` keeps its descriptor open, and the same, until it is dropped.
        let descriptor =
            unsafe { AsyncFd::register_with_interest(descriptor, Interest::READABLE) }?;
        let mut wakers = Vec::new();
        loop {
            descriptor.readable().await?.clear_ready();
            loop {
                self.lock().take_due(&mut wakers);
                wakers.drain(..).for_each(Waker::wake);
                // The woken tasks go first, because setting a timerfd is slow in a virtual machine.
                // Unlike tokio's, this yield does not cost a poll for I/O.
                futures_lite::future::yield_now().await;
                if self.lock().try_rest() {
                    break;
                }
            }
        }
    }
}

impl Sleeper for TimerfdHeap {
    fn start() -> Self {
        let flags = TimerFlags::TFD_NONBLOCK | TimerFlags::TFD_CLOEXEC;
        let timerfd = TimerFd::new(ClockId::CLOCK_MONOTONIC, flags).expect("a timerfd");
        let state =
            State { deadlines: BinaryHeap::new(), sleeps: Slab::new(), timerfd, armed: None };
        let heap = Self(Arc::new(Mutex::new(state)));
        tokio::spawn(heap.clone().drive());
        heap
    }

    #[inline]
    fn sleep(&self, delay: Duration) -> impl Future<Output: Send> + Send {
        self.sleep_until(Instant::now() + delay)
    }

    async fn every(&self, first: Instant, period: Duration, mut tick: impl FnMut() -> bool + Send) {
        let mut due = first;
        self.sleep_until(due).await;
        while tick() {
            due += period;
            self.sleep_until(due).await;
        }
    }
}

struct Sleep<'a> {
    heap: &'a TimerfdHeap,
    deadline: Instant,
    /// Its slot, from the first poll until it is ready.
    key: Option<usize>,
}

impl Future for Sleep<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let mut state = self.heap.lock();
        let Some(key) = self.key else {
            let key = state.sleeps.insert(Slot::Waiting(context.waker().clone()));
            state.deadlines.push(Reverse((self.deadline, key)));
            if state.armed.is_none_or(|armed| self.deadline < armed) {
                state.arm(self.deadline);
            }
            self.key = Some(key);
            return Poll::Pending;
        };
        if let Slot::Waiting(waker) = &mut state.sleeps[key] {
            waker.clone_from(context.waker());
            return Poll::Pending;
        }
        state.sleeps.remove(key);
        self.key = None;
        Poll::Ready(())
    }
}

impl Drop for Sleep<'_> {
    fn drop(&mut self) {
        let Some(key) = self.key else { return };
        let mut state = self.heap.lock();
        if let Slot::Fired = std::mem::replace(&mut state.sleeps[key], Slot::Dropped) {
            state.sleeps.remove(key);
        }
    }
}
