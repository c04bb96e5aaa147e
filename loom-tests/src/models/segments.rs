//! Timers in their cells, against the shard that sorts them. A segment has three cells here.

use super::control::reset;
use crate::entry::CELLS;
use crate::rig::{FAR, NOW, Rig, SOON, big_model, model};
use crate::shard::cancel;
use crate::sync::{alloc, local};

/// The thread that set the timer has ended, so the sort frees the cells.
#[test]
fn a_cancel_against_the_last_sort_of_its_segment() {
    model(|rig| {
        let ((task, _), _due) = rig.spawn(|rig| (rig.task(FAR), rig.task(NOW))).join();
        let worker = rig.spawn(Rig::turn);
        assert!(cancel(&task));
        drop(task);
        worker.join();
    });
}

#[test]
fn a_cancel_through_the_last_handle_frees_the_entry_at_once() {
    model(|rig| {
        let handle = rig.task(FAR).0.share();
        let other = handle.clone();
        let looker = rig.spawn(move |_| other.is_finished());
        assert!(cancel(&handle));
        drop(handle);
        looker.join();
        assert_eq!(alloc::live(), 0);
    });
}

#[test]
fn a_move_to_another_cell_against_the_sort_of_the_first() {
    model(|rig| {
        let ((task, probe), _due) = rig.spawn(|rig| (rig.task(FAR), rig.task(NOW))).join();
        let worker = rig.spawn(Rig::turn);
        assert!(reset(&task, NOW));
        worker.join();
        rig.settle();
        assert_eq!(probe.runs(), 1);
    });
}

#[test]
fn a_move_against_a_cancel() {
    model(|rig| {
        let (task, probe) = rig.task(FAR);
        let handle = task.share();
        let mover = rig.spawn(move |_| reset(&handle, SOON));
        assert!(cancel(&task));
        drop(task);
        mover.join();
        assert_eq!((probe.alive(), alloc::live(), rig.totals().pending), (0, 0, 0));
    });
}

#[test]
fn an_append_against_the_sort_of_its_segment() {
    model(|rig| {
        let (_, first) = rig.task(NOW);
        let worker = rig.spawn(Rig::turn);
        let (_, second) = rig.task(NOW);
        worker.join();
        rig.settle();
        assert_eq!((first.runs(), second.runs()), (1, 1));
    });
}

#[test]
fn the_reuse_of_a_segment_against_its_sort() {
    model(|rig| {
        let old = [(); CELLS].map(|()| rig.task(NOW).0);
        assert!(old.iter().all(|task| cancel(task)));
        let worker = rig.spawn(Rig::turn);
        let probes = [(); 2].map(|()| rig.task(NOW).1);
        worker.join();
        rig.settle();
        assert_eq!(probes.map(|probe| probe.runs()), [1; 2]);
    });
}

/// The segment is known to be due before the new timer, so the append tells the shard nothing.
#[test]
fn an_append_against_the_clearing_of_its_empty_segment() {
    model(|rig| {
        assert!(cancel(&rig.task(SOON).0));
        let worker = rig.spawn(Rig::turn);
        let _task = rig.task(FAR);
        worker.join();
        assert!(rig.wake_time() <= FAR, "the timer was cleared away");
        assert!(rig.next_wake_time().is_some(), "the timer was cleared away");
    });
}

#[test]
fn the_reuse_of_a_segment_against_its_clearing() {
    big_model(|rig| {
        let (moved, probe) = rig.spawn(|rig| rig.task(FAR)).join();
        let old = [(); CELLS].map(|()| rig.task(SOON).0);
        assert!(old.iter().all(|task| cancel(task)));
        let worker = rig.spawn(Rig::turn);
        assert!(reset(&moved, NOW));
        worker.join();
        rig.settle();
        assert_eq!(probe.runs(), 1);
    });
}

/// A moved timer is in its new cell before it is `Unsorted` again, so no sort may look there yet.
#[test]
fn a_move_into_a_reused_segment_against_its_sort() {
    big_model(|rig| {
        let (task, probe) = rig.spawn(|rig| rig.task(FAR)).join();
        let old = [(); CELLS].map(|()| rig.task(NOW).0);
        assert!(old.iter().all(|task| cancel(task)));
        let worker = rig.spawn(Rig::turn);
        assert!(reset(&task, NOW));
        worker.join();
        rig.settle();
        assert_eq!(probe.runs(), 1);
    });
}

#[test]
fn the_reuse_of_a_segment_against_the_cancel_of_its_last_timer() {
    model(|rig| {
        let [last, others @ ..] = [(); CELLS].map(|()| rig.task(FAR).0);
        assert!(others.iter().all(|task| cancel(task)));
        let canceller = rig.spawn(move |_| cancel(&last));
        let probes = [(); 2].map(|()| rig.task(NOW).1);
        assert!(canceller.join());
        rig.settle();
        assert_eq!(probes.map(|probe| probe.runs()), [1; 2]);
    });
}

#[test]
fn the_end_of_a_thread_against_a_turn_leaves_its_segment_to_be_sorted_soon() {
    model(|rig| {
        let _turns_the_shard = rig.task(NOW);
        let producer = rig.spawn(|rig| {
            rig.task(FAR);
            local::end_thread();
        });
        rig.serve();
        producer.join();
        rig.turn();
        assert!(rig.wake_time() < FAR);
    });
}

/// One thread takes over the counters of another that has ended, or adds its own.
#[test]
fn the_counts_of_threads_that_come_and_go() {
    big_model(|rig| {
        let producers =
            [(); 2].map(|()| rig.spawn(|rig| (cancel(&rig.task(FAR).0), local::end_thread()).0));
        assert!(rig.totals().pending <= 2);
        assert_eq!(producers.map(|producer| producer.join()), [true; 2]);
        let totals = rig.totals();
        assert_eq!((totals.scheduled, totals.cancelled), (2, 2));
    });
}
