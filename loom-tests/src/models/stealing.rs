//! The ring, which holds two tasks here.

use crate::clock::Moment;
use crate::rig::{NOW, Rig, Stage, model};

#[test]
fn two_stealers_against_a_refill() {
    model(|rig| {
        let probes = [(); 3].map(|()| rig.task(NOW).1);
        rig.bring_to(Stage::Ring);
        let steal = |rig: &Rig| rig.run_next(NOW, rig);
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
fn two_workers_against_one_claim() {
    model(|rig| {
        let probes = [(); 3].map(|()| rig.task(NOW).1);
        let other = rig.spawn(Rig::serve);
        rig.serve();
        other.join();
        rig.settle();
        assert_eq!(probes.map(|probe| probe.runs()), [1; 3]);
    });
}

#[test]
fn a_later_task_passes_the_first_unless_a_stealer_has_that() {
    model(|rig| {
        let [_, later] = [Moment::ZERO, NOW].map(|deadline| rig.task(deadline).1);
        rig.bring_to(Stage::Ring);
        let stealer = rig.spawn(|rig| rig.run_next(NOW, rig));
        rig.let_later_tasks_pass(Moment::UNIT);
        rig.run_next(NOW, rig);
        stealer.join();
        assert_eq!(later.runs(), 1);
    });
}
