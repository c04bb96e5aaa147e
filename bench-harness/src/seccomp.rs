//! Puts this process under a seccomp filter, as a container's runtime does.

use anyhow::Result;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

/// Like Docker's default profile, the filter refuses calls that administer the machine, and allows
/// those that tune a thread. It cannot be taken off again.
///
/// # Errors
/// If the kernel or the architecture has no seccomp.
pub fn install() -> Result<()> {
    let refused = [libc::SYS_reboot, libc::SYS_swapon, libc::SYS_init_module, libc::SYS_mount];
    let filter = SeccompFilter::new(
        refused.into_iter().map(|call| (call, Vec::new())).collect(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)?)
}
