use super::scheduler::Scheduler;
use crate::clock::Moment;
use crate::driver::Polled;
use std::fmt;
use std::ops::Deref;
#[cfg(target_os = "linux")]
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::time::Instant;

/// An engine with no threads: its tasks run, and its futures are woken, in your own loop. Made by
/// [`Builder::build_driver`](crate::Builder::build_driver).
///
/// It derefs to its [`Scheduler`], on which any thread may set, cancel and reset timers without a
/// lock. [`enter`](Scheduler::enter) it, and the functions of [`time`](crate::time) use it too.
///
/// A busy loop just calls [`turn`](Self::turn) again and again. A loop that sleeps has two ways to
/// know for how long. On Linux it can wait for the driver as it would for a socket, through `AsFd`.
/// Anywhere, it can ask [`next_wake`](Self::next_wake):
///
/// ```
/// use std::thread;
/// use std::time::{Duration, Instant};
///
/// let this_thread = thread::current();
/// let builder = shardwheel::Engine::builder().on_earlier_timer(move || this_thread.unpark());
/// let driver = builder.build_driver()?;
///
/// let timers = driver.scheduler();
/// thread::spawn(move || timers.schedule(Duration::from_millis(2), || println!("in the loop")));
///
/// while driver.turn() == 0 {
///     match driver.next_wake() {
///         Some(time) => thread::park_timeout(time - Instant::now()),
///         None => thread::park(),
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Dropping it
///
/// As with an [`Engine`](crate::Engine), new tasks are refused, the one-shots that are already due
/// still run, and the rest are cancelled. Sleeps carry on on [`global`](crate::global).
///
/// In a child of `fork`, an inherited driver refuses tasks, and its turns do nothing. The first one
/// replaces the descriptor with a silent one. If yours may be in an epoll set, it says so on stderr.
#[must_use = "dropping the driver cancels its timers"]
pub struct Driver {
    pub(super) scheduler: Scheduler,
    pub(super) turns: Polled,
}

impl Driver {
    /// A scheduler to hand to other threads.
    pub fn scheduler(&self) -> Scheduler {
        self.scheduler.clone()
    }

    /// Runs the tasks and wakes the futures that are due, on this thread, and says how many.
    ///
    /// One turn deals with a few hundred timers at most, so that your sockets do not wait for a
    /// million. If it leaves work, the next turn is due at once. A panic in a task stays in it.
    #[inline]
    pub fn turn(&self) -> usize {
        self.turns.turn(Moment::LAST)
    }

    /// Like [`turn`](Self::turn), but only for the timers that were due at `instant`.
    ///
    /// Read the clock, poll your sockets, and then call this. However long your thread stalls in
    /// between, no timeout then fires before you have seen a reply that came in time.
    ///
    /// ```
    /// use std::time::{Duration, Instant};
    ///
    /// let driver = shardwheel::Engine::builder().build_driver()?;
    /// let polled_at = Instant::now();
    /// let timeout = driver.schedule(Duration::from_millis(1), || ())?;
    /// std::thread::sleep(Duration::from_millis(5));
    /// assert_eq!((driver.turn_until(polled_at), driver.turn()), (0, 1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn turn_until(&self, instant: impl Into<Instant>) -> usize {
        self.turns.turn(Moment::floor(instant.into()))
    }

    /// When the next turn is needed, which is no later than the next deadline. `None` if it never is.
    ///
    /// Ask again after each turn. If a timer is set meanwhile that needs an earlier turn, the driver
    /// calls the hook that you gave to [`on_earlier_timer`](crate::Builder::on_earlier_timer).
    pub fn next_wake(&self) -> Option<Instant> {
        Some(self.turns.next_wake()).filter(|&wake| wake < Moment::LAST).map(Moment::instant)
    }
}

/// The descriptor is readable when a turn is needed, whichever thread has set the timer.
///
/// Do not read from it: each [`turn`](Driver::turn) makes it unreadable until the next is needed, so
/// it suits both level- and edge-triggered loops. From the first call of this method on, that costs
/// each turn one system call.
#[cfg(target_os = "linux")]
impl AsFd for Driver {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.turns.descriptor().as_fd()
    }
}

#[cfg(target_os = "linux")]
impl AsRawFd for Driver {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl Deref for Driver {
    type Target = Scheduler;

    #[inline]
    fn deref(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl fmt::Debug for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Driver").field(&self.scheduler).finish()
    }
}
