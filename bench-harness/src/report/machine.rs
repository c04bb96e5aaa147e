use crate::measure::cores;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::process::Command;
use sysinfo::System;

/// The hardware and the versions behind a report.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Machine {
    cpu: String,
    cores: usize,
    memory_gib: u64,
    system: String,
    /// Compiler, libraries and JVM peers.
    pub versions: Vec<String>,
}

impl Machine {
    /// The one that this runs on.
    pub fn current() -> Self {
        let system = System::new_all();
        let rustc = Command::new("rustc").arg("--version").output();
        let rustc = rustc.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
        let libraries =
            ["shardwheel", "tokio", "async-io", "hyper", "mimalloc"].into_iter().filter_map(locked);
        Self {
            cpu: system.cpus().first().map_or("unknown", |cpu| cpu.brand()).to_owned(),
            cores: cores(),
            memory_gib: system.total_memory().div_ceil(1 << 30),
            system: System::kernel_long_version(),
            versions: rustc.into_iter().chain(libraries).collect(),
        }
    }
}

/// A crate's name with the version that the harness was built with.
fn locked(name: &str) -> Option<String> {
    let lock = include_str!("../../../Cargo.lock");
    let mut lines = lock.lines().skip_while(|line| *line != format!("name = {name:?}"));
    Some(format!("{name} {}", lines.nth(1)?.split('"').nth(1)?))
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cpu, cores, memory_gib, system, versions } = self;
        write!(f, "{cpu}, {cores} cores, {memory_gib} GiB, {system}.\n{}.", versions.join("; "))
    }
}
