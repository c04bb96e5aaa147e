//! The CPU time that the process and its threads have used.

#[cfg_attr(all(unix, not(miri)), path = "unix.rs")]
#[cfg_attr(all(windows, not(miri)), path = "windows.rs")]
#[cfg_attr(any(not(any(unix, windows)), miri), path = "unknown.rs")]
mod system;

use std::time::Duration;
pub(super) use system::ThreadClock;

/// The CPU time of all of the process's threads, those that have ended included.
///
/// Threads that are running on other cores may be counted only up to the system's last tick. That is
/// at most 10 ms ago on Linux, and 15.6 ms on Windows.
pub(crate) fn process_cpu_time() -> Option<Duration> {
    system::of_process()
}

#[cfg(all(test, any(unix, windows), not(miri)))]
mod tests {
    use super::*;
    use std::sync::mpsc;
    use std::thread;
    use std::time::Instant;

    const WORK: Duration = Duration::from_millis(50);

    fn compute_for_a_while(clock: impl Fn() -> Option<Duration>) {
        let (start, before) = (Instant::now(), clock().unwrap());
        while clock().unwrap() < before + WORK {
            assert!(start.elapsed() < Duration::from_secs(60), "the clock stands still");
        }
    }

    #[test]
    fn the_process_is_charged_for_a_thread_that_has_ended() {
        let before = process_cpu_time().unwrap();
        thread::spawn(|| compute_for_a_while(process_cpu_time)).join().unwrap();
        assert!(process_cpu_time().unwrap() >= before + WORK);
    }

    #[test]
    #[cfg_attr(any(target_vendor = "apple", shardwheel_portable), ignore = "no thread clocks")]
    fn a_thread_is_charged_only_for_its_own_work() {
        let ((report, reports), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
        let blocked = thread::spawn(move || {
            report.send(ThreadClock::current().unwrap()).unwrap();
            released.recv().unwrap_err();
        });
        let (theirs, ours) = (reports.recv().unwrap(), ThreadClock::current().unwrap());
        let before = theirs.read().unwrap();
        compute_for_a_while(|| ours.read());
        assert!(theirs.read().unwrap() < before + WORK);
        drop(release);
        blocked.join().unwrap();
    }
}
