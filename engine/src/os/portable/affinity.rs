//! Pinning on Windows and FreeBSD.

use core_affinity::CoreId;
use std::io;

/// `core_affinity` panics past the end of its mask. On Windows, that covers one processor group.
#[cfg(windows)]
const MAX_CORES: usize = usize::BITS as usize;
#[cfg(not(windows))]
const MAX_CORES: usize = libc::CPU_SETSIZE as usize;

/// The cores that a thread gets if the calling one starts it. Empty if unknown.
pub(crate) fn own_cores() -> Vec<usize> {
    core_affinity::get_core_ids().into_iter().flatten().map(|core| core.id).collect()
}

/// Confines the calling thread to `cores`, which must be a single one. Fails with `InvalidInput` if
/// it may not use that.
pub(crate) fn set_own_cores(cores: &[usize]) -> io::Result<()> {
    match *cores {
        [id] if id >= MAX_CORES => Err(io::ErrorKind::InvalidInput.into()),
        [id] if core_affinity::set_for_current(CoreId { id }) => Ok(()),
        [_] => Err(io::Error::last_os_error()),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}
