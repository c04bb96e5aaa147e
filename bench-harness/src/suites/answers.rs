//! The other side of a probe: the fresh process that measures.

use super::bench::ROUND_LIMIT;
use super::probe::Probe;
use super::{allocator, floods, footprint, lateness, overload, pool, queues, sleeps, sweep};
use anyhow::{Context, Result};
use nix::unistd::alarm;

/// Runs the probe that `json` describes in this process, and prints its figures.
///
/// # Errors
/// If `json` is no probe.
pub fn answer_probe(json: &str) -> Result<()> {
    // Sooner than the suite that waits for it, which can then go on.
    alarm::set(ROUND_LIMIT / 2);
    let probe: Probe = serde_json::from_str(json)?;
    let figures = (probe.ask(allocator::answer))
        .or_else(|| probe.ask(floods::answer))
        .or_else(|| probe.ask(footprint::answer))
        .or_else(|| probe.ask(lateness::answer_seccomp))
        .or_else(|| probe.ask(lateness::answer_tail))
        .or_else(|| probe.ask(overload::answer))
        .or_else(|| probe.ask(pool::answer))
        .or_else(|| probe.ask(queues::answer))
        .or_else(|| probe.ask(sleeps::answer))
        .or_else(|| probe.ask(sweep::answer))
        .with_context(|| format!("no suite answers {probe:?}"))?;
    println!("{}", serde_json::to_string(&figures)?);
    Ok(())
}
