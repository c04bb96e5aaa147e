//! Which core a worker runs on, and which shard a producer uses.

use crate::os;
use std::cell::Cell;

/// What a pinned thread gave up.
struct Pin {
    core: usize,
    allowed: Vec<usize>,
}

thread_local! {
    static PIN: Cell<Option<Pin>> = const { Cell::new(None) };
}

/// Runs `body` on all of the engine's cores, and then pins the calling worker again.
///
/// A thread or a process inherits the pin of the thread that starts it. Start them inside this
/// function, or they share one core with a worker for good. On any other thread it just calls `body`.
///
/// ```
/// use std::thread;
///
/// let engine = shardwheel::Engine::new()?;
/// let task = engine.submit(|| shardwheel::unpinned(|| thread::spawn(|| "on any core")))?;
/// assert_eq!(task.join()?.join().unwrap(), "on any core");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn unpinned<R>(body: impl FnOnce() -> R) -> R {
    struct Repin(Option<Pin>);

    impl Drop for Repin {
        fn drop(&mut self) {
            if let Some(pin) = self.0.take() {
                os::pin_to(pin.core);
                PIN.set(Some(pin));
            }
        }
    }

    let repin = Repin(PIN.try_with(Cell::take).unwrap_or(None));
    repin.0.iter().for_each(|pin| os::allow_cores(&pin.allowed));
    body()
}

#[derive(Debug, Default)]
pub(crate) struct Placement {
    /// The cores that the engine may use.
    pub(crate) allowed: Vec<usize>,
    /// Each worker's core. Empty if they are not pinned.
    pub(crate) pins: Vec<usize>,
    /// Whether a refused pin fails the start.
    pub(crate) insist: bool,
}

impl Placement {
    /// Pins the calling thread as `worker`. The error is the core that was refused.
    pub(super) fn apply(&self, worker: usize) -> Result<(), usize> {
        let Some(&core) = self.pins.get(worker) else { return Ok(()) };
        if os::pin_to(core) {
            PIN.set(Some(Pin { core, allowed: self.allowed.clone() }));
        } else if self.insist {
            return Err(core);
        }
        Ok(())
    }

    /// For each core, a shard: that of the worker pinned there, if there is one. Producers that run
    /// at the same time are on different cores, so they rarely meet on a shard.
    pub(super) fn routes(&self, shards: usize) -> Box<[usize]> {
        let cores = self.allowed.iter().max().map_or(shards, |last| last + 1);
        let route = |core| {
            let position = |list: &[usize]| list.iter().position(|&member| member == core);
            position(&self.pins).or_else(|| position(&self.allowed)).unwrap_or(core) % shards
        };
        (0..cores).map(route).collect()
    }
}
