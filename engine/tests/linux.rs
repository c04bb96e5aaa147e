//! The engine's threads, as the kernel sees them.
#![cfg(all(target_os = "linux", not(shardwheel_portable)))]

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use shardwheel::{Builder, Engine, Pinning, unpinned};
use std::time::{Duration, Instant};
use std::{fs, thread};

fn own_cores() -> Vec<usize> {
    let set = sched_getaffinity(Pid::from_raw(0)).unwrap();
    (0..CpuSet::count()).filter(|&core| set.is_set(core).unwrap()).collect()
}

/// One line of the status of each thread whose name starts with `prefix`, sorted.
fn status(prefix: &str, key: &str) -> Vec<String> {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let texts = tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
    let value = |text: &str| text.lines().find_map(|line| line.strip_prefix(key)).map(String::from);
    let ours = texts.filter(|text| text.starts_with(&format!("Name:\t{prefix}")));
    let mut values: Vec<_> = ours.map(|text| value(&text).unwrap().trim().to_owned()).collect();
    values.sort();
    values
}

fn masks(prefix: &str) -> Vec<String> {
    status(prefix, "Cpus_allowed_list:")
}

/// The kernel lists a thread for a moment after it has been joined.
fn assert_gone(prefix: &str) {
    let start = Instant::now();
    while !masks(prefix).is_empty() {
        assert!(start.elapsed() < Duration::from_secs(60), "a thread was left behind");
        thread::yield_now();
    }
}

/// It pins even if the tests run under a container's seccomp filter.
fn pinned() -> Builder {
    Engine::builder().pinning(Pinning::Auto).tune_wakeups(true)
}

fn on_a_thread(test: impl FnOnce() + Send) {
    thread::scope(|scope| scope.spawn(test).join().unwrap());
}

#[test]
fn auto_pins_one_worker_to_each_core_and_the_drop_ends_every_thread() {
    let cores = own_cores();
    let engine = pinned().workers(cores.len()).thread_name_prefix("auto").build().unwrap();
    let pins = masks("auto-");
    assert!(cores.iter().all(|core| pins.contains(&core.to_string())), "{pins:?}");
    drop(engine);
    assert_gone("auto-");
}

/// Under a CPU quota the default is fewer workers than cores.
#[test]
fn nothing_is_pinned_by_default_nor_with_fewer_or_more_workers_than_cores() {
    let cores = own_cores();
    let builders = [(cores.len() - 1).max(1), cores.len() + 1].map(|n| pinned().workers(n));
    for builder in builders.into_iter().chain([Engine::builder()]) {
        let engine = builder.build().unwrap();
        assert_eq!(engine.submit(own_cores).unwrap().join().unwrap(), cores);
    }
    assert_eq!(shardwheel::global().submit(own_cores).unwrap().join().unwrap(), cores);
}

#[test]
fn under_taskset_only_the_allowed_core_is_used() {
    on_a_thread(|| {
        let (first, last, mut set) = (own_cores()[0], *own_cores().last().unwrap(), CpuSet::new());
        set.set(last).unwrap();
        sched_setaffinity(Pid::from_raw(0), &set).unwrap();

        let engine = pinned().thread_name_prefix("taskset").build().unwrap();
        assert_eq!(masks("taskset-"), vec![last.to_string(); 3]);
        assert_eq!(engine.submit(|| unpinned(own_cores)).unwrap().join().unwrap(), [last]);

        // To the kernel, a core outside the thread's own set is no different from an isolated one.
        let elsewhere = Engine::builder().pinning(Pinning::Cores(vec![first])).build().unwrap();
        assert_eq!(elsewhere.submit(own_cores).unwrap().join().unwrap(), [first]);
    });
}

#[test]
fn a_refused_pin_is_an_error_only_if_the_core_was_asked_for() {
    on_a_thread(|| {
        let calls = [libc::SYS_sched_setaffinity, libc::SYS_sched_setattr];
        let (rules, refuse) = (calls.map(|call| (call, vec![])), libc::EPERM as u32);
        let arch = std::env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(
            rules.into(),
            SeccompAction::Allow,
            SeccompAction::Errno(refuse),
            arch,
        );
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();

        let engine = pinned().workers(own_cores().len()).build().unwrap();
        assert_eq!(engine.submit(own_cores).unwrap().join().unwrap(), own_cores());
        let insisting = Engine::builder().pinning(Pinning::Cores(own_cores()));
        let error = insisting.thread_name_prefix("refused").build().unwrap_err();
        assert!(error.to_string().contains("refused to pin a worker to core"));
        assert_gone("refused-");
    });
}

#[test]
fn a_core_that_does_not_exist_is_named() {
    for core in [8191, usize::MAX] {
        let error = Engine::builder().pinning(Pinning::Cores(vec![core])).build().unwrap_err();
        assert!(error.to_string().contains(&format!("core {core} is not allowed")), "{error}");
    }
}

#[test]
fn unpinned_lifts_the_pin_for_what_a_task_starts_and_puts_it_back() {
    let cores = own_cores();
    let pinned = Engine::builder().pinning(Pinning::Cores(vec![cores[0]])).max_threads(1);
    let engine = pinned.build().unwrap();
    let task = engine.submit(|| {
        let inside = unpinned(|| unpinned(|| thread::spawn(own_cores).join().unwrap()));
        let nested = Engine::builder().pinning(Pinning::Off).build().unwrap();
        [inside, nested.submit(own_cores).unwrap().join().unwrap(), own_cores()]
    });
    assert_eq!(task.unwrap().join().unwrap(), [&cores[..], &cores[..], &cores[..1]]);

    #[cfg(feature = "cron")]
    {
        let job = engine.schedule_cron("* * * * * *".parse().unwrap(), move |tick| {
            tick.stop();
            assert_eq!(own_cores(), cores);
        });
        job.unwrap().join().unwrap();
        assert_eq!(engine.stats().panicked, 0);
    }
}

#[test]
fn an_operators_choice_of_cores_outlasts_unpinned() {
    let cores = own_cores();
    let (first, last) = (cores[0], cores[cores.len() - 1]);
    for chosen in [first, last] {
        let builder = Engine::builder().pinning(Pinning::Cores(vec![first])).max_threads(1);
        let engine = builder.thread_name_prefix("moved").build().unwrap();
        let mut set = CpuSet::new();
        set.set(chosen).unwrap();
        for id in status("moved-", "Pid:") {
            sched_setaffinity(Pid::from_raw(id.parse().unwrap()), &set).unwrap();
        }
        let seen = engine.submit(|| [unpinned(own_cores), own_cores()]).unwrap();
        assert_eq!(seen.join().unwrap(), [[chosen]; 2]);
        drop(engine);
        assert_gone("moved-");
    }
}

#[test]
fn an_idle_engine_does_not_wake() {
    let engine = Engine::builder().thread_name_prefix("idle").build().unwrap();
    let timer = engine.schedule(Duration::from_secs(3600), || ()).unwrap();
    let sleeps = || -> u64 {
        status("idle-", "voluntary_ctxt_switches:").iter().map(|n| n.parse::<u64>().unwrap()).sum()
    };
    let before = sleeps();
    thread::sleep(Duration::from_secs(2));
    // Each thread may still have been on its way to sleep.
    assert!(sleeps() - before <= 3 * masks("idle-").len() as u64);
    assert!(timer.cancel());
}
