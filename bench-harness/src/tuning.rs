//! The system settings that the engine gives its own threads, for the threads of its peers.

use nix::errno::Errno;

/// Takes the 50 µs of timer slack off the calling thread's sleeps.
pub fn least_slack() {
    nix::sys::prctl::set_timerslack(1).expect("set the timer slack");
}

/// Lets the calling thread preempt busy ones as it wakes (from Linux 6.12).
pub fn shortest_slice() {
    change_attributes(|attributes| attributes.sched_runtime = 100_000);
}

/// [`least_slack`] and [`shortest_slice`]. Threads and processes that the caller starts inherit both.
pub fn like_the_engine() {
    least_slack();
    shortest_slice();
}

/// Puts the calling thread at nice 19.
pub fn lowest_priority() {
    change_attributes(|attributes| attributes.sched_nice = 19);
}

fn change_attributes(change: impl FnOnce(&mut libc::sched_attr)) {
    let size = size_of::<libc::sched_attr>() as libc::c_uint;
    // SAFETY: all zeros is a valid `sched_attr`, and the kernel is told its true size.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        Errno::result(libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0))
            .expect("read the thread's scheduling attributes");
        change(&mut attributes);
        Errno::result(libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0))
            .expect("set the thread's scheduling attributes");
    }
}
