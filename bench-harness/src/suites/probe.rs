//! Measurements that need a process of their own.

use super::bench::{Entrant, ROUND_LIMIT, as_printed, entrant};
use super::program::{Program, output_of};
use super::{allocator, floods, footprint, lateness, overload, pool, queues, sleeps, sweep};
use crate::report::Column;
use crate::workloads::flood::Flood;
use crate::workloads::offered;
use anyhow::Result;
use nix::unistd::alarm;
use serde::{Deserialize, Serialize};

/// A measurement that the harness runs in a fresh process.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Probe(Column, Subject);

/// What a probe measures. Each suite answers its own.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Subject {
    Allocator(allocator::Subject),
    Flood(Flood),
    Footprint(footprint::Subject),
    Offered(offered::Load),
    Overload(overload::Subject),
    Pool(pool::Subject),
    Queues(queues::Subject),
    Seccomp,
    Sleeps(sleeps::Subject),
    Tail(lateness::Tail),
}

/// Evaluates `$measure` with the type of `$column`'s contender as `$contender`.
macro_rules! on_contender {
    ($column:expr, |$contender:ident| $measure:expr) => {
        on_contender!($column, |$contender| $measure, {
            Shardwheel: shardwheel::Engine,
            Sleep: $crate::contenders::Sleeps,
            Heap: $crate::contenders::LockedHeap,
            Tokio: $crate::contenders::Tokio,
        })
    };
    ($column:expr, |$contender:ident| $measure:expr, { $($name:ident: $type:ty),* $(,)? }) => {
        match $column {
            $($crate::report::Column::$name => {
                type $contender = $type;
                $measure
            })*
            column => panic!("there is no such probe for {column}"),
        }
    };
}
pub(super) use on_contender;

impl Probe {
    /// Runs the probe that `json` describes in this process, and prints its figures.
    ///
    /// # Errors
    /// If `json` is no probe.
    pub fn answer(json: &str) -> Result<()> {
        // Sooner than the suite that waits for it, which can then go on.
        alarm::set(ROUND_LIMIT / 2);
        let Self(column, subject) = serde_json::from_str(json)?;
        let figures = match subject {
            Subject::Allocator(subject) => allocator::answer(column, subject),
            Subject::Flood(flood) => floods::answer(column, flood),
            Subject::Footprint(subject) => footprint::answer(column, subject),
            Subject::Offered(load) => sweep::answer(column, load),
            Subject::Overload(subject) => overload::answer(column, subject),
            Subject::Pool(subject) => pool::answer(column, subject),
            Subject::Queues(subject) => queues::answer(column, subject),
            Subject::Tail(tail) => lateness::answer_tail(column, tail),
            Subject::Seccomp => lateness::answer_seccomp(column),
            Subject::Sleeps(subject) => sleeps::answer(column, subject),
        };
        println!("{}", serde_json::to_string(&figures)?);
        Ok(())
    }

    fn run_in<const N: usize>(self, program: Program) -> [f64; N] {
        let json = serde_json::to_string(&self).expect("plain data");
        let output = output_of(program.command().args(["--probe", &json]));
        as_printed(serde_json::from_str(&output).expect("the probe's figures"))
    }
}

/// Each of `columns` in a fresh copy of the harness.
pub(super) fn entrants<const N: usize>(
    subject: Subject,
    columns: &[Column],
) -> Vec<Entrant<'static, N>> {
    entrants_in(Program::Harness, subject, columns)
}

pub(super) fn entrants_in<const N: usize>(
    program: Program,
    subject: Subject,
    columns: &[Column],
) -> Vec<Entrant<'static, N>> {
    let enter = |&column| entrant(column, move || Probe(column, subject).run_in(program));
    columns.iter().map(enter).collect()
}
