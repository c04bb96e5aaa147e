//! The driver whose turns the user's own loop takes.

use super::announcement::announce;
use crate::clock::Moment;
#[cfg(target_os = "linux")]
use crate::os::TimerFd;
use crate::shard::{BATCH, Shard};
use crate::state::{self, Latch, Shared};
use crate::sync::lock;
use std::io;
use std::sync::{Arc, Mutex};
use std::thread;

/// A reading of the clock, which only tells how late a run is, costs as much as a tiny task. So it serves
/// for one more run for every so many that the turn has made. Fewer would be cheaper, and less accurate.
const RUNS_PER_REUSE: usize = 8;

pub(crate) type OnEarlierTimer = Box<dyn Fn() + Send + Sync>;

pub(crate) struct Polled {
    engine: Arc<Shared>,
    /// Keeps two threads from mixing their announcements.
    announcing: Mutex<()>,
    signals: Arc<Signals>,
}

/// The ways to tell the loop of a timer.
struct Signals {
    #[cfg(target_os = "linux")]
    timer: TimerFd,
    /// Not until the user asks for the descriptor, so that a busy loop makes no system call.
    timer_in_use: Latch,
    #[cfg(target_os = "linux")]
    is_replaced: Latch,
    hook: Option<OnEarlierTimer>,
}

impl Signals {
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    fn set(&self, until: Moment) {
        #[cfg(target_os = "linux")]
        if self.timer_in_use.is_set() {
            self.timer.set(until.time_left());
        }
    }
}

impl Polled {
    pub(crate) fn new(engine: Arc<Shared>, hook: Option<OnEarlierTimer>) -> io::Result<Self> {
        let signals = Arc::new(Signals {
            #[cfg(target_os = "linux")]
            timer: TimerFd::new()?,
            timer_in_use: Latch::default(),
            #[cfg(target_os = "linux")]
            is_replaced: Latch::default(),
            hook,
        });
        // Weak, because threads that have set timers keep the shards for a while after the drop.
        let (weak_engine, weak_signals) = (Arc::downgrade(&engine), Arc::downgrade(&signals));
        engine.shards.common().supervisor.set_notifier(move || {
            let Some(signals) = weak_signals.upgrade() else { return };
            signals.set(Moment::ZERO);
            if let Some((hook, engine)) = signals.hook.as_ref().zip(weak_engine.upgrade()) {
                engine.panics.contain(hook);
            }
        });
        Ok(Self { engine, announcing: Mutex::default(), signals })
    }

    /// Fires what is due, up to `horizon`. Returns how many tasks it has run and futures it has woken.
    #[inline]
    pub(crate) fn turn(&self, horizon: Moment) -> usize {
        let (common, now) =
            (self.engine.shards.common(), self.engine.clock().moment().min(horizon));
        if common.is_inherited() {
            self.leave_to_the_parent();
            return 0;
        }
        let count = if self.shard().needed_at() <= now { self.serve(now) } else { 0 };
        if self.signals.timer_in_use.is_set() {
            self.next_wake();
        }
        count
    }

    /// When a turn is needed next. The descriptor and the hook tell of any timer that changes that.
    pub(crate) fn next_wake(&self) -> Moment {
        let common = self.engine.shards.common();
        if common.is_inherited() {
            return Moment::NEVER; // The descriptor is still the parent's.
        }
        let _one_at_a_time = lock(&self.announcing);
        announce(&common.supervisor, || self.shard().needed_at(), |until| self.signals.set(until))
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn descriptor(&self) -> &TimerFd {
        if self.engine.is_inherited() {
            self.leave_to_the_parent();
        } else if !self.signals.timer_in_use.is_set() {
            self.signals.timer_in_use.set();
            self.next_wake();
        }
        &self.signals.timer
    }

    /// In a child of `fork` the descriptor is still the parent's, and a loop that waits for it would spin.
    /// So the child gets a silent one under the same number. An epoll set that already has the old one
    /// keeps it, which only the user can mend.
    #[cold]
    fn leave_to_the_parent(&self) {
        #[cfg(target_os = "linux")]
        if !self.signals.is_replaced.is_set() {
            self.signals.is_replaced.set();
            if self.signals.timer.replace().is_ok() && !self.signals.timer_in_use.is_set() {
                return;
            }
            let message = "shardwheel: this Driver belongs to the process that this one was forked \
                           from. Take its descriptor out of your loop, and build a new Driver.\n";
            _ = io::Write::write_all(&mut io::stderr(), message.as_bytes());
        }
    }

    fn shard(&self) -> &Shard {
        &self.engine.shards[0]
    }

    fn serve(&self, now: Moment) -> usize {
        let (engine, shard) = (&*self.engine, self.shard());
        engine.shards.common().supervisor.retract();
        // The wall clock's checks are alarms, but none of the user's.
        let checks = engine.wall_tasks.checks();
        let (mut count, mut started, mut read_at) = (0, now, 0);
        loop {
            let before = count;
            count += shard.advance(now, &engine.panics).woken;
            while let Some(task) = shard.pop() {
                if count >= read_at {
                    (started, read_at) =
                        (engine.clock().recent_moment().max(now), count + count / RUNS_PER_REUSE);
                }
                count += usize::from(shard.run(task, started, engine));
            }
            if count == before || count >= BATCH || shard.needed_at() > now {
                return count.saturating_sub(engine.wall_tasks.checks() - checks);
            }
        }
    }
}

impl Drop for Polled {
    fn drop(&mut self) {
        if self.engine.is_inherited() {
            return;
        }
        self.engine.shards.common().supervisor.retract();
        state::stop(&self.engine);
        while !self.engine.is_spent() {
            // Another thread may be in the middle of a call that ends the last task.
            if self.serve(self.engine.clock().moment()) == 0 {
                thread::yield_now();
            }
        }
        self.shard().seal(&self.engine.panics);
    }
}
