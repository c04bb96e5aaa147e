//! The version, at compile time and at run time.

use std::ffi::c_char;

/// The first part of the header's version.
pub const SHARDWHEEL_VERSION_MAJOR: u32 = 0;
/// The second part of the header's version.
pub const SHARDWHEEL_VERSION_MINOR: u32 = 4;
/// The third part of the header's version.
pub const SHARDWHEEL_VERSION_PATCH: u32 = 0;

/// The version of the library that is linked, such as "0.4.0".
///
/// The text is static. Any thread may call this.
#[unsafe(no_mangle)]
pub extern "C" fn shardwheel_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
