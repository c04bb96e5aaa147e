use crate::{NANO, SECOND, YEAR};
use futures_util::FutureExt;
use shardwheel::{Engine, TimerMap, TimerQueue, VirtualEngine, time};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Instant, SystemTime};

fn virtual_engine() -> VirtualEngine {
    Engine::builder().build_virtual(SystemTime::UNIX_EPOCH).unwrap()
}

/// Stands for a task, and notes its wake-ups.
#[derive(Default)]
struct Task(AtomicBool);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::SeqCst);
    }
}

impl Task {
    fn poll<T>(self: &Arc<Self>, queue: &mut TimerQueue<T>) -> Poll<T> {
        queue.poll_expired(&mut Context::from_waker(&Waker::from(Arc::clone(self))))
    }

    fn was_woken(&self) -> bool {
        self.0.swap(false, Ordering::SeqCst)
    }
}

#[test]
fn values_come_out_at_their_deadlines_in_virtual_time() {
    virtual_engine().block_on(async {
        let start = time::now();
        let delays = [SECOND, 60 * SECOND, 100 * YEAR];
        let mut map: TimerMap<_, _> =
            delays.iter().map(|&delay| (delay, (), start + delay)).collect();
        for delay in delays {
            assert_eq!(map.expired().await, (delay, ()));
            assert_eq!(time::now(), start + delay);
        }
        assert!(time::timeout(YEAR, map.expired()).await.is_err(), "empty means pending");
    });
}

#[test]
fn many_deadlines_between_microseconds_come_out_in_order_and_never_early() {
    virtual_engine().block_on(async {
        let start = time::now() + SECOND;
        let deadline = |value: u32| start + value * 333 * NANO;
        let mut queue: TimerQueue<_> = (0..20_000).rev().map(|n| (n, deadline(n))).collect();
        for value in 0..20_000 {
            assert_eq!(queue.expired().await, value);
            assert!((deadline(value)..deadline(value) + 1_000 * NANO).contains(&time::now()));
        }
    });
}

#[test]
fn a_wait_that_is_given_up_loses_nothing() {
    let (engine, mut queue) = (virtual_engine(), TimerQueue::new());
    let _entered = engine.enter();
    queue.insert("kept", engine.now() + SECOND);
    let mut wait = Box::pin(queue.expired());
    assert_eq!(wait.as_mut().now_or_never(), None);
    engine.advance(SECOND);
    drop(wait);
    assert_eq!(queue.expired().now_or_never(), Some("kept"));
}

#[test]
fn a_loop_that_always_finds_a_due_value_yields_and_loses_nothing() {
    fn check(mut poll: impl FnMut(&mut Context<'_>) -> Poll<u32>) {
        let (task, mut values, mut yields) = (Arc::<Task>::default(), Vec::new(), 0);
        let waker = Waker::from(Arc::clone(&task));
        while values.len() < 1_000 {
            match poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(value) => values.push(value),
                Poll::Pending if task.was_woken() => yields += 1,
                Poll::Pending => panic!("it would sleep beside a due value"),
            }
        }
        assert!(values.into_iter().eq(0..1_000));
        assert!((5..10).contains(&yields), "{yields} yields");
    }

    let engine = virtual_engine();
    let (_entered, start) = (engine.enter(), engine.now());
    let queue: TimerQueue<_> = (0..1_000).map(|n| (n, start + n * NANO)).collect();
    let map: TimerMap<_, _> = (0..1_000).map(|n| (n, (), start + n * NANO)).collect();
    engine.advance(SECOND);

    let (mut one, mut other) = (queue.clone(), map.clone());
    check(|context| pin!(one.expired()).poll(context));
    check(|context| pin!(other.expired()).poll(context).map(|pair| pair.0));
    #[cfg(feature = "stream")]
    {
        use futures_util::StreamExt;
        let (mut one, mut other) = (queue.clone(), map.clone());
        check(|context| one.poll_next_unpin(context).map(Option::unwrap));
        check(|context| other.poll_next_unpin(context).map(|pair| pair.unwrap().0));
    }
    let (mut one, mut other) = (queue, map);
    check(|context| one.poll_expired(context));
    check(|context| other.poll_expired(context).map(|pair| pair.0));
}

#[tokio::test]
async fn a_timeout_ends_a_loop_that_always_finds_a_due_value() {
    let (past, mut map) = (Instant::now(), TimerMap::new());
    let endless = async {
        loop {
            map.insert((), (), past);
            map.expired().await;
        }
    };
    assert!(time::timeout(SECOND / 500, endless).await.is_err());
}

#[test]
fn the_task_hears_of_earlier_deadlines_and_not_of_later_ones() {
    let (engine, task, mut queue) = (virtual_engine(), Arc::<Task>::default(), TimerQueue::new());
    let (_entered, start) = (engine.enter(), engine.now());
    assert!(task.poll(&mut queue).is_pending());
    queue.insert(10, start + 10 * SECOND);
    assert!(task.was_woken() && task.poll(&mut queue).is_pending());

    let key = queue.insert(20, start + 20 * SECOND);
    assert!(!task.was_woken());
    queue.reset(key, start + SECOND);
    assert!(task.was_woken() && task.poll(&mut queue).is_pending());
    engine.advance(SECOND);
    assert!(task.was_woken());
    assert_eq!(task.poll(&mut queue), Poll::Ready(20));
}

#[test]
fn the_last_task_to_poll_is_the_one_that_is_woken() {
    let (engine, mut queue) = (virtual_engine(), TimerQueue::new());
    let (_entered, [first, second]) = (engine.enter(), <[Arc<Task>; 2]>::default());
    queue.insert((), engine.now() + SECOND);
    assert!(first.poll(&mut queue).is_pending() && second.poll(&mut queue).is_pending());
    engine.advance(SECOND);
    assert!(!first.was_woken() && second.was_woken());
}

#[test]
fn each_poll_waits_on_the_scheduler_that_is_current_then() {
    let (first, second, task) = (virtual_engine(), virtual_engine(), Arc::<Task>::default());
    let mut queue = TimerQueue::new();
    queue.insert("moved", second.now() + YEAR);
    assert!(task.poll(&mut queue).is_pending(), "on the global scheduler");
    let _entered = first.enter();
    assert!(task.poll(&mut queue).is_pending());
    let _entered = second.enter();
    assert!(task.poll(&mut queue).is_pending());

    first.advance(2 * YEAR);
    assert!(!task.was_woken());
    second.advance(YEAR);
    assert!(task.was_woken());
    assert_eq!(task.poll(&mut queue), Poll::Ready("moved"));
}

#[tokio::test]
async fn a_spawned_task_waits_in_real_time() {
    let deadline = Instant::now() + SECOND / 500;
    let mut queue = TimerQueue::from_iter([("due", deadline)]);
    assert_eq!(tokio::spawn(async move { queue.expired().await }).await.unwrap(), "due");
    assert!(Instant::now() >= deadline);
}

#[cfg(feature = "stream")]
#[test]
fn both_are_streams_that_never_end() {
    use futures_util::StreamExt;

    virtual_engine().block_on(async {
        let deadline = time::now() + SECOND;
        let mut queue = TimerQueue::from_iter([(1, deadline)]);
        let mut map: TimerMap<_, _> = [(2, 3, deadline + SECOND)].into_iter().collect();
        assert_eq!((queue.next().await, map.next().await), (Some(1), Some((2, 3))));
        assert_eq!((queue.next().now_or_never(), map.next().now_or_never()), (None, None));
    });
}
