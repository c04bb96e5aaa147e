use crate::clock::Clock;
use crate::driver::simulation;
use crate::state::{self, interrupted};
use std::thread;
use std::time::Duration;

/// Sleeps for `timeout`, or until [`interrupted`] is true. Returns whether it is.
///
/// In a task of a [`VirtualEngine`](crate::VirtualEngine) it lets that much virtual time pass, and
/// runs the other timers that fall due meanwhile. They share the one thread, so if one of them waits
/// too, this wait ends no sooner than that one, and `advance` returns only when the task has.
/// Outside a task it just sleeps.
///
/// ```
/// use std::time::Duration;
///
/// # fn poll_the_device() {}
/// let engine = shardwheel::Engine::new()?;
/// let poller = engine.submit(|| {
///     while !shardwheel::wait_interrupted(Duration::from_secs(60)) {
///         poll_the_device();
///     }
/// })?;
/// drop(engine); // Does not take a minute.
/// poller.join()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn wait_interrupted(timeout: Duration) -> bool {
    let waited = state::with_task_engine(|shared| match shared.clock() {
        Clock::Simulated(_) => simulation::advance(shared, timeout, interrupted),
        clock => state::park_task_until(shared, clock.after(timeout)),
    });
    waited.unwrap_or_else(|| thread::sleep(timeout));
    interrupted()
}
