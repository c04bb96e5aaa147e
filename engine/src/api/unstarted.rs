use crate::entry::Salvaged;
use std::fmt;
use std::time::Instant;

/// A one-shot that [`shutdown_now`](crate::Engine::shutdown_now) handed back. Run it or drop it.
///
/// Its [`Timer`](crate::Timer) reports it as cancelled either way.
pub struct Unstarted(pub(super) Salvaged);

impl Unstarted {
    /// When it would have run.
    pub fn deadline(&self) -> Instant {
        self.0.deadline.instant()
    }

    /// Runs it now, on the calling thread, and drops its result.
    pub fn run(self) {
        (self.0.body)();
    }
}

impl fmt::Debug for Unstarted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unstarted").field("deadline", &self.deadline()).finish_non_exhaustive()
    }
}
