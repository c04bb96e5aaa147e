//! What tokio has no counterpart for: tasks, the wall clock and the guard.

use crate::{HOUR, ms};
use shardwheel::tokio::follow_clock;
use shardwheel::{Scheduler, time};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, UNIX_EPOCH};
use tokio::time::Instant;

#[tokio::test(start_paused = true)]
async fn both_clocks_show_the_same_on_every_thread() {
    tokio::time::sleep(HOUR).await;
    let clock = follow_clock(UNIX_EPOCH);
    tokio::time::advance(HOUR).await;
    let (now, timers) = (Instant::now().into_std(), Scheduler::current());
    assert_eq!((time::now(), clock.wall_now()), (now, UNIX_EPOCH + HOUR));
    assert_eq!(tokio::task::spawn_blocking(time::now).await.unwrap(), now);
    assert_eq!(thread::spawn(move || timers.now()).join().unwrap(), now);
}

#[tokio::test(start_paused = true)]
async fn a_day_of_hourly_jobs_runs_on_the_hour() {
    let (clock, start) = (follow_clock(UNIX_EPOCH), Instant::now());
    let (sender, runs) = mpsc::channel();
    let job = move |tick: &shardwheel::Tick| {
        sender.send((start.elapsed(), tick.lateness())).unwrap();
    };
    clock.schedule_at_fixed_rate(HOUR, HOUR, job).unwrap().detach();
    time::sleep(24 * HOUR).await;
    let expected = Vec::from_iter((1..=24).map(|hour| (hour * HOUR, Duration::ZERO)));
    assert_eq!(Vec::from_iter(runs.try_iter()), expected);
}

#[tokio::test(start_paused = true)]
async fn a_task_can_be_reset_and_can_spawn() {
    let (clock, start) = (follow_clock(UNIX_EPOCH), Instant::now());
    let timer = clock.schedule(9 * HOUR, || tokio::spawn(time::sleep(HOUR))).unwrap();
    time::sleep(HOUR).await;
    assert!(timer.reset(HOUR));
    timer.await.unwrap().await.unwrap();
    assert_eq!(start.elapsed(), 3 * HOUR);
}

#[tokio::test(start_paused = true)]
async fn wall_clock_timers_follow_the_wall_clock() {
    let (clock, start) = (follow_clock(UNIX_EPOCH), Instant::now());
    let [first, second] = [1, 9]
        .map(|hour| clock.schedule_at_wall(UNIX_EPOCH + hour * HOUR, move || start.elapsed()));
    assert_eq!(first.unwrap().await.unwrap(), HOUR);
    clock.set_wall_clock(UNIX_EPOCH + 7 * HOUR);
    assert_eq!(second.unwrap().await.unwrap(), 3 * HOUR);
}

#[cfg(feature = "cron")]
#[tokio::test(start_paused = true)]
async fn cron_ticks_come_on_the_hour() {
    let (clock, start) = (follow_clock(UNIX_EPOCH), Instant::now());
    let hourly = "0 * * * *".parse::<shardwheel::Cron>().unwrap().in_zone("UTC").unwrap();
    let mut ticks = clock.cron_ticks(hourly).unwrap();
    for hour in 1..=24 {
        assert_eq!(ticks.tick().await, Some((start + hour * HOUR).into_std()));
        assert_eq!(start.elapsed(), hour * HOUR);
    }
}

#[tokio::test(start_paused = true)]
async fn timers_from_other_threads_move_the_clock() {
    let (clock, start) = (follow_clock(UNIX_EPOCH), Instant::now());
    clock.schedule(Duration::MAX, || ()).unwrap().detach();
    for _ in 0..200 {
        // It leaves a wake time behind that is earlier than the other thread's timer.
        clock.schedule(ms(1), || ()).unwrap().cancel();
        let (timers, (sender, receiver)) = (Scheduler::current(), tokio::sync::oneshot::channel());
        thread::spawn(move || sender.send(timers.schedule(ms(10), || ()).unwrap().join()));
        receiver.await.unwrap().unwrap();
    }
    assert_eq!(start.elapsed(), 200 * ms(10));
}

#[tokio::test(start_paused = true)]
async fn dropping_the_guard_cancels_its_tasks_and_gives_the_outer_scheduler_back() {
    let _outer = follow_clock(UNIX_EPOCH);
    let inner = follow_clock(UNIX_EPOCH + HOUR);
    let wall_now = || tokio::task::spawn_blocking(|| Scheduler::current().wall_now());
    let timer = Scheduler::current().schedule(HOUR, || ()).unwrap();
    assert_eq!(wall_now().await.unwrap(), UNIX_EPOCH + HOUR);
    drop(inner);
    assert!(timer.await.unwrap_err().is_cancelled());
    assert_eq!(wall_now().await.unwrap(), UNIX_EPOCH);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_clock_that_is_not_paused_is_followed_too() {
    let (clock, start) = (follow_clock(UNIX_EPOCH), Instant::now());
    let nap = async { Scheduler::current().schedule(ms(5), || ()).unwrap().await };
    tokio::spawn(nap).await.unwrap().unwrap();
    assert!(start.elapsed() >= ms(5));
    assert_eq!(clock.stats().completed, 1);
}

#[test]
#[should_panic(expected = "timers are disabled")]
fn a_runtime_without_a_time_driver_is_refused() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { drop(follow_clock(UNIX_EPOCH)) });
}

#[test]
fn each_turmoil_host_follows_its_own_clock_also_after_another_has_crashed() {
    let (mut simulation, (sender, seen)) = (turmoil::Builder::new().build(), mpsc::channel());
    for (host, hour) in [("a", 1), ("b", 2)] {
        let sender = sender.clone();
        simulation.host(host, move || {
            let sender = sender.clone();
            async move {
                shardwheel::tokio::drive()?;
                let _clock = follow_clock(UNIX_EPOCH + hour * HOUR);
                loop {
                    time::sleep(ms(100)).await;
                    sender.send(Scheduler::current().wall_now().duration_since(UNIX_EPOCH)?)?;
                }
            }
        });
    }
    for step in 0..250 {
        simulation.step().unwrap();
        if step == 150 {
            simulation.crash("b");
        }
    }
    let expected = [HOUR + ms(100), 2 * HOUR + ms(100), HOUR + ms(200)];
    assert_eq!(Vec::from_iter(seen.try_iter()), expected);
}
