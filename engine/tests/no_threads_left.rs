//! A system that has no more threads to give. Alone in its process, since it limits the address space.
#![cfg(target_os = "linux")]

use nix::sys::resource::{Resource::RLIMIT_AS, getrlimit, setrlimit};
use shardwheel::Engine;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

/// Far more than an allocator reserves for a thread.
const STACK: u64 = 3 << 30;

fn own_status(key: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

fn leave_room_for(threads: u64) {
    let limit = own_status("VmSize:") * 1024 + threads * STACK + STACK / 2;
    setrlimit(RLIMIT_AS, limit, getrlimit(RLIMIT_AS).unwrap().1).unwrap();
}

#[test]
fn a_start_fails_cleanly_and_work_waits_for_a_stand_in() {
    let builder = |workers| Engine::builder().workers(workers).stack_size(STACK as usize);
    let (threads, start) = (own_status("Threads:"), Instant::now());
    // First a worker is refused, and then the thread for futures. The watchdog starts before both.
    for workers in [3, 2] {
        leave_room_for(3);
        let error = builder(workers).build().unwrap_err();
        assert!(error.to_string().contains("could not start an engine thread"));
        while own_status("Threads:") > threads {
            assert!(start.elapsed() < Duration::from_secs(60), "a thread was left behind");
            thread::yield_now();
        }
    }

    leave_room_for(3);
    let engine = builder(1).build().unwrap();
    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel());
    let blocked = engine.submit(move || (started.send(()), released.recv()).1).unwrap();
    has_started.recv().unwrap();
    let waiting = engine.submit(move || release.send("by a stand-in")).unwrap();
    let waiting = waiting.join_timeout(Duration::from_millis(50)).unwrap_err();
    futures_executor::block_on(engine.sleep(Duration::from_millis(1)));
    leave_room_for(1);
    waiting.join().unwrap().unwrap();
    assert_eq!(blocked.join().unwrap(), Ok("by a stand-in"));
}
