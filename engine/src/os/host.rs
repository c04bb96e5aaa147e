//! The machine's name.

/// Empty if the system does not tell.
#[cfg(all(unix, not(miri)))]
pub(crate) fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

#[cfg(any(not(unix), miri))]
pub(crate) fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}
