//! Runs the workloads on the JVM's timers, through `java/Peers.java`.

use crate::report::Column;
use crate::tuning;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::process::Command;
use std::thread;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/java/Peers.java");

/// The throughput collector and a heap that never has to grow: the JVM at its cheapest.
const FLAGS: [&str; 4] = ["-XX:+UseParallelGC", "-Xms4g", "-Xmx4g", "-XX:+UseTransparentHugePages"];

/// A timer on the JVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JvmPeer {
    /// `ScheduledThreadPoolExecutor`, with removal on cancel.
    Executor,
    /// `ForkJoinPool.schedule`.
    ForkJoin,
    /// Netty's `HashedWheelTimer` at 1 ms.
    Netty,
}

impl JvmPeer {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Executor, Self::ForkJoin, Self::Netty];

    /// Its column in the tables.
    pub fn column(self) -> Column {
        match self {
            Self::Executor => Column::Executor,
            Self::ForkJoin => Column::ForkJoin,
            Self::Netty => Column::Netty,
        }
    }

    fn how_to_install(self) -> &'static str {
        match self {
            Self::Executor => "install a JDK (Debian: apt-get install default-jdk-headless)",
            Self::ForkJoin => {
                "install JDK 25 (micromamba create -p DIR -c conda-forge openjdk=25) and pass \
                 --java DIR/bin/java"
            }
            Self::Netty => "install Netty (Debian: apt-get install libnetty-java) or pass --netty",
        }
    }
}

/// Where Java and Netty are.
#[derive(Clone, Debug, clap::Args, Serialize, Deserialize)]
pub struct Jvm {
    /// The `java` of a JDK; 25 or later for ForkJoinPool.schedule.
    #[arg(long, default_value = "java")]
    java: PathBuf,
    /// The class path of Netty's HashedWheelTimer.
    #[arg(
        long,
        default_value = "/usr/share/java/netty-common.jar:/usr/share/java/jctools-core.jar"
    )]
    netty: String,
}

impl Jvm {
    /// The versions of `peer` and the JVM.
    ///
    /// # Errors
    /// Says why it cannot run, and how to install it.
    pub fn version(&self, peer: JvmPeer) -> Result<String> {
        let version = self.launch(peer, "version", &[]);
        version.map_err(|error| anyhow::anyhow!("{error:#}; {}", peer.how_to_install()))
    }

    /// Runs a workload, and returns the numbers that it prints.
    pub fn run(&self, peer: JvmPeer, workload: &str, sizes: &[usize]) -> Vec<f64> {
        let launch = || {
            // All the JVM's threads inherit this. A short slice would only slow its producers down
            // in the other workloads.
            if workload == "lateness" {
                tuning::like_the_engine();
            }
            self.launch(peer, workload, sizes).expect("the Java workload")
        };
        let output = thread::scope(|scope| scope.spawn(launch).join()).expect("the JVM's output");
        output.split_whitespace().map(|number| number.parse().expect("a number")).collect()
    }

    fn launch(&self, peer: JvmPeer, workload: &str, sizes: &[usize]) -> Result<String> {
        let mut command = Command::new(&self.java);
        command.args(FLAGS).args(["-cp", &self.netty, SOURCE, &format!("{peer:?}"), workload]);
        let output = command.args(sizes.iter().map(usize::to_string)).output();
        let output = output.with_context(|| format!("cannot run {}", self.java.display()))?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }
}
