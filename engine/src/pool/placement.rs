//! Which core a worker runs on, and which shard a producer uses.

use super::start::StartError;
use crate::os::{self, ThreadProbe};
use crate::state::Settings;
use std::cell::Cell;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
struct Pin {
    core: usize,
    /// Its cores are the engine's, also after an operator has moved the running process.
    never_pinned: ThreadProbe,
}

thread_local! {
    static PIN: Cell<Option<Pin>> = const { Cell::new(None) };
}

/// Runs `body` on all of the engine's cores, and then pins the calling worker again.
///
/// A thread or a process inherits the pin of the thread that starts it. If you have turned
/// [`Pinning`](crate::Pinning) on, start them inside this function, or they share one core with a
/// worker for good. On any other thread it just calls `body`.
///
/// Only Linux and Android lift the pin. On Windows there is no need, since a pin is not inherited. On
/// FreeBSD it is inherited all the same.
///
/// ```
/// use std::thread;
///
/// let engine = shardwheel::Engine::builder().pinning(shardwheel::Pinning::Auto).build()?;
/// let task = engine.submit(|| shardwheel::unpinned(|| thread::spawn(|| "on any core")))?;
/// assert_eq!(task.join()?.join().unwrap(), "on any core");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn unpinned<R>(body: impl FnOnce() -> R) -> R {
    match PIN.get() {
        Some(pin) if os::own_cores() == [pin.core] => on_cores(pin.never_pinned.cores(), body),
        _ => body(),
    }
}

/// Runs `body` on the cores of the whole process, even if the calling thread has fewer.
pub(crate) fn on_process_cores<R>(body: impl FnOnce() -> R) -> R {
    if os::filters_system_calls() { body() } else { on_cores(os::process_cores(), body) }
}

/// Whether Linux could give the calling worker a core that no other needs, and the worker may sleep to get it.
pub(super) fn avoids_shared_cores(settings: &Settings) -> bool {
    let has_a_core_for_each = (2..=os::own_cores().len()).contains(&settings.workers);
    let knows_its_core = || cfg!(unix) && os::current_core() != usize::MAX;
    has_a_core_for_each && settings.spin.is_zero() && knows_its_core()
}

fn on_cores<R>(cores: Vec<usize>, body: impl FnOnce() -> R) -> R {
    struct Restore {
        before: Vec<usize>,
        during: Vec<usize>,
    }

    impl Drop for Restore {
        fn drop(&mut self) {
            // If an operator has moved the thread meanwhile, that choice stays.
            if os::own_cores() == self.during {
                let _ = os::set_own_cores(&self.before);
            }
        }
    }

    let before = os::own_cores();
    let is_moved = before != cores && os::set_own_cores(&cores).is_ok();
    let _restore = is_moved.then(|| Restore { before, during: os::own_cores() });
    body()
}

#[derive(Debug, Default)]
pub(crate) struct Placement {
    /// Each worker's core. Empty if they are not pinned.
    pub(crate) pins: Vec<usize>,
    /// Whether a refused pin fails the start.
    pub(crate) insist: bool,
}

impl Placement {
    /// Pins the calling thread as `worker`.
    pub(super) fn apply(&self, worker: usize, never_pinned: ThreadProbe) -> Result<(), StartError> {
        let Some(&core) = self.pins.get(worker) else { return Ok(()) };
        match os::set_own_cores(&[core]) {
            Ok(()) => PIN.set(Some(Pin { core, never_pinned })),
            Err(source) if self.insist => return Err(StartError::Pin { core, source }),
            Err(_) => {}
        }
        Ok(())
    }

    /// For each core with a pinned worker, that worker's shard.
    pub(crate) fn routes(&self) -> BTreeMap<usize, usize> {
        self.pins.iter().copied().zip(0..).collect()
    }
}
