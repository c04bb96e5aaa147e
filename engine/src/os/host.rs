//! The machine's name.

/// Empty if the system does not tell.
#[cfg(all(unix, not(miri)))]
pub(crate) fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the length is less than that of the buffer.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    let name = std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default();
    name.to_string_lossy().into_owned()
}

#[cfg(any(not(unix), miri))]
pub(crate) fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}
