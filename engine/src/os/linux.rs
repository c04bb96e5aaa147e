use std::fs::File;
use std::io::Read;
use std::mem;
use std::time::Duration;

/// The shortest scheduler slice that the kernel grants.
const SLICE_NANOS: u64 = 100_000;

/// The cores that the calling thread may run on. Empty if unknown.
pub(crate) fn allowed_cores() -> Vec<usize> {
    let cores = core_affinity::get_core_ids().unwrap_or_default();
    cores.into_iter().map(|core| core.id).collect()
}

/// Pins the calling thread to one of [`allowed_cores`]. False if the system refuses.
pub(crate) fn pin_to(core: usize) -> bool {
    core_affinity::set_for_current(core_affinity::CoreId { id: core })
}

/// Lets the calling thread run on all of `cores`, which came from [`allowed_cores`].
pub(crate) fn allow_cores(cores: &[usize]) {
    // SAFETY: all zeros is the empty set, `CPU_SET` checks its index, and the size is the set's.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        for &core in cores {
            libc::CPU_SET(core, &mut set);
        }
        libc::sched_setaffinity(0, size_of_val(&set), &set);
    }
}

/// The core that the calling thread is on. Only a hint: it may have moved already.
#[inline]
pub(crate) fn current_core() -> usize {
    // SAFETY: no arguments and no preconditions.
    unsafe { libc::sched_getcpu() as usize }
}

/// Asks for punctual wake-ups of the calling thread. Whatever is refused stays as it was.
pub(crate) fn sharpen_wakeups() {
    // SAFETY: this option takes one integer. The default slack adds 50 µs to every sleep.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1 as libc::c_ulong) };

    // From Linux 6.12 a thread with a shorter slice preempts busy ones as it wakes.
    // SAFETY: all zeros is a valid `sched_attr`, and the kernel is told its true size.
    unsafe {
        let mut attr: libc::sched_attr = mem::zeroed();
        let size = size_of_val(&attr) as libc::c_uint;
        let known = libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attr, size, 0) == 0;
        if known && attr.sched_policy == libc::SCHED_OTHER as u32 {
            attr.sched_runtime = SLICE_NANOS;
            // Keeps the slice from what a task starts. It would take a raised priority too.
            if attr.sched_nice >= 0 {
                attr.sched_flags |= libc::SCHED_FLAG_RESET_ON_FORK as u64;
            }
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attr, 0);
        }
    }
}

/// Lets one thread see what another thread of this process is doing.
pub(crate) struct ThreadProbe {
    id: libc::c_long,
    cpu_clock: Option<libc::clockid_t>,
}

impl ThreadProbe {
    pub(crate) fn current() -> Self {
        let mut clock = 0;
        // SAFETY: both calls are about the calling thread, and `clock` is writable.
        let (id, status) = unsafe {
            let id = libc::syscall(libc::SYS_gettid);
            (id, libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock))
        };
        Self { id, cpu_clock: (status == 0).then_some(clock) }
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
