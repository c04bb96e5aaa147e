//! Each test is compiled twice, with only the import of `time` changed, and must give the same.

use crate::{HOUR, alone, following, ms};
use std::future::{pending, ready};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use tokio::task::{spawn_blocking, yield_now};
use tokio::time::Instant;

macro_rules! same {
    ($(fn $name:ident($time:ident, $start:ident) $body:block)*) => {$(
        #[test]
        fn $name() {
            let theirs = alone(async {
                use tokio::time as $time;
                let $start = Instant::now();
                ($body, $start.elapsed())
            });
            let ours = following(async {
                use shardwheel::time as $time;
                let $start = Instant::now();
                ($body, $start.elapsed())
            });
            assert_eq!(ours, theirs);
            #[cfg(feature = "test-util")]
            alone(async {
                use shardwheel::time as $time;
                let $start = Instant::now();
                assert_eq!(($body, $start.elapsed()), theirs, "with no added line");
            });
        }
    )*};
}

fn since(start: Instant, instant: impl Into<Instant>) -> Duration {
    instant.into() - start
}

same! {
    fn the_inner_future_wins_a_tie(time, start) {
        [
            time::timeout(HOUR, time::sleep(HOUR)).await.is_ok(),
            time::timeout(HOUR, tokio::time::sleep(HOUR)).await.is_ok(),
            tokio::time::timeout(HOUR, time::sleep(HOUR)).await.is_ok(),
            time::timeout_at(start + 4 * HOUR, time::sleep_until(start + 4 * HOUR)).await.is_ok(),
            time::timeout(Duration::ZERO, ready(())).await.is_ok(),
            time::timeout(Duration::ZERO, pending::<()>()).await.is_ok(),
        ]
    }

    fn a_sleep_is_ready_straight_after_advance(time, start) {
        let mut sleep = pin!(time::sleep(HOUR));
        let mut seen = Vec::new();
        for step in [Duration::ZERO, HOUR - ms(1), ms(1)] {
            tokio::time::advance(step).await;
            let is_ready = tokio::select! { biased; () = &mut sleep => true, () = ready(()) => false };
            seen.push((is_ready, sleep.is_elapsed(), since(start, sleep.deadline())));
        }
        sleep.as_mut().reset(start + 3 * HOUR);
        sleep.await;
        seen
    }

    fn a_due_sleep_has_elapsed_only_once_it_has_been_polled(time, start) {
        let mut sleep = pin!(time::sleep_until(start));
        (sleep.is_elapsed(), sleep.as_mut().await, sleep.is_elapsed())
    }

    fn spawn_blocking_holds_the_clock(time, start) {
        let work = spawn_blocking(|| {
            std::thread::sleep(ms(20));
            time::sleep(HOUR).deadline()
        });
        since(start, time::timeout(ms(1), work).await.unwrap().unwrap())
    }

    fn a_day_of_hourly_ticks(time, start) {
        let runs = Arc::new(AtomicU32::new(0));
        let count = Arc::clone(&runs);
        tokio::spawn(async move {
            let mut hourly = time::interval_at(start + HOUR, HOUR);
            loop {
                hourly.tick().await;
                count.fetch_add(1, SeqCst);
            }
        });
        time::sleep(24 * HOUR + ms(1)).await;
        let after_a_day = runs.load(SeqCst);
        tokio::time::advance(24 * HOUR).await;
        yield_now().await;
        (after_a_day, runs.load(SeqCst))
    }

    fn intervals_under_random_work_and_resets(time, start) {
        use time::MissedTickBehavior::{Burst, Delay, Skip};
        let (mut rng, mut seen) = (fastrand::Rng::with_seed(1), Vec::new());
        for period in [1, 3, 10, 200] {
            let mut interval = time::interval(ms(period));
            for _ in 0..500 {
                let some = ms(rng.u64(..3 * period + 8));
                match rng.u8(..16) {
                    0 => interval.reset(),
                    1 => interval.reset_immediately(),
                    2 => interval.reset_after(some),
                    3 => interval.reset_at(Instant::now() + some - ms(4)),
                    4..8 => tokio::time::sleep(some).await,
                    8 => _ = time::timeout(some, interval.tick()).await,
                    9 => {
                        interval.reset();
                        interval.set_missed_tick_behavior([Burst, Delay, Skip][rng.usize(..3)]);
                    }
                    _ => {}
                }
                let (deadline, tick) = (interval.deadline(), interval.tick().await);
                let settings = format!("{:?}", (interval.period(), interval.missed_tick_behavior()));
                seen.push((since(start, deadline), since(start, tick), start.elapsed(), settings));
            }
        }
        seen
    }

    fn a_timeout_lends_its_future(time, start) {
        let mut timeout = time::timeout(HOUR, ready(1));
        *timeout.get_mut() = ready(2);
        let error: time::error::Elapsed = time::timeout(HOUR, pending::<()>()).await.unwrap_err();
        (timeout.get_ref().clone().await, timeout.into_inner().await, std::io::Error::from(error).kind())
    }
}
