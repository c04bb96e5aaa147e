//! Looking at another thread from outside.

use std::fs::File;
use std::io::Read;
use std::mem;
use std::time::Duration;

/// Lets one thread see what another thread of this process is doing.
#[derive(Clone, Copy)]
pub(crate) struct ThreadProbe {
    id: libc::pid_t,
    cpu_clock: Option<libc::clockid_t>,
}

impl ThreadProbe {
    pub(crate) fn current() -> Self {
        let mut clock = 0;
        // SAFETY: both calls are about the calling thread, and `clock` is writable.
        let (id, status) = unsafe {
            let id = libc::syscall(libc::SYS_gettid) as libc::pid_t;
            (id, libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock))
        };
        Self { id, cpu_clock: (status == 0).then_some(clock) }
    }

    /// The cores that the thread may run on. Empty if unknown.
    pub(crate) fn cores(&self) -> Vec<usize> {
        super::affinity::cores_of(self.id)
    }

    /// Whether the thread is on a core or waiting for one, as opposed to blocked.
    pub(crate) fn is_runnable(&self) -> Option<bool> {
        // The line starts "id (name) state", and a name has at most 15 bytes.
        let mut start = [0; 64];
        let mut file = File::open(format!("/proc/self/task/{}/stat", self.id)).ok()?;
        file.read_exact(&mut start).ok()?;
        let name_end = start.iter().rposition(|&byte| byte == b')')?;
        Some(*start.get(name_end + 2)? == b'R')
    }

    /// The CPU time that the thread has used.
    pub(crate) fn cpu_time(&self) -> Option<Duration> {
        // SAFETY: all zeros is a valid `timespec`. The clock of an ended thread is only an error.
        let (time, status) = unsafe {
            let mut time: libc::timespec = mem::zeroed();
            let status = libc::clock_gettime(self.cpu_clock?, &mut time);
            (time, status)
        };
        (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
}
