//! One thread's random operations.

use crate::ledger::{Ledger, Ticket, check};
use fastrand::Rng;
use futures_executor::block_on;
use shardwheel::{Sleep, Tick, Timer, TimerHandle, wait_interrupted};
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

/// How many timers a thread has in hand.
const HAND: usize = 200;
const FAR: Duration = Duration::from_secs(3600);

enum Pending {
    Once(Timer<Arc<Ticket>>, Arc<Ticket>),
    Repeating(Timer<()>, Arc<Ticket>),
    /// With the earliest time at which it may end.
    Sleep(Sleep, Instant),
}

/// Makes some operations, and sees all its timers to their end. Returns how many it made.
pub fn round(ledger: &Arc<Ledger>, random: &mut Rng) -> u64 {
    let operations = random.u64(1..10_000);
    let mut hand: Vec<Option<Pending>> = (0..HAND).map(|_| None).collect();
    for _ in 0..operations {
        let slot = &mut hand[random.usize(..HAND)];
        *slot = match slot.take() {
            None => create(ledger, random),
            Some(pending) => disturb(pending, ledger, random),
        };
    }
    hand.into_iter().flatten().for_each(finish);
    let left_over = ledger.exchange.lock().unwrap().take();
    drop(left_over);
    operations
}

fn delay(random: &mut Rng) -> Duration {
    match random.u8(..10) {
        0 => Duration::ZERO,
        1..=3 => FAR + Duration::from_secs(random.u64(..100)),
        _ => Duration::from_nanos(random.u64(..2_000_000)),
    }
}

fn create(ledger: &Arc<Ledger>, random: &mut Rng) -> Option<Pending> {
    let (delay, timers, kind) = (delay(random), &ledger.scheduler, random.u8(..10));
    let earliest = Instant::now() + delay;
    if kind < 2 {
        return Some(Pending::Sleep(timers.sleep(delay), earliest));
    }
    let ticket = Ticket::new(ledger, earliest, kind == 2);
    let (own, mischief) = (Arc::clone(&ticket), random.u16(..2_000));
    let pending = if kind == 2 {
        let task = move |tick: &Tick| {
            check(Instant::now() >= tick.scheduled(), "a repeating task started early");
            if misbehave(&own, mischief, || tick.stop()) == 2 {
                tick.next_in(Duration::ZERO);
            }
        };
        let timer = timers.schedule_at_fixed_rate(delay, Duration::from_micros(300), task);
        Pending::Repeating(timer.ok()?, Arc::clone(&ticket))
    } else {
        let task = move || (misbehave(&own, mischief, || ()), own).1;
        let timer = match kind {
            3 => timers.schedule_at(earliest, task),
            // With a little to spare, since the wall clock is not the one that judges.
            4 => timers.schedule_at_wall(timers.wall_now() + delay + delay / 100, task),
            _ => timers.schedule(delay, task),
        };
        Pending::Once(timer.ok()?, Arc::clone(&ticket))
    };
    ticket.accepted();
    Some(pending)
}

/// A task's body: now and then it blocks, schedules or panics. Returns the number of the run.
fn misbehave(ticket: &Ticket, mischief: u16, stop: impl FnOnce()) -> u64 {
    let run = ticket.run(|| match mischief {
        0 => _ = wait_interrupted(Duration::from_millis(3)),
        1..20 => {
            let inner = Ticket::new(&ticket.ledger, Instant::now(), false);
            let own = Arc::clone(&inner);
            if ticket.ledger.scheduler.submit(move || own.run(|| ())).is_ok() {
                inner.accepted();
            }
        }
        _ => {}
    });
    if run >= 3 {
        stop();
    }
    if (20..40).contains(&mischief) {
        resume_unwind(Box::new("planned")); // Unlike `panic!`, this prints nothing.
    }
    run
}

fn disturb(mut pending: Pending, ledger: &Ledger, random: &mut Rng) -> Option<Pending> {
    let (handle, ticket) = match &mut pending {
        Pending::Once(timer, ticket) => (timer.handle(), Arc::clone(ticket)),
        Pending::Repeating(timer, ticket) => (timer.handle(), Arc::clone(ticket)),
        Pending::Sleep(sleep, earliest) => {
            match random.u8(..5) {
                0 => return None,
                1 => {
                    let delay = delay(random);
                    *earliest = Instant::now() + delay;
                    sleep.reset_after(delay);
                }
                _ => {
                    let poll = Pin::new(sleep).poll(&mut Context::from_waker(Waker::noop()));
                    check(poll.is_pending() || Instant::now() >= *earliest, "a sleep ended early");
                }
            }
            return Some(pending);
        }
    };
    match random.u8(..10) {
        _ if handle.is_finished() => {}
        0..3 => note(handle.cancel(), &ticket),
        3 => note(handle.interrupt(), &ticket),
        4 if !is_far(&handle) => return None,
        5 => {
            let theirs = ledger.exchange.lock().unwrap().replace((handle, ticket));
            theirs.inspect(|(handle, ticket)| note(handle.cancel(), ticket));
            return Some(pending);
        }
        _ => {
            let delay = delay(random);
            let earliest = Instant::now() + delay;
            if handle.reset(delay) {
                ticket.moved(earliest);
            }
        }
    }
    if !handle.is_finished() {
        return Some(pending);
    }
    finish(pending);
    None
}

fn note(cancelled: bool, ticket: &Ticket) {
    if cancelled {
        ticket.cancelled();
    }
}

fn is_far(handle: &TimerHandle) -> bool {
    handle.deadline().is_some_and(|deadline| deadline > Instant::now() + FAR / 2)
}

/// Waits for a near timer, and cancels a far one. A lost timer makes this hang.
fn finish(pending: Pending) {
    match pending {
        Pending::Once(timer, ticket) => {
            note(is_far(&timer.handle()) && timer.cancel(), &ticket);
            let ran = !timer.join().is_err_and(|error| error.is_cancelled());
            check(ticket.runs() == u64::from(ran), "the outcome does not match the runs");
        }
        Pending::Repeating(timer, ticket) => {
            note(is_far(&timer.handle()) && timer.cancel(), &ticket);
            check(block_on(timer).is_err() || ticket.runs() == 3, "a repeating task ended early");
        }
        Pending::Sleep(_, earliest) if earliest > Instant::now() + FAR / 2 => {}
        Pending::Sleep(sleep, earliest) => {
            block_on(sleep);
            check(Instant::now() >= earliest, "a sleep ended early");
        }
    }
}
