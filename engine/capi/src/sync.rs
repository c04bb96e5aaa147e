//! What the [`Gate`](crate::gate::Gate) needs from std. The loom models have a module with the same names.
//!
//! Nothing here takes a lock, which a child of `fork` could inherit as taken.

pub(crate) use std::sync::atomic::AtomicU64;
use std::thread;
use std::time::Duration;

/// A wait looks again after doubling pauses, from the first of these to the second. Such waits are rare,
/// and this way the calls that they wait for have nobody to wake.
const PAUSES: [Duration; 2] = [Duration::from_micros(10), Duration::from_millis(1)];

pub(crate) fn wait_until(is_done: impl Fn() -> bool) {
    let [mut pause, longest] = PAUSES;
    while !is_done() {
        thread::sleep(pause);
        pause = longest.min(2 * pause);
    }
}
