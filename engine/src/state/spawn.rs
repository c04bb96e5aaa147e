//! Starting an engine's threads.

use super::Shared;
use crate::os::Tuning;
use std::cell::Cell;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{io, ptr};

thread_local! {
    /// The engine that started this thread. It stays set while thread-locals are destroyed.
    static OWNER: Cell<*const Shared> = const { Cell::new(ptr::null()) };
}

impl Shared {
    pub(crate) fn owns_this_thread(&self) -> bool {
        ptr::eq(OWNER.get(), self)
    }

    /// Starts one of the engine's threads.
    pub(crate) fn spawn(
        &self,
        name: &str,
        work: impl FnOnce() + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        let name = format!("{}-{name}", self.settings.thread_name_prefix);
        let mut builder = thread::Builder::new().name(name);
        if let Some(bytes) = self.settings.stack_size {
            builder = builder.stack_size(bytes);
        }
        // A thread of ours passes its tuning on, unless a hook has changed it. So a filter that comes after the start meets no such call.
        let inherits_tuning = self.owns_this_thread() && self.on_thread_start.is_none();
        // The new thread inherits the filter of this one, which has the memory for reading it at hand.
        let tuning =
            if inherits_tuning { Tuning::Off } else { Tuning::choose(self.settings.tune_wakeups) };
        let shared = self.share();
        builder.spawn(move || {
            OWNER.set(Arc::as_ptr(&shared));
            tuning.apply();
            if let Some(hook) = &shared.on_thread_start {
                shared.panics.contain(hook);
            }
            work();
        })
    }
}
