//! Structs that the caller passes with their size, so that either side may know more fields.

use crate::error::shardwheel_error::OutOfRange;
use crate::error::{Result, non_null};
use std::{mem, slice};

/// A size past this is no struct of any version.
const MAX_SIZE: usize = 4_096;

/// # Safety
/// The type has no padding, and all zeros is a valid value.
pub(crate) unsafe trait Growable: Sized {
    /// The name of the argument.
    const NAME: &str;
    /// Where the first version's last field ends.
    const FIRST_SIZE: usize;

    fn check(pointer: *const Self, size: usize) -> Result<*mut u8> {
        let (name, least) = (Self::NAME, Self::FIRST_SIZE);
        let pointer = non_null(pointer, name)?;
        if (least..=MAX_SIZE).contains(&size) {
            Ok(pointer.as_ptr().cast())
        } else {
            Err(OutOfRange.because(format_args!(
                "the size of `{name}` must be from {least} to {MAX_SIZE}, not {size}"
            )))
        }
    }

    /// Fields that the caller does not know are zero. Fields that we do not know must be.
    ///
    /// # Safety
    /// `source` is null, or has `size` bytes of some version of this struct.
    unsafe fn read(source: *const Self, size: usize) -> Result<Self> {
        // SAFETY: the caller's contract.
        let bytes = unsafe { slice::from_raw_parts(Self::check(source, size)?, size) };
        let (known, unknown) = bytes.split_at(size.min(size_of::<Self>()));
        if unknown.iter().any(|&byte| byte != 0) {
            let name = Self::NAME;
            return Err(OutOfRange.because(format_args!("`{name}` needs a newer shardwheel")));
        }
        // SAFETY: zeros are valid, and so are the caller's fields, which fit.
        unsafe {
            let mut value: Self = mem::zeroed();
            (&raw mut value).cast::<u8>().copy_from(known.as_ptr(), known.len());
            Ok(value)
        }
    }

    /// Fields that the caller does not know are left out. Fields that we do not know become zero.
    ///
    /// # Safety
    /// `destination` is null, or has room for `size` bytes.
    unsafe fn write(&self, destination: *mut Self, size: usize) -> Result<()> {
        let bytes = Self::check(destination, size)?;
        // SAFETY: the caller's contract.
        unsafe {
            bytes.write_bytes(0, size);
            bytes.copy_from((&raw const *self).cast(), size.min(size_of::<Self>()));
        }
        Ok(())
    }
}
