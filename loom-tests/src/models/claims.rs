//! The pool's threads: how many may be in one kind of task.

use crate::claim::Claim;
use crate::entry::Kind;
use crate::rig::{Racer, explore};
use crate::sync::AtomicBool;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// One worker, and a stand-in that is held back from any kind that the worker is in.
struct Pool {
    claims: [Claim; 2],
    has_stand_in: AtomicBool,
}

impl Pool {
    fn claim(&self, thread: usize, kind: Kind) -> bool {
        self.claims[thread]
            .take(kind, 1, || self.has_stand_in.load(Relaxed).then(|| self.claims.iter()))
    }
}

/// Whether each is granted its kind, if the stand-in is started while the worker makes its claim.
fn race([first, second]: [Kind; 2]) -> (Arc<Pool>, [bool; 2]) {
    let claims = [(); 2].map(|()| Claim::new());
    let pool = Arc::new(Pool { claims, has_stand_in: AtomicBool::new(false) });
    let (for_worker, for_stand_in) = (Arc::clone(&pool), Arc::clone(&pool));
    let worker = Racer::spawn(move || for_worker.claim(0, first));
    pool.has_stand_in.store(true, Relaxed);
    let stand_in = Racer::spawn(move || for_stand_in.claim(1, second));
    (pool, [worker, stand_in].map(Racer::join))
}

#[test]
fn one_kind_never_gets_the_last_thread() {
    explore(|| {
        let (pool, granted) = race([Kind(1); 2]);
        assert_ne!(granted, [true; 2]);
        // A refusal leaves nothing behind that would grant or refuse the next claim.
        assert_eq!([0, 1].map(|thread| pool.claim(thread, Kind(1))), [!granted[1], granted[1]]);
    });
}

#[test]
fn another_kind_always_gets_the_last_thread() {
    explore(|| assert_eq!(race([Kind(1), Kind(2)]).1, [true; 2]));
}
