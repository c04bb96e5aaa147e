//! The programs that answer probes. They differ in their allocator.

use super::bench::ROUND_LIMIT;
use nix::unistd::alarm;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

pub(super) const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[derive(Clone, Copy, Debug)]
pub(super) enum Program {
    /// This one, whose global allocator is mimalloc.
    Harness,
    /// `system-malloc`.
    SystemMalloc,
    /// `system-malloc` with the engine's `mimalloc` feature.
    EngineMimalloc,
}

impl Program {
    /// The two allocators that a whole program can have, with their names in labels.
    pub(super) const BY_ALLOCATOR: [(Self, &str); 2] =
        [(Self::Harness, "mimalloc"), (Self::SystemMalloc, "glibc")];

    pub(super) fn command(self) -> Command {
        static SYSTEM_MALLOC: LazyLock<PathBuf> = LazyLock::new(|| build("default"));
        static ENGINE_MIMALLOC: LazyLock<PathBuf> = LazyLock::new(|| build("engine-mimalloc"));
        match self {
            Self::Harness => Command::new(env::current_exe().expect("this program's path")),
            Self::SystemMalloc => Command::new(&*SYSTEM_MALLOC),
            Self::EngineMimalloc => Command::new(&*ENGINE_MIMALLOC),
        }
    }
}

/// Has cargo build `system-malloc`. Returns a copy, since the next feature overwrites the program.
fn build(feature: &str) -> PathBuf {
    // The way that this program was built, so that the dependencies are built already.
    let run: &[_] = match (cfg!(debug_assertions), cfg!(tokio_unstable)) {
        (true, _) => &["run"],
        (false, false) => &["run", "--release"],
        (false, true) => &["unstable"],
    };
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(WORKSPACE).args(run).args(["--quiet", "-p", "bench-harness"]);
    // A slow build is no hang.
    alarm::cancel();
    let path = output_of(cargo.args(["--bin", "system-malloc", "--features", feature]));
    alarm::set(ROUND_LIMIT);
    let built = Path::new(path.trim_end());
    let copy = built.with_extension(feature);
    fs::copy(built, &copy).expect("copy the program");
    copy
}

/// What `command` prints. It must succeed.
pub(super) fn output_of(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().expect("start a program");
    assert!(output.status.success(), "{command:?} failed: {}", output.status);
    String::from_utf8(output.stdout).expect("text")
}
