use crate::{NANO, SECOND, YEAR, pop_all};
use shardwheel::TimerQueue;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Instant;

#[test]
fn a_value_comes_out_at_its_deadline_and_not_a_nanosecond_before() {
    let start = Instant::now();
    for delay in [NANO, 1_999 * NANO, SECOND + NANO, 100 * YEAR, 600 * YEAR, 100_000 * YEAR] {
        let mut queue = TimerQueue::new();
        queue.insert("first", start);
        let key = queue.insert("second", start + delay);
        assert_eq!(queue.deadline(key), Some(start + delay));
        assert_eq!(pop_all(&mut queue, start + delay - NANO), ["first"]);
        assert_eq!(queue.next_deadline(), Some(start + delay));
        assert_eq!(pop_all(&mut queue, start + delay), ["second"]);
    }
}

#[test]
fn overdue_values_keep_their_order() {
    let (start, mut queue) = (Instant::now(), TimerQueue::new());
    queue.insert(11, start + 11 * SECOND);
    assert_eq!(queue.pop_expired(start + 10 * SECOND), None);
    queue.extend([7, 2, 10, 5].map(|seconds| (seconds, start + seconds * SECOND)));
    assert_eq!(pop_all(&mut queue, start + 5 * SECOND), [2, 5], "time may go back");
    assert_eq!(pop_all(&mut queue, start + 11 * SECOND), [7, 10, 11]);
}

#[test]
fn a_first_deadline_that_means_never_does_not_disturb_the_others() {
    let (start, mut queue) = (Instant::now(), TimerQueue::new());
    let never = queue.insert(0, start + 10_000 * YEAR);
    queue.extend([3, 1, 2].map(|seconds| (seconds, start + seconds * SECOND)));
    assert_eq!(queue.pop_expired(start), None);
    assert_eq!(pop_all(&mut queue, start + YEAR), [1, 2, 3]);
    assert_eq!(queue.deadline(never), Some(start + 10_000 * YEAR));
}

#[test]
fn no_key_is_given_out_twice() {
    let (start, mut queue, mut stale) = (Instant::now(), TimerQueue::new(), HashSet::new());
    let ways_to_empty: [fn(&mut TimerQueue<u32>, Instant); 3] = [
        |queue, now| drop(pop_all(queue, now)),
        |queue, _| queue.clear(),
        |queue, _| {
            queue.clear();
            queue.shrink_to_fit();
            assert_eq!(queue.capacity(), 0);
        },
    ];
    for empty in ways_to_empty.into_iter().cycle().take(7) {
        let keys: Vec<_> = (0..5_000).map(|value| queue.insert(value, start)).collect();
        for &key in &stale {
            assert!(!queue.contains_key(key) && !queue.reset(key, start + SECOND));
            assert_eq!((queue.get(key), queue.deadline(key)), (None, None));
            assert_eq!(queue.get_mut(key), None);
            assert_eq!(queue.remove(key), None);
        }
        assert_eq!(queue.len(), keys.len());
        empty(&mut queue, start);
        stale.extend(keys);
    }
}

#[test]
fn a_loop_wakes_once_for_each_of_a_few_thousand_deadlines() {
    let start = Instant::now();
    let deadline = |value: u32| start + 60 * SECOND + value * 1_234_567 * NANO;
    let mut queue: TimerQueue<_> = (0..3_000).rev().map(|n| (n, deadline(n))).collect();
    for value in 0..3_000 {
        assert_eq!(queue.next_deadline(), Some(deadline(value)));
        assert_eq!(pop_all(&mut queue, deadline(value)), [value]);
    }
}

#[test]
fn a_million_equal_deadlines_are_sorted_ahead_in_a_bounded_number_of_wake_ups() {
    let start = Instant::now();
    let deadline = start + 30 * SECOND;
    let mut queue: TimerQueue<_> = (0..1_000_000).map(|value| (value, deadline)).collect();
    let (mut now, mut wakeups) = (start, 0);
    while now < deadline {
        assert_eq!(queue.pop_expired(now), None);
        let next = queue.next_deadline().expect("not empty");
        assert!(now < next && next <= deadline);
        (now, wakeups) = (next, wakeups + 1);
    }
    assert!((200..1_000).contains(&wakeups), "{wakeups} wake-ups");
    assert_eq!(pop_all(&mut queue, now).len(), 1_000_000);
}

#[test]
fn it_has_the_methods_of_a_collection() {
    let (start, mut queue) = (Instant::now(), TimerQueue::with_capacity(10_000));
    let capacity = queue.capacity();
    assert!(capacity >= 10_000 && queue.is_empty());
    let keys: Vec<_> = (0..10_000).map(|value| queue.insert(value, start)).collect();
    assert_eq!(queue.capacity(), capacity);

    queue.retain(|key, _| keys[1..3].contains(&key));
    queue.shrink_to_fit();
    assert_eq!((queue.len(), queue.capacity()), (2, 3));
    queue.iter_mut().for_each(|(_, value)| *value *= 10);
    *queue.get_mut(keys[2]).unwrap() += 1;
    assert_eq!(queue.iter().collect::<Vec<_>>(), [(keys[1], &10), (keys[2], &21)]);
    assert_eq!(format!("{queue:?}"), format!("{{{:?}: 10, {:?}: 21}}", keys[1], keys[2]));
    assert_eq!(queue.into_iter().collect::<Vec<_>>(), [10, 21]);
}

#[test]
#[should_panic = "capacity overflow"]
fn more_room_than_a_queue_can_have_is_refused() {
    TimerQueue::<u8>::with_capacity(usize::MAX);
}

#[test]
fn values_need_not_be_send_and_are_dropped_as_they_leave() {
    let (start, shared) = (Instant::now(), Rc::new(()));
    let mut queue = TimerQueue::new();
    let keys = [0, 1, 2, 1_000].map(|years| queue.insert(Rc::clone(&shared), start + years * YEAR));
    drop((queue.remove(keys[1]), queue.pop_expired(start)));
    assert_eq!(Rc::strong_count(&shared), 3);
    drop(queue);
    assert_eq!(Rc::strong_count(&shared), 1);
}

#[test]
fn a_panic_in_retain_leaves_a_working_queue() {
    let start = Instant::now();
    let mut queue: TimerQueue<_> = (0..4).map(|value| (value, start + value * SECOND)).collect();
    let keep = |_, value: &mut u32| if *value == 2 { panic!("on purpose") } else { false };
    assert!(catch_unwind(AssertUnwindSafe(|| queue.retain(keep))).is_err());
    assert_eq!(pop_all(&mut queue, start + YEAR), [2, 3]);
}
