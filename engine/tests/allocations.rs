//! What the engine asks of the heap, seen by a program with a global allocator of its own.
//!
//! With the `mimalloc` feature the entries themselves bypass it.

use shardwheel::{Engine, VirtualEngine};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::future::ready;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::{Duration, UNIX_EPOCH};

const HOUR: Duration = Duration::from_secs(3600);

/// Counts for each thread, so that the tests do not see each other.
struct Counting;

thread_local! {
    static CALLS: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<isize> = const { Cell::new(0) };
}

// SAFETY: it passes every call on to `System`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        BYTES.set(BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size() as isize);
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// More than a wheel's spare chunks and a thread's list of old segments, and an eighth of what 100,000
/// timers fill.
const SLACK: isize = 100_000;

/// Has no threads, so it is stalled until it is advanced.
fn simulated() -> VirtualEngine {
    Engine::builder().build_virtual(UNIX_EPOCH).unwrap()
}

#[test]
fn nothing_stays_behind_on_a_stalled_shard() {
    let engine = simulated();
    let before = BYTES.get();
    for _ in 0..100_000 {
        assert!(engine.schedule(HOUR, || ()).unwrap().cancel());
        assert!(BYTES.get() - before < SLACK);
    }
    assert_eq!(engine.advance_to_next(), None);
}

#[test]
fn memory_follows_the_live_timers_on_a_stalled_shard_in_any_order_of_calls() {
    const LIVE: usize = 1_000;
    let (engine, mut random) = (simulated(), fastrand::Rng::with_seed(1));
    let mut timers: Vec<_> = (0..LIVE).map(|_| engine.schedule(HOUR, || ()).unwrap()).collect();
    let before = BYTES.get();
    for _ in 0..1_000_000 {
        let timer = &mut timers[random.usize(..LIVE)];
        if random.bool() {
            assert!(timer.reset(Duration::from_millis(random.u64(1..3_600_000))));
        } else {
            assert!(std::mem::replace(timer, engine.schedule(HOUR, || ()).unwrap()).cancel());
        }
    }
    assert!(BYTES.get() - before < 3 * SLACK, "{} more bytes", BYTES.get() - before);
}

#[test]
fn threads_that_have_ended_leave_nothing_behind() {
    let engine = simulated();
    let work = || assert!(engine.schedule(HOUR, || ()).unwrap().cancel());
    (0..500).for_each(|_| std::thread::scope(|scope| scope.spawn(work).join().unwrap()));
    let before = BYTES.get();
    engine.advance(Duration::from_secs(1));
    // Their segments are freed here, and so count against this thread.
    assert!(before - BYTES.get() > 500 * 1_000);
}

#[test]
fn memory_follows_the_live_timers_back_down() {
    for fire in [false, true] {
        let engine = simulated();
        let before = BYTES.get();
        let delays = (0..100_000).map(|step| HOUR + Duration::from_millis(step));
        let timers: Vec<_> = delays.map(|delay| engine.schedule(delay, || ()).unwrap()).collect();
        assert!(BYTES.get() - before > 8 * SLACK);
        if fire {
            engine.advance(2 * HOUR);
        }
        assert!(timers.into_iter().all(|timer| timer.cancel() != fire));
        engine.advance(Duration::from_secs(1));
        assert!(BYTES.get() - before < SLACK, "{} bytes are left", BYTES.get() - before);
    }
}

/// Each such block would keep a page of the heap resident.
#[test]
fn a_thread_keeps_nothing_of_its_segments_once_their_timers_have_run() {
    let left_after = |count| {
        let (engine, before) = (simulated(), BYTES.get());
        (0..count).for_each(|_| engine.schedule(HOUR, || ()).unwrap().detach());
        engine.advance(HOUR);
        BYTES.get() - before
    };
    left_after(1);
    let (few, many) = (left_after(20_000), left_after(200_000));
    assert!(many - few < SLACK / 10, "{few} and {many} bytes are left");
}

#[test]
fn timers_that_are_reset_again_and_again_never_fire_and_take_no_more_room() {
    let (engine, idle) = (simulated(), Duration::from_millis(100));
    let timers: Vec<_> = (0..50_000).map(|_| engine.schedule(idle, || ()).unwrap()).collect();
    engine.advance(Duration::from_millis(79)); // By now they have been sorted.
    let before = BYTES.get();
    for _ in 0..50 {
        engine.advance(Duration::from_millis(20));
        assert!(timers.iter().all(|timer| timer.reset(idle)));
        assert!(BYTES.get() - before < SLACK);
    }
    assert_eq!(engine.stats().completed, 0);
}

#[test]
fn a_timeout_around_a_ready_future_allocates_nothing() {
    let engine = Engine::new().unwrap();
    let before = CALLS.get();
    for _ in 0..1_000 {
        let timeout = pin!(engine.timeout(HOUR, ready(())));
        assert!(timeout.poll(&mut Context::from_waker(Waker::noop())).is_ready());
    }
    assert_eq!(CALLS.get(), before);
}

#[cfg(feature = "hyper")]
#[test]
fn a_reset_for_hyper_allocates_nothing() {
    use hyper::rt::Timer;

    let engine = simulated();
    let mut sleep = Timer::sleep(&*engine, HOUR);
    assert!(sleep.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    let mut resets = || {
        for hours in [2, 1, 3].into_iter().cycle().take(3_000) {
            engine.reset(&mut sleep, engine.now() + hours * HOUR);
        }
    };
    resets(); // A reset to earlier takes a new cell. From here on, the thread reuses its segments.
    let before = CALLS.get();
    resets();
    assert_eq!(CALLS.get(), before);
}
