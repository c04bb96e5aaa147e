//! Runs each suite in a process of its own, so that a crash or a hang costs only the rest of that suite.

use super::bench::{Bench, Pass, Selection};
use super::suite::Suite;
use crate::jvm::{Jvm, JvmPeer};
use crate::report::{Finding, Report, Section};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

/// What one such process does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment(Suite, Selection, Pass);

impl Assignment {
    /// Measures in this process, and prints the findings.
    pub fn run(self) {
        self.0.run(&mut Bench::new(self.1, self.2));
    }

    fn run_apart(&self, section: &mut Section) -> Result<()> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--assignment").arg(serde_json::to_string(self)?);
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        let read = lines.try_for_each(|line| {
            section.add(serde_json::from_str(&line?)?);
            anyhow::Ok(())
        });
        drop(lines);
        let status = child.wait()?;
        read?;
        ensure!(status.success(), "the suite stopped early ({status})");
        Ok(())
    }
}

/// Runs the `parts`, and puts their suites into `report` in place of earlier ones. With a `folder`,
/// the report is saved after each part.
///
/// The JVM's timers run after all the others. A virtual machine gives a JVM's freed heap back to its
/// host, in stalls of up to 30 ms for some seconds, which would fall on whoever came next.
///
/// # Errors
/// If the report cannot be saved. A suite that fails is noted in the report.
pub fn run(
    parts: &[(Suite, Selection)],
    jvm: Option<Jvm>,
    report: &mut Report,
    folder: Option<&Path>,
) -> Result<()> {
    for suite in parts.iter().map(|(suite, _)| suite.to_string()) {
        *report.section(&suite) = Section { suite: suite.clone(), ..Section::default() };
    }
    let jvm = jvm.map(|jvm| jvm_pass(jvm, report));
    for (pass, who) in [(Pass::Rust, "")].into_iter().chain(jvm.map(|pass| (pass, " on the JVM"))) {
        for (suite, selection) in parts {
            let (section, start) = (report.section(&suite.to_string()), Instant::now());
            let assignment = Assignment(*suite, selection.clone(), pass.clone());
            if let Err(error) = assignment.run_apart(section) {
                section.add(Finding::Failed(format!("{error:#}{who}")));
            }
            let seconds = start.elapsed().as_secs_f64();
            section.seconds += seconds;
            // Not for the suites that had nothing to do.
            if seconds >= 0.5 {
                eprintln!("{suite}{who} took {seconds:.0} s");
            }
            folder.map_or(Ok(()), |folder| report.save(folder))?;
        }
    }
    Ok(())
}

/// Notes in `report` which of the JVM's peers can run.
fn jvm_pass(jvm: Jvm, report: &mut Report) -> Pass {
    let mut peers = Vec::new();
    for peer in JvmPeer::ALL {
        match jvm.version(peer) {
            Ok(version) => {
                report.machine.versions.push(format!("{}: {version}", peer.column()));
                peers.push(peer);
            }
            Err(reason) => report.skipped.push(format!("{}: {reason}", peer.column())),
        }
    }
    Pass::Jvm(jvm, peers)
}
