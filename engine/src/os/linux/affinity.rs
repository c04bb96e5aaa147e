//! Which cores a thread may run on.

use std::collections::BTreeSet;
use std::{fs, io, mem};

const MAX_CORES: usize = libc::CPU_SETSIZE as usize;

/// Empty if unknown.
pub(super) fn cores_of(thread: libc::pid_t) -> Vec<usize> {
    // SAFETY: all zeros is the empty set, the size is the set's, and each index is within it.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        libc::sched_getaffinity(thread, size_of_val(&set), &mut set);
        (0..MAX_CORES).filter(|&core| libc::CPU_ISSET(core, &set)).collect()
    }
}

/// The cores that the calling thread may run on. Empty if unknown.
pub(crate) fn own_cores() -> Vec<usize> {
    cores_of(0)
}

/// The cores that any thread of the process may run on. Linux keeps no set for a whole process.
pub(crate) fn process_cores() -> Vec<usize> {
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let ids = threads.filter_map(|thread| thread.file_name().to_str()?.parse().ok());
    let main = std::process::id() as libc::pid_t;
    ids.chain([main]).flat_map(cores_of).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Confines the calling thread to `cores`. Fails with `InvalidInput` if it may use none of them.
pub(crate) fn set_own_cores(cores: &[usize]) -> io::Result<()> {
    // SAFETY: all zeros is the empty set, the size is the set's, and each index is within it.
    let status = unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        for &core in cores.iter().filter(|&&core| core < MAX_CORES) {
            libc::CPU_SET(core, &mut set);
        }
        libc::sched_setaffinity(0, size_of_val(&set), &set)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// The core that the calling thread is on. Only a hint: it may have moved already.
pub(crate) fn current_core() -> usize {
    // SAFETY: no arguments and no preconditions.
    unsafe { libc::sched_getcpu() as usize }
}
