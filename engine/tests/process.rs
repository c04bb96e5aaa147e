//! The engine in a process that Linux restricts, as containers and service managers do. Each test has
//! a process to itself.
#![cfg(all(target_os = "linux", not(shardwheel_portable)))]

#[path = "common/apart.rs"]
mod apart;

use apart::{apart, passes_apart, passes_unshared};
use futures_executor::block_on;
use nix::mount::{MsFlags, mount};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::prctl::{get_timerslack, set_timerslack};
use nix::sys::resource::{Resource, setrlimit};
use nix::unistd::Pid;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};
use shardwheel::{Builder, Engine, Pinning, global, unpinned};
use std::os::unix::process::ExitStatusExt;
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;
use std::{env, fs, io, thread};

const MS: Duration = Duration::from_millis(1);
const USUAL_SLACK: i32 = 50_000;

fn own_cores() -> CpuSet {
    sched_getaffinity(Pid::from_raw(0)).unwrap()
}

fn count(cores: CpuSet) -> usize {
    (0..CpuSet::count()).filter(|&core| cores.is_set(core).unwrap()).count()
}

fn in_a_task<R: Send + 'static>(builder: Builder, task: fn() -> R) -> R {
    builder.build().unwrap().submit(task).unwrap().join().unwrap()
}

fn slack(builder: Builder) -> i32 {
    in_a_task(builder, get_timerslack).unwrap()
}

fn one_worker_on_each_core() -> Builder {
    Engine::builder().pinning(Pinning::Auto).workers(count(own_cores()))
}

/// The tests themselves may be running in a container.
fn is_filtered() -> bool {
    !fs::read_to_string("/proc/self/status").unwrap().contains("Seccomp:\t0")
}

fn die_of(rules: impl IntoIterator<Item = (i64, Vec<SeccompRule>)>) {
    let (rules, arch) = (rules.into_iter().collect(), env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::KillProcess, arch);
    seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

/// As systemd's `SystemCallFilter=~@resources` does.
fn die_of_scheduler_calls() {
    let calls = [
        libc::SYS_sched_setaffinity,
        libc::SYS_sched_setattr,
        libc::SYS_sched_setparam,
        libc::SYS_sched_setscheduler,
        libc::SYS_setpriority,
    ];
    die_of(calls.map(|call| (call, vec![])));
}

/// As a sandbox does that lists the options of `prctl`.
fn die_of_setting_the_slack() {
    let option = libc::PR_SET_TIMERSLACK as u64;
    let is_slack = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, option);
    die_of([(libc::SYS_prctl, vec![SeccompRule::new(vec![is_slack.unwrap()]).unwrap()])]);
}

/// Confines the process further with `restrict`, under a filter that kills.
fn the_defaults_work_and_have_no_slack(restrict: impl FnOnce()) {
    set_timerslack(USUAL_SLACK as _).unwrap();
    die_of_scheduler_calls();
    restrict();
    block_on(global().sleep(MS));
    assert_eq!(global().submit(|| unpinned(get_timerslack)).unwrap().join().unwrap(), Ok(1));
    assert_eq!(slack(Engine::builder()), 1);
    assert_eq!(slack(Engine::builder().tune_wakeups(false)), USUAL_SLACK);
    assert_eq!(get_timerslack(), Ok(USUAL_SLACK));
    assert_eq!(in_a_task(one_worker_on_each_core(), own_cores), own_cores());
}

#[test]
fn under_a_filter_that_kills() {
    passes_apart(|| the_defaults_work_and_have_no_slack(die_of_setting_the_slack));
}

/// The tasks wait for each other, so stand-ins start under the filter.
#[test]
fn a_filter_that_comes_after_the_start_meets_no_tuning() {
    passes_apart(|| {
        set_timerslack(USUAL_SLACK as _).unwrap();
        let engine = Engine::builder().workers(2).tune_wakeups(true).build().unwrap();
        die_of_scheduler_calls();
        die_of_setting_the_slack();
        let nap = |number| engine.schedule(MS * number / 10, || thread::sleep(MS / 10)).unwrap();
        Vec::from_iter((0..2_000).map(nap)).into_iter().for_each(|nap| nap.join().unwrap());
        let meet =
            |all: Arc<Barrier>| engine.submit(move || (all.wait(), get_timerslack()).1).unwrap();
        let tasks = Vec::from_iter(std::iter::repeat_n(Arc::new(Barrier::new(6)), 6).map(meet));
        assert!(tasks.into_iter().all(|task| task.join().unwrap() == Ok(1)));
    });
}

#[test]
fn what_a_hook_does_to_the_watchdog_leaves_the_others_tuned() {
    let slow_the_watchdog = || {
        if thread::current().name() == Some("shardwheel-watch") {
            set_timerslack(USUAL_SLACK as _).unwrap();
        }
    };
    assert_eq!(slack(Engine::builder().on_thread_start(slow_the_watchdog)), 1);
}

#[test]
fn with_no_descriptor_left() {
    let use_up = || {
        // A program on smol has started its reactor, which needs descriptors of its own.
        #[cfg(feature = "async-io")]
        async_io::block_on(async_io::Timer::after(MS));
        setrlimit(Resource::RLIMIT_NOFILE, 0, 0).unwrap();
    };
    passes_apart(|| the_defaults_work_and_have_no_slack(use_up));
}

