//! Waiting in std's parking. The protocol is in `futex`, which the loom models compile against stand-ins
//! for the names that it takes from here.

mod futex;

pub(crate) use futex::Futex;

use crossbeam_utils::atomic::AtomicCell;
use std::sync::atomic::AtomicU32;
use std::{thread, thread_local};

#[test]
#[cfg(not(miri))]
fn the_cell_takes_no_lock() {
    assert!(futex::Sleeper::is_lock_free());
}
