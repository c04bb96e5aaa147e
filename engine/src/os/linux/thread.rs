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
        // SAFETY: no arguments and no preconditions.
        let id = unsafe { libc::syscall(libc::SYS_gettid) } as libc::pid_t;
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
