//! Which threads a program gets. It is one test, alone in its process, because it counts them.
#![cfg(all(feature = "tokio", target_os = "linux"))]

use shardwheel::time::{self, Duration, Instant};
use shardwheel::tokio::drive;
use shardwheel::{Scheduler, global};
use std::future::pending;
use std::{fs, panic, thread};
use tokio::runtime::Builder;

const MS: Duration = Duration::from_millis(1);

fn our_threads() -> Vec<String> {
    let name = |task: fs::DirEntry| fs::read_to_string(task.path().join("comm")).ok();
    let names = fs::read_dir("/proc/self/task").unwrap().flatten().filter_map(name);
    names.filter_map(|name| Some(name.trim().strip_prefix("sw-global-")?.to_owned())).collect()
}

fn timerfds() -> usize {
    let links =
        fs::read_dir("/proc/self/fd").unwrap().flatten().flat_map(|fd| fs::read_link(fd.path()));
    links.filter(|link| link.to_string_lossy().contains("timerfd")).count()
}

/// Dense and sparse sleeps, resets from another thread, and every way to make a future.
async fn tour() {
    let sleeper = |number: u32| async move {
        for round in 0..5 {
            let deadline = Instant::now() + MS * ((number + round) % 20) / 3;
            time::sleep_until(deadline).await;
            assert!(Instant::now() >= deadline);
        }
    };
    for task in (0..1_000).map(|number| tokio::spawn(sleeper(number))).collect::<Vec<_>>() {
        task.await.unwrap();
    }
    let mut far = time::sleep(3_600_000 * MS);
    assert!(time::timeout(MS, &mut far).await.is_err());
    thread::spawn(move || (far.reset_after(MS), far).1).join().unwrap().await;
    assert!(global().with_resolution(MS).timeout(MS, pending::<()>()).await.is_err());
    #[cfg(feature = "hyper")]
    hyper::rt::Timer::sleep(&Scheduler::current(), MS).await;
}

#[test]
fn a_program_gets_only_the_threads_that_it_needs() {
    assert!(drive().unwrap_err().to_string().contains("inside a tokio runtime"));
    let without_io = || Builder::new_current_thread().build().unwrap().block_on(async { drive() });
    assert!(panic::catch_unwind(without_io).is_err());

    let mut survivor = None;
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let fired = global().stats().fired;
        builder.enable_io().build().unwrap().block_on(async {
            drive().and(drive()).unwrap();
            assert_eq!(timerfds(), 1);
            tour().await;
            survivor = Some(time::sleep(20 * MS));
        });
        assert!(global().stats().fired > fired);
        assert_eq!((our_threads(), timerfds()), (vec![], 0));
    }

    let mut survivor = survivor.unwrap();
    survivor.reset_after(50 * MS);
    futures_executor::block_on(survivor);
    Builder::new_current_thread().enable_time().build().unwrap().block_on(tour());
    assert_eq!(our_threads(), ["timer"]);

    Builder::new_current_thread().enable_io().build().unwrap().block_on(async {
        drive().unwrap();
        let (release, released) = std::sync::mpsc::channel();
        let blocking = Scheduler::current().submit(move || released.recv()).unwrap();
        time::sleep(5 * MS).await;
        release.send(()).unwrap();
        blocking.await.unwrap().unwrap();
    });
    assert!(our_threads().iter().any(|name| name == "watch"));
}