/// Nothing says then whether a thread is blocked, as on every system but Linux.
#[test]
fn with_no_descriptor_left_blockers_still_get_threads() {
    passes_apart(|| {
        let engine = Engine::builder().workers(2).build().unwrap();
        setrlimit(Resource::RLIMIT_NOFILE, 0, 0).unwrap();
        let all_started = Arc::new(Barrier::new(50));
        let meet = |barrier: Arc<Barrier>| engine.submit(move || barrier.wait()).unwrap();
        let blockers: Vec<_> = vec![all_started; 50].into_iter().map(meet).collect();
        assert!(blockers.into_iter().all(|task| task.join_timeout(60_000 * MS).is_ok()));
    });
}

#[test]
fn with_no_proc() {
    let tmpfs = Some("tmpfs");
    let hide = || mount(tmpfs, "/proc", tmpfs, MsFlags::empty(), None::<&str>).unwrap();
    passes_unshared(&["--mount"], || the_defaults_work_and_have_no_slack(hide));
}

#[test]
fn with_a_read_only_proc() {
    let (flags, none) = (MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY, None::<&str>);
    let protect = || mount(none, "/proc", none, flags, none).unwrap();
    let options = ["--pid", "--fork", "--mount-proc"];
    passes_unshared(&options, || the_defaults_work_and_have_no_slack(protect));
}

#[test]
fn with_the_proc_of_another_pid_namespace() {
    let options = ["--pid", "--fork"];
    passes_unshared(&options, || the_defaults_work_and_have_no_slack(die_of_setting_the_slack));
}

#[test]
fn a_setting_asks_for_the_scheduler_calls_in_spite_of_a_filter() {
    let status = apart(|| {
        setrlimit(Resource::RLIMIT_CORE, 0, 0).unwrap();
        die_of_scheduler_calls();
        in_a_task(Engine::builder().tune_wakeups(true), || ());
    });
    status.inspect(|status| assert_eq!(status.signal(), Some(libc::SIGSYS)));
}

#[test]
fn with_no_filter_the_threads_get_all_that_they_ask_for() {
    passes_apart(|| {
        let vouched = |builder: Builder| match is_filtered() {
            true => builder.tune_wakeups(true),
            false => builder,
        };
        assert_eq!(slack(vouched(Engine::builder())), 1);
        assert_eq!(count(in_a_task(vouched(one_worker_on_each_core()), own_cores)), 1);
        // Before Linux 6.12, every thread's slice reads as zero.
        let expected = if own_slice() == 0 { 0 } else { 100_000 };
        assert_eq!(in_a_task(vouched(Engine::builder()), own_slice), expected);
    });
}

fn own_slice() -> u64 {
    // SAFETY: all zeros is a valid `sched_attr`, and the kernel is told its true size.
    unsafe {
        let mut attr: libc::sched_attr = std::mem::zeroed();
        let size = size_of_val(&attr);
        assert_eq!(libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attr, size, 0), 0);
        attr.sched_runtime
    }
}

#[test]
fn global_gets_the_cores_of_the_process_from_a_pinned_thread() {
    passes_apart(|| {
        let (all, count) = (own_cores(), thread::available_parallelism().unwrap().get());
        let mut one = CpuSet::new();
        one.set((0..CpuSet::count()).find(|&core| all.is_set(core).unwrap()).unwrap()).unwrap();
        sched_setaffinity(Pid::from_raw(0), &one).unwrap();

        let started = global().submit(|| thread::spawn(own_cores).join().unwrap()).unwrap();
        let expected = if is_filtered() { (one, 1) } else { (all, count) };
        assert_eq!((started.join().unwrap(), global().stats().threads), expected);
        assert_eq!(own_cores(), one);
    });
}

#[test]
fn an_unprivileged_task_can_set_its_policy() {
    const NOBODY: libc::uid_t = 65_534;
    passes_apart(|| {
        // SAFETY: no preconditions. It fails if we are not root, and then nothing needs to be dropped.
        unsafe { libc::setuid(NOBODY) };
        let outcome = in_a_task(Engine::builder().tune_wakeups(true), || {
            let priority = 0;
            // SAFETY: the kernel's `sched_param` is that one integer. musl has no such function.
            let status = unsafe {
                libc::syscall(
                    libc::SYS_sched_setscheduler,
                    0,
                    libc::SCHED_BATCH,
                    &raw const priority,
                )
            };
            if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
        });
        outcome.unwrap();
    });
}

#[test]
fn a_stand_in_keeps_the_nice_value_that_an_operator_has_set() {
    // SAFETY: no preconditions.
    let own_nice = || unsafe { libc::getpriority(libc::PRIO_PROCESS, 0) };
    passes_apart(|| {
        let engine = Engine::builder().workers(1).tune_wakeups(true).build().unwrap();
        engine.submit(|| ()).unwrap().join().unwrap();
        for thread in fs::read_dir("/proc/self/task").unwrap() {
            let id = thread.unwrap().file_name().to_str().unwrap().parse().unwrap();
            // SAFETY: no preconditions.
            let renice = |nice| unsafe { libc::setpriority(libc::PRIO_PROCESS, id, nice) } == 0;
            // Only root may raise a priority.
            assert!(renice(-5) || renice(19));
        }

        let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel());
        let blocked = engine.submit(move || (started.send(()), released.recv()).1).unwrap();
        has_started.recv().unwrap();
        engine.submit(move || release.send(own_nice())).unwrap().join().unwrap().unwrap();
        assert_eq!(blocked.join().unwrap(), Ok(own_nice()));
    });
}
