//! Calls from the destructor of a thread-local. The engine's own are gone by then, so each step of a
//! call gets a new producer, and perhaps other counters.

use crate::clock::Moment;
use crate::rig::{FAR, NOW, Probe, Rig, STAGES, big_model_each, explore};
use crate::shard::{Keep, Order, cancel};
use crate::sync::local;

fn destroy_the_engines_locals(rig: &Rig) {
    rig.adopt();
    local::end_thread();
}

#[test]
fn a_cancel_against_fire() {
    big_model_each(STAGES, |rig, stage| {
        let (task, probe) = rig.task(NOW);
        rig.bring_to(stage);
        let ending = rig.spawn(move |rig| {
            destroy_the_engines_locals(rig);
            cancel(&task)
        });
        rig.serve();
        assert_eq!(usize::from(ending.join()) + probe.runs(), 1);
    });
}

/// The newcomer may take the record in which the task was counted, so that its withdrawal goes to
/// another. The count of pending tasks may read the first record too soon and the second late.
#[test]
fn a_refused_schedule_hides_no_pending_task() {
    explore(|| {
        let rig = Rig::new(Order::Loose, None);
        loom::stop_exploring();
        // This leaves two records free.
        let _pending = rig.spawn(|rig| (rig.task(FAR), rig.spawn(Rig::adopt).join())).join();
        // It has not heard of the shutdown, so only the inbox may refuse it.
        let ending = rig.spawn(|rig| {
            destroy_the_engines_locals(rig);
            let newcomer = rig.spawn(Rig::adopt);
            assert!(rig.try_task(FAR.into(), &Probe::new()).is_none());
            newcomer.join();
        });
        rig.shut(Keep::one_shots_until(Moment::NEVER)).cancel(&rig.panics);
        loom::explore();
        // The count comes last and reads old values. loom would not find the other order, because a
        // counter's own load hides ours.
        loom::thread::yield_now();
        assert!(rig.totals().pending > 0, "the engine would seal with a task left");
        ending.join();
        rig.stop();
    });
}
