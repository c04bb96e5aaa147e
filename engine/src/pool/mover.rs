//! Moving a worker off a core that it shares with another.
//!
//! Linux can leave two busy threads on one core for tens of milliseconds, while the next core is idle.
//! The only way to leave a core is to give it up for a moment, by a change of affinity.

use super::GRACE;
use crate::clock::Moment;
use crate::os::{self, ThreadProbe, Tuning};
use crate::state::Settings;

pub(super) struct Mover {
    /// Its cores are the engine's, also after an operator or a cpuset has moved the running process.
    never_pinned: ThreadProbe,
    /// The cores that the last move has left the worker with. Linux applies them to every later cpuset too.
    last_set: Vec<usize>,
    /// A move is tried once in a [`GRACE`] at most, since every core may be busy.
    pub(super) may_move_at: Moment,
}

impl Mover {
    pub(super) fn new(never_pinned: ThreadProbe) -> Self {
        Self { never_pinned, last_set: Vec::new(), may_move_at: Moment::ZERO }
    }

    /// Moves the calling worker off `core`, if it may. Returns the core that it is on then.
    pub(super) fn leave(&mut self, core: usize, settings: &Settings, now: Moment) -> usize {
        // Asked each time, because a program may install a seccomp filter after the engine has started.
        if Tuning::choose(settings.tune_wakeups) != Tuning::Full {
            self.may_move_at = Moment::NEVER;
            return core;
        }
        self.may_move_at = now.after(GRACE);
        let cores = self.never_pinned.cores();
        let others = Vec::from_iter(cores.iter().copied().filter(|&other| other != core));
        if cores.len() < settings.workers
            || self.is_pinned(&cores)
            || os::set_own_cores(&others).is_err()
        {
            return core;
        }
        let reached = os::current_core();
        self.last_set = others;
        // If an operator has pinned the worker meanwhile, that choice stays.
        if os::own_cores() == self.last_set {
            self.restore(cores);
        }
        reached
    }

    /// Whether anything but our last move keeps the worker from some of the engine's `cores`.
    fn is_pinned(&self, cores: &[usize]) -> bool {
        let own = os::own_cores();
        own != cores && !own.iter().eq(cores.iter().filter(|core| self.last_set.contains(core)))
    }

    /// `taskset -ap` goes through the threads from the oldest on. So if we have overwritten its setting
    /// for this worker, the thread that has started the worker shows that setting by now.
    fn restore(&mut self, cores: Vec<usize>) {
        self.last_set = cores;
        while os::set_own_cores(&self.last_set).is_ok() {
            let cores = self.never_pinned.cores();
            if cores == self.last_set {
                return;
            }
            self.last_set = cores;
        }
    }
}

#[cfg(all(test, target_os = "linux", not(any(miri, shardwheel_portable))))]
mod tests {
    use super::*;
    use std::thread;

    /// The test's thread stands for the watchdog, and `worker` runs on a new one.
    fn as_a_worker(worker: impl FnOnce(Mover, &[usize]) + Send) {
        let (mover, cores) = (Mover::new(ThreadProbe::current()), os::own_cores());
        thread::scope(|scope| _ = scope.spawn(|| worker(mover, &cores)));
    }

    fn leaves(mover: &mut Mover, core: usize, workers: usize, tune_wakeups: bool) -> bool {
        let settings =
            Settings { workers, tune_wakeups: Some(tune_wakeups), ..Settings::default() };
        mover.leave(core, &settings, Moment::ZERO) != core
    }

    #[test]
    fn a_worker_leaves_a_core_if_there_is_one_for_each_and_keeps_all_its_cores() {
        as_a_worker(|mut mover, cores| {
            assert_eq!(leaves(&mut mover, cores[0], cores.len(), true), cores.len() > 1);
            assert_eq!(os::own_cores(), cores);
            assert!(!leaves(&mut mover, cores[0], cores.len() + 1, true));
            assert!(!leaves(&mut mover, cores[0], cores.len(), false));
        });
    }

    #[test]
    fn a_pin_stays_unless_it_is_what_a_move_under_a_smaller_cpuset_has_left() {
        as_a_worker(|mut mover, cores| {
            os::set_own_cores(&cores[..1]).unwrap();
            assert!(!leaves(&mut mover, cores[0], 1, true));
            assert_eq!(os::own_cores(), cores[..1]);
            mover.last_set = cores[..1].to_vec();
            assert_eq!(leaves(&mut mover, cores[0], 1, true), cores.len() > 1);
            assert_eq!(os::own_cores(), cores);
        });
    }

    #[test]
    fn a_move_of_the_process_during_a_workers_move_is_not_undone() {
        let before = os::own_cores();
        os::set_own_cores(&before[..1]).unwrap();
        as_a_worker(|mut mover, after| {
            mover.restore(before);
            assert_eq!(os::own_cores(), after);
        });
    }
}
