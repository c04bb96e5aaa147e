//! What a child of `fork` gets. macOS is left out: std parks on libdispatch there, which does not
//! support such a child.
#![cfg(all(unix, not(target_vendor = "apple")))]

#[path = "common/apart.rs"]
mod apart;

use apart::passes_apart;
use futures_executor::block_on;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};
use shardwheel::{Engine, ScheduleErrorKind, global};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

const MS: Duration = Duration::from_millis(1);

#[cfg(feature = "sqlite")]
#[test]
fn inherited_jobs_say_that_their_store_is_the_parents() {
    passes_apart(|| {
        let store = shardwheel::store::Sqlite::open(":memory:").unwrap();
        let (jobs, never) = (shardwheel::Jobs::new(global()).with_store(store), 1_000_000 * MS);
        let job = jobs.add("a", shardwheel::FixedRate::new(never, never), |_| ()).unwrap();
        // The second answer shows that the store's thread has let go of the job's locks.
        (0..2).for_each(|_| jobs.sync().wait().unwrap());
        // SAFETY: the C library leaves the allocator usable, and the child ends with `_exit`.
        if let ForkResult::Parent { child } = unsafe { fork() }.unwrap() {
            return assert_eq!(waitpid(child, None).unwrap(), WaitStatus::Exited(child, 0));
        }
        let errors = [jobs.sync().wait().err().map(|error| error.to_string()), job.status().error];
        let says_so = errors.into_iter().all(|error| error.is_some_and(|it| it.contains("forked")));
        // SAFETY: no preconditions.
        unsafe { libc::_exit(i32::from(!says_so)) }
    });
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
            sleep.reset_after(MS);
            block_on(sleep);
            assert!(timer.cancel() && engine.shutdown_now().is_empty());
            drop(engine);
        }));
        // SAFETY: it ends the process without running the test harness's code.
        unsafe { libc::_exit(checks.is_err().into()) };
    });
}

#[cfg(all(feature = "tokio", target_os = "linux"))]
#[test]
fn a_child_that_drops_its_runtime_leaves_the_timers_of_its_parent_alone() {
    passes_apart(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { shardwheel::tokio::drive() }).unwrap();
        runtime.block_on(global().sleep(MS));
        // SAFETY: as above.
        let ForkResult::Parent { child } = unsafe { fork() }.unwrap() else {
            drop(runtime);
            // SAFETY: as above.
            unsafe { libc::_exit(0) }
        };
        assert_eq!(waitpid(child, None).unwrap(), WaitStatus::Exited(child, 0));
        let race = async {
            tokio::select! {
                biased;
                () = tokio::time::sleep(Duration::from_secs(60)) => false,
                () = global().sleep(MS) => true,
            }
        };
        assert!(runtime.block_on(race));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn the_descriptor_of_an_inherited_driver_falls_silent_only_in_the_child() {
    use nix::poll::{PollFd, PollFlags, poll};
    use std::os::fd::AsFd;

    passes_apart(|| {
        let driver = Engine::builder().build_driver().unwrap();
        let readable =
            |millis: u16| poll(&mut [PollFd::new(driver.as_fd(), PollFlags::POLLIN)], millis);
        driver.submit(|| ()).unwrap().detach();
        assert_eq!(readable(60_000), Ok(1));
        // SAFETY: as above.
        let ForkResult::Parent { child } = unsafe { fork() }.unwrap() else {
            let is_silent = driver.turn() == 0 && readable(0) == Ok(0);
            // SAFETY: as above.
            unsafe { libc::_exit((!is_silent).into()) }
        };
        assert_eq!(waitpid(child, None).unwrap(), WaitStatus::Exited(child, 0));
        assert_eq!((readable(0), driver.turn()), (Ok(1), 1));
    });
}
