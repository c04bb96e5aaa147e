//! Pinning on Windows and FreeBSD. `linux.rs` has that of Linux.
#![cfg(any(windows, target_os = "freebsd"))]

use shardwheel::{BuildErrorKind, Engine, Pinning, unpinned};
use std::collections::BTreeSet;
use std::sync::{Arc, Barrier};

fn allowed_cores() -> Vec<usize> {
    core_affinity::get_core_ids().unwrap().into_iter().map(|core| core.id).collect()
}

#[cfg(target_os = "freebsd")]
fn own_cores() -> Vec<usize> {
    allowed_cores()
}

/// Windows tells a thread's mask when it is given another.
#[cfg(windows)]
fn own_cores() -> Vec<usize> {
    use windows_sys::Win32::System::Threading::{GetCurrentThread, SetThreadAffinityMask};
    let mut cores = allowed_cores();
    // SAFETY: the handle of the calling thread is always valid.
    let swap = |mask| unsafe { SetThreadAffinityMask(GetCurrentThread(), mask) };
    let mask = swap(1 << cores[0]);
    swap(mask);
    cores.retain(|core| mask & (1 << core) != 0);
    cores
}

#[test]
fn a_worker_stays_on_the_core_that_was_named() {
    for core in allowed_cores() {
        let builder = Engine::builder().pinning(Pinning::Cores(vec![core]));
        let engine = builder.max_threads(1).build().unwrap();
        let task = engine.submit(|| unpinned(own_cores)).unwrap();
        assert_eq!(task.join().unwrap(), [core]);
    }
}

#[test]
fn auto_pins_one_worker_to_each_core() {
    let cores = allowed_cores();
    let builder = Engine::builder().pinning(Pinning::Auto).workers(cores.len());
    let engine = builder.max_threads(cores.len()).build().unwrap();
    let all_running = Arc::new(Barrier::new(cores.len()));
    let start = |_| {
        let all_running = Arc::clone(&all_running);
        engine.submit(move || (all_running.wait(), own_cores()).1).unwrap()
    };
    let tasks: Vec<_> = cores.iter().map(start).collect();
    let pins: BTreeSet<_> = tasks.into_iter().map(|task| task.join().unwrap()).collect();
    assert_eq!(pins, cores.iter().map(|&core| vec![core]).collect());
}

#[test]
fn nothing_is_pinned_by_default() {
    let engine = Engine::new().unwrap();
    assert_eq!(engine.submit(own_cores).unwrap().join().unwrap(), allowed_cores());
}

#[test]
#[cfg(windows)]
fn a_thread_does_not_inherit_the_pin_on_windows() {
    let builder = Engine::builder().pinning(Pinning::Cores(vec![allowed_cores()[0]]));
    let engine = builder.max_threads(1).build().unwrap();
    let task = engine.submit(|| std::thread::spawn(own_cores).join().unwrap()).unwrap();
    assert_eq!(task.join().unwrap(), allowed_cores());
}

#[test]
fn a_core_that_does_not_exist_is_an_error() {
    for core in [allowed_cores().last().unwrap() + 1, 64, 1024, usize::MAX] {
        if !allowed_cores().contains(&core) {
            let error = Engine::builder().pinning(Pinning::Cores(vec![core])).build().unwrap_err();
            assert_eq!(error.kind(), BuildErrorKind::Pinning);
            assert!(error.to_string().contains(&format!("core {core}")), "{error}");
        }
    }
}
