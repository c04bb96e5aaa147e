//! Memory for entries.
//!
//! An entry is often freed on another thread than the one that made it, which mimalloc can do
//! several times faster than glibc. The program's global allocator is left alone.

#[cfg(not(feature = "mimalloc"))]
pub(crate) use std::alloc::{alloc, dealloc};
#[cfg(feature = "mimalloc")]
pub(crate) use with_mimalloc::{alloc, dealloc};

#[cfg(feature = "mimalloc")]
#[allow(unsafe_code, reason = "calls an allocator")]
mod with_mimalloc {
    use mimalloc::MiMalloc;
    use std::alloc::{GlobalAlloc, Layout};

    /// # Safety
    /// As for [`GlobalAlloc::alloc`].
    #[inline]
    pub(crate) unsafe fn alloc(layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract.
        unsafe { MiMalloc.alloc(layout) }
    }

    /// # Safety
    /// As for [`GlobalAlloc::dealloc`].
    #[inline]
    pub(crate) unsafe fn dealloc(block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
