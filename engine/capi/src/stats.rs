//! An engine's counters.

use crate::error::status;
use crate::growable::Growable;
use crate::scheduler::shardwheel_scheduler;
use std::ffi::c_int;
use std::mem::offset_of;

/// How many buckets the histogram of lateness has.
pub const SHARDWHEEL_LATENESS_BUCKETS: usize = 25;

/// The counters of an engine or a driver.
///
/// Pass it with its `sizeof`. Later versions add fields at the end, and take the old size too.
#[repr(C)]
#[derive(Debug)]
pub struct shardwheel_stats {
    /// Timers that have been accepted. A repeating one counts once.
    pub scheduled: u64,
    /// One-shots that have not started, and repeating timers that have not ended.
    pub pending: u64,
    /// Runs that have ended.
    pub completed: u64,
    /// Timers that a call or a shutdown has cancelled.
    pub cancelled: u64,
    /// Timers that have been refused.
    pub refused: u64,
    /// Runs that another thread has taken over from a busy worker.
    pub stolen: u64,
    /// The threads of the pool that run callbacks.
    pub threads: u64,
    /// How many of these threads are at work.
    pub busy_threads: u64,
    /// Runs by how late they started. Each is in the first bucket `n` for which it was under 2^n µs late, or
    /// else in the last.
    pub lateness: [u64; SHARDWHEEL_LATENESS_BUCKETS],
}

// SAFETY: the fields are all `u64`.
unsafe impl Growable for shardwheel_stats {
    const NAME: &str = "stats";
    const FIRST_SIZE: usize =
        offset_of!(Self, lateness) + size_of::<[u64; SHARDWHEEL_LATENESS_BUCKETS]>();
}

/// Fills the `size` bytes of `stats`, which stay yours.
///
/// Any thread may call this. It reads the counts of every thread, so it is not meant for each request.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shardwheel_scheduler_stats(
    scheduler: *const shardwheel_scheduler,
    stats: *mut shardwheel_stats,
    size: usize,
) -> c_int {
    status(|| {
        // SAFETY: the caller's contract.
        let now = unsafe { shardwheel_scheduler::get(scheduler)? }.stats();
        let mut buckets = now.task_lateness.buckets().map(|(_, count)| count);
        let value = shardwheel_stats {
            scheduled: now.scheduled,
            pending: now.pending,
            completed: now.completed,
            cancelled: now.cancelled,
            refused: now.refused,
            stolen: now.stolen,
            threads: now.threads as u64,
            busy_threads: now.busy_threads as u64,
            lateness: std::array::from_fn(|_| buckets.next().unwrap_or(0)),
        };
        // SAFETY: the caller's contract.
        unsafe { value.write(stats, size) }
    })
}
