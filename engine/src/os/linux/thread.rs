//! A thread as the kernel knows it.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process;

#[derive(Clone, Copy)]
pub(crate) struct Thread {
    id: libc::pid_t,
    /// Whether `/proc` lists it under `id`. The `/proc` of another PID namespace numbers the threads
    /// differently, so there `id` may name another.
    pub(super) is_listed: bool,
}

impl Thread {
    pub(crate) fn current() -> Self {
        let id = rustix::thread::gettid().as_raw_pid();
        let expected = format!("{}/task/{id}", process::id());
        let listed = fs::read_link("/proc/thread-self");
        Self { id, is_listed: listed.is_ok_and(|listed| listed == Path::new(&expected)) }
    }

    pub(crate) fn cores(self) -> Vec<usize> {
        super::affinity::cores_of(self.id)
    }

    pub(crate) fn is_runnable(self) -> Option<bool> {
        if !self.is_listed {
            return None;
        }
        // The line starts "id (name) state", and a name has at most 15 bytes.
        let mut start = [0; 64];
        let mut file = File::open(format!("/proc/self/task/{}/stat", self.id)).ok()?;
        file.read_exact(&mut start).ok()?;
        let name_end = start.iter().rposition(|&byte| byte == b')')?;
        Some(*start.get(name_end + 2)? == b'R')
    }
}

#[cfg(test)]
#[path = "../../../tests/common/apart.rs"]
mod apart;

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc;
    use std::thread;
    use std::time::{Duration, Instant};

    #[test]
    fn a_running_thread_is_told_from_a_blocked_one() {
        assert_eq!(Thread::current().is_runnable(), Some(true));

        let ((report, reports), (_release, released)) = (mpsc::channel(), mpsc::channel::<()>());
        // A name can look like the rest of the line.
        let named = thread::Builder::new().name("a) R (b".into());
        named.spawn(move || (report.send(Thread::current()), released.recv())).unwrap();
        let (blocked, start) = (reports.recv().unwrap(), Instant::now());
        while blocked.is_runnable().unwrap() {
            assert!(start.elapsed() < Duration::from_secs(60), "it never blocks");
            thread::yield_now();
        }
    }

    /// In this `/proc`, the ID of the test's thread names the main thread, which is blocked.
    #[test]
    fn the_proc_of_another_pid_namespace_tells_nothing() {
        let nested = ["--pid", "--fork", "--mount-proc", "unshare", "--pid", "--fork"];
        apart::passes_unshared(&nested, || assert_eq!(Thread::current().is_runnable(), None));
    }
}
