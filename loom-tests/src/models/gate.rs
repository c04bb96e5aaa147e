//! The C library's count of the calls that use an engine.

use crate::gate::Gate;
use crate::rig::{Racer, explore};
use loom::cell::Cell;
use std::rc::Rc;

/// loom reports an access to the cell that is not ordered with the freeing.
#[test]
fn no_call_uses_a_value_after_the_gate_has_closed() {
    explore(|| {
        let shared = Rc::new((Gate::new(), Cell::new("alive")));
        let callers = [(); 2].map(|()| {
            let shared = Rc::clone(&shared);
            Racer::spawn(move || shared.0.pass(|| shared.1.get()))
        });
        assert!(shared.0.close());
        shared.1.set("freed");
        assert!(callers.map(Racer::join).iter().all(|seen| *seen != Some("freed")));
        assert!(!shared.0.close());
    });
}
