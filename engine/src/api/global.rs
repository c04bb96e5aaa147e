use super::builder::Pinning;
use super::engine::Engine;
use super::scheduler::Scheduler;
use std::sync::OnceLock;

/// The process's shared scheduler: started on first use, never stopped, with unpinned workers.
///
/// ```
/// shardwheel::global().submit(|| println!("hello"))?.join()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
/// If the system cannot start its threads. The next call tries again.
pub fn global() -> &'static Scheduler {
    static GLOBAL: OnceLock<Engine> = OnceLock::new();
    GLOBAL.get_or_init(|| {
        let builder = Engine::builder().pinning(Pinning::Off).thread_name_prefix("sw-global");
        builder.build().unwrap_or_else(|error| panic!("shardwheel::global(): {error}"))
    })
}
