//! A library for `dlopen`, with far more thread-local data than the loader keeps spare.
//!
//! One initial-exec thread-local in any dependency would put all of it into that spare room, and
//! the library would not load.

use std::cell::RefCell;
use std::hint::black_box;
use std::time::Duration;

thread_local! {
    static SCRATCH: RefCell<[u8; 64 << 10]> = const { RefCell::new([0; 64 << 10]) };
}

/// Doubles `number` in a task, by way of the worker's thread-local.
#[unsafe(no_mangle)]
pub extern "C" fn double_later(number: u8) -> u8 {
    let task = move || {
        SCRATCH.with_borrow_mut(|scratch| scratch.fill(number));
        SCRATCH.with_borrow(|scratch| black_box(scratch)[..2].iter().sum())
    };
    let timer = shardwheel::global().schedule(Duration::from_millis(1), task).expect("accepted");
    timer.join().expect("it ran")
}
