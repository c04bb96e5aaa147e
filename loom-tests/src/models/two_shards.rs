//! An unsorted timer that is reset to earlier goes to the caller's shard, which may be another.

use super::control::reset;
use crate::rig::{FAR, NOW, Probe, Rig, SOON, Stage, two_shard_model};
use crate::shard::cancel;
use crate::sync::alloc;

#[test]
fn a_move_to_another_shard_against_the_sort_in_the_first() {
    two_shard_model(|first, second| {
        let (task, probe) = first.spawn(|first| (first.adopt(), first.task(FAR)).1).join();
        second.adopt();
        let sorter = first.spawn(|first| first.bring_to(Stage::Wheel));
        assert!(reset(&task, NOW));
        sorter.join();
        [first, second].into_iter().for_each(Rig::settle);
        assert_eq!(probe.runs(), 1);
    });
}

/// The canceller may have read the address of the first shard, and must tell the second.
#[test]
fn a_move_to_another_shard_against_a_cancel() {
    two_shard_model(|first, second| {
        let (task, _) = first.spawn(|first| (first.adopt(), first.task(FAR)).1).join();
        second.adopt();
        let handle = task.share();
        let canceller = first.spawn(move |_| cancel(&handle));
        reset(&task, SOON);
        second.bring_to(Stage::Wheel);
        assert!(canceller.join());
        drop(task);
        [first, second].into_iter().for_each(|rig| rig.bring_to(Stage::Wheel));
        assert_eq!(alloc::live(), 0);
    });
}

/// The second shard is still open when the first has been closed.
#[test]
fn a_schedule_in_the_second_shard_against_the_drop() {
    two_shard_model(|first, second| {
        second.adopt();
        let (stopper, probe) = (first.spawn(Rig::stop), Probe::new());
        let task = second.try_task(NOW.into(), &probe);
        stopper.join();
        assert_eq!(probe.runs(), usize::from(task.is_some()));
    });
}
