//! What the global engine does to its process, and what it survives. Each test has a process to itself.
#![cfg(target_os = "linux")]

use futures_executor::block_on;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use shardwheel::{Engine, ScheduleErrorKind, global};
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::process::{Command, ExitStatus};
use std::task::{Context, Waker};
use std::time::Duration;
use std::{env, thread};

const MS: Duration = Duration::from_millis(1);

/// Runs the calling test again in a new process, where it calls `test`. Returns how that ended, or
/// `None` in the new process.
fn apart(test: impl FnOnce()) -> Option<ExitStatus> {
    const MARK: &str = "SHARDWHEEL_TEST_APART";
    if env::var_os(MARK).is_some() {
        test();
        return None;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(MARK, "1");
    Some(command.status().unwrap())
}

fn passes_apart(test: impl FnOnce()) {
    apart(test).inspect(|status| assert!(status.success(), "{status}"));
}

fn own_cores() -> CpuSet {
    sched_getaffinity(Pid::from_raw(0)).unwrap()
}

/// As systemd's `SystemCallFilter=~@resources` does.
fn die_of_scheduler_calls() {
    let calls =
        [libc::SYS_sched_setaffinity, libc::SYS_sched_setattr, libc::SYS_sched_setscheduler];
    let (rules, arch) = (calls.map(|call| (call, vec![])), env::consts::ARCH.try_into().unwrap());
    let filter =
        SeccompFilter::new(rules.into(), SeccompAction::Allow, SeccompAction::KillProcess, arch);
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

#[test]
fn global_gets_the_cores_of_the_process_from_a_pinned_thread() {
    passes_apart(|| {
        let (all, count) = (own_cores(), thread::available_parallelism().unwrap().get());
        let mut one = CpuSet::new();
        one.set((0..CpuSet::count()).find(|&core| all.is_set(core).unwrap()).unwrap()).unwrap();
        sched_setaffinity(Pid::from_raw(0), &one).unwrap();

        let started = global().submit(|| thread::spawn(own_cores).join().unwrap()).unwrap();
        assert_eq!((started.join().unwrap(), global().stats().threads), (all, count));
        assert_eq!(own_cores(), one);
    });
}

#[test]
fn the_defaults_survive_a_filter_that_kills() {
    passes_apart(|| {
        die_of_scheduler_calls();
        block_on(global().sleep(MS));
        Engine::new().unwrap().submit(|| shardwheel::unpinned(|| ())).unwrap().join().unwrap();
    });
}

#[test]
fn a_setting_asks_for_the_scheduler_calls_in_spite_of_a_filter() {
    let status = apart(|| {
        nix::sys::resource::setrlimit(nix::sys::resource::Resource::RLIMIT_CORE, 0, 0).unwrap();
        die_of_scheduler_calls();
        drop(Engine::builder().tune_wakeups(true).build());
    });
    status.inspect(|status| assert_eq!(status.signal(), Some(libc::SIGSYS)));
}

#[test]
fn a_child_of_fork_gets_a_global_engine_and_an_inherited_one_refuses() {
    passes_apart(|| {
        let (engine, inherited) = (Engine::new().unwrap(), global().clone());
        let timer = engine.schedule(Duration::from_secs(3600), || ()).unwrap();
        let mut sleep = engine.sleep(Duration::from_secs(3600));
        assert!(Pin::new(&mut sleep).poll(&mut Context::from_waker(Waker::noop())).is_pending());
        block_on(global().sleep(MS));

        // SAFETY: the C library leaves the allocator usable, and the child ends with `_exit`.
        if let ForkResult::Parent { child } = unsafe { fork() }.unwrap() {
            assert_eq!(waitpid(child, None).unwrap(), WaitStatus::Exited(child, 0));
            return assert!(timer.cancel());
        }
        let checks = catch_unwind(AssertUnwindSafe(|| {
            assert_eq!(global().schedule(MS, || 7).unwrap().join().unwrap(), 7);
            for scheduler in [&inherited, &engine] {
                assert_eq!(
                    scheduler.submit(|| ()).unwrap_err().kind(),
                    ScheduleErrorKind::ShutDown
                );
                block_on(scheduler.sleep(MS));
            }
            sleep.reset(MS);
            block_on(sleep);
            assert!(timer.cancel() && engine.shutdown_now().is_empty());
            drop(engine);
        }));
        // SAFETY: it ends the process without running the test harness's code.
        unsafe { libc::_exit(checks.is_err().into()) };
    });
}
