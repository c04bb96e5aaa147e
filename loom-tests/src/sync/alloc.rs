//! Counts the frees of entries, and holds their memory back until the execution ends.

use std::alloc::Layout;
use std::cell::RefCell;

struct Block {
    address: *mut u8,
    layout: Layout,
    freed: bool,
}

thread_local! {
    /// loom runs all the threads of a model on one real thread.
    static BLOCKS: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

pub(crate) unsafe fn alloc(layout: Layout) -> *mut u8 {
    // SAFETY: the caller's contract.
    let address = unsafe { std::alloc::alloc(layout) };
    BLOCKS.with_borrow_mut(|blocks| blocks.push(Block { address, layout, freed: false }));
    address
}

pub(crate) unsafe fn dealloc(address: *mut u8, layout: Layout) {
    BLOCKS.with_borrow_mut(|blocks| {
        let block = blocks.iter_mut().find(|block| block.address == address).expect("allocated");
        assert_eq!(block.layout, layout);
        assert!(!std::mem::replace(&mut block.freed, true), "an entry was freed twice");
    });
}

/// How many entries have not been freed.
pub(crate) fn live() -> usize {
    BLOCKS.with_borrow(|blocks| blocks.iter().filter(|block| !block.freed).count())
}

/// Ends an execution.
pub(crate) fn assert_all_freed() {
    assert_eq!(live(), 0, "an entry was leaked");
    for block in BLOCKS.take() {
        // SAFETY: allocated with this layout, and its owner has let go of it.
        unsafe { std::alloc::dealloc(block.address, block.layout) };
    }
}
