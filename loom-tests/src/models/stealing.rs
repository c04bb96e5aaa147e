//! The ready queues, which each hold two tasks here.

use crate::rig::{NOW, Rig, Stage, model, model_each};
use crate::shard::Side;

#[test]
fn two_stealers_against_a_refill() {
    model(|rig| {
        let probes = [(); 3].map(|()| rig.task(NOW).1);
        rig.bring_to(Stage::Ready);
        let steal = |rig: &Rig| rig.run_next();
        let (stealer, refill) = (rig.spawn(steal), rig.spawn(Rig::turn));
        steal(rig);
        stealer.join();
        refill.join();
        rig.settle();
        assert_eq!(probes.map(|probe| probe.runs()), [1; 3]);
    });
}

#[test]
fn a_stealer_against_the_first_fill() {
    model(|rig| {
        let stealer = rig.spawn(Rig::run_ready);
        let (_task, probe) = rig.task(NOW);
        rig.turn();
        stealer.join();
        rig.settle();
        assert_eq!(probe.runs(), 1);
    });
}

#[test]
fn two_workers_against_one_shard() {
    model_each([Side::Main, Side::Stolen], |rig, side| {
        let probes = [(); 3].map(|()| rig.task(NOW).1);
        let other = rig.spawn(move |rig| {
            rig.try_advance(side, NOW, &rig.panics);
            rig.run_ready();
        });
        rig.serve();
        other.join();
        rig.settle();
        assert_eq!(probes.map(|probe| probe.runs()), [1; 3]);
    });
}
