//! Which cores a thread may run on.

use super::thread::Thread;
use libc::c_ulong;
use std::collections::BTreeSet;
use std::{fs, io, process};

/// The most that a kernel can be built for.
const MAX_CORES: usize = 8192;
const WORD_BITS: usize = c_ulong::BITS as usize;

/// The kernel's set of cores. A library's may be too small: rustix knows of 1,024 cores, and `libc` of
/// 128 on musl and of 32 on a 32-bit Android.
struct Mask([c_ulong; MAX_CORES / WORD_BITS]);

impl Mask {
    /// Leaves out the cores that cannot exist.
    fn of(cores: &[usize]) -> Self {
        let mut words = [0; MAX_CORES / WORD_BITS];
        for core in cores.iter().filter(|&&core| core < MAX_CORES) {
            words[core / WORD_BITS] |= 1 << (core % WORD_BITS);
        }
        Self(words)
    }

    fn cores(&self) -> Vec<usize> {
        let words = self.0.iter().enumerate().filter(|(_, word)| **word != 0);
        let cores = words.flat_map(|(index, word)| {
            let bits = (0..WORD_BITS).filter(move |bit| (word >> bit) & 1 == 1);
            bits.map(move |bit| index * WORD_BITS + bit)
        });
        cores.collect()
    }
}

/// Empty if unknown.
pub(super) fn cores_of(thread: libc::pid_t) -> Vec<usize> {
    let mut mask = Mask::of(&[]);
    // SAFETY: the call takes a mask of any size, and is told the true one.
    unsafe { libc::sched_getaffinity(thread, size_of::<Mask>(), mask.0.as_mut_ptr().cast()) };
    mask.cores()
}

/// The cores that the calling thread may run on. Empty if unknown.
pub(crate) fn own_cores() -> Vec<usize> {
    cores_of(0)
}

/// The cores that any thread of the process may run on. Linux keeps no set for a whole process.
///
/// If `/proc` does not list the threads, those are the cores of the main and the calling one.
pub(crate) fn process_cores() -> Vec<usize> {
    let threads = fs::read_dir("/proc/self/task").ok().filter(|_| Thread::current().is_listed);
    let names = threads.into_iter().flatten().flatten().map(|thread| thread.file_name());
    let ids = names.filter_map(|name| name.to_str()?.parse().ok());
    let (main, own) = (process::id() as libc::pid_t, 0);
    ids.chain([main, own]).flat_map(cores_of).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Confines the calling thread to `cores`. Fails with `InvalidInput` if it may use none of them.
pub(crate) fn set_own_cores(cores: &[usize]) -> io::Result<()> {
    let mask = Mask::of(cores);
    // SAFETY: the call takes a mask of any size, and is told the true one.
    let status = unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.0.as_ptr().cast()) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// The core that the calling thread is on, or `usize::MAX`. Only a hint: it may have moved already.
pub(crate) fn current_core() -> usize {
    // SAFETY: no arguments and no preconditions.
    unsafe { libc::sched_getcpu() as usize }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_holds_every_core_that_can_exist() {
        let cores = [0, 31, 32, 63, 64, 127, 128, 1023, 1024, MAX_CORES - 1];
        assert_eq!(Mask::of(&cores).cores(), cores);
        assert_eq!(Mask::of(&[MAX_CORES, 3, usize::MAX]).cores(), [3]);
    }
}
