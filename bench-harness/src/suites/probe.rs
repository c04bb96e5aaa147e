//! Measurements that need a process of their own.

use super::bench::{Entrant, as_printed, entrant};
use super::program::{Program, output_of};
use crate::report::Column;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::any::{type_name, type_name_of_val};

/// A measurement that the harness runs in a fresh process.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Probe {
    column: Column,
    /// Each suite has its own type of subject, and answers the probes of that type.
    subject_type: String,
    subject: serde_json::Value,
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
    /// The figures from `answer`, if it takes this probe's type of subject.
    pub(super) fn ask<S: DeserializeOwned>(
        &self,
        answer: fn(Column, S) -> Vec<f64>,
    ) -> Option<Vec<f64>> {
        let subject = || S::deserialize(&self.subject).expect("a subject of the type it names");
        (self.subject_type == type_name::<S>()).then(|| answer(self.column, subject()))
    }

    fn run_in<const N: usize>(&self, program: Program) -> [f64; N] {
        let json = serde_json::to_string(self).expect("plain data");
        let output = output_of(program.command().args(["--probe", &json]));
        as_printed(serde_json::from_str(&output).expect("the probe's figures"))
    }
}

/// Each of `columns` in a fresh copy of the harness.
pub(super) fn entrants<const N: usize>(
    subject: impl Serialize,
    columns: &[Column],
) -> Vec<Entrant<'static, N>> {
    entrants_in(Program::Harness, subject, columns)
}

pub(super) fn entrants_in<const N: usize>(
    program: Program,
    subject: impl Serialize,
    columns: &[Column],
) -> Vec<Entrant<'static, N>> {
    let subject_type = type_name_of_val(&subject);
    let subject = serde_json::to_value(subject).expect("plain data");
    let enter = |&column| {
        let probe = Probe { column, subject_type: subject_type.into(), subject: subject.clone() };
        entrant(column, move || probe.run_in(program))
    };
    columns.iter().map(enter).collect()
}
