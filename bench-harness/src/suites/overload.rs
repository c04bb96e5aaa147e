//! Timer futures on a server's worst day, with tokio's own timer as the control.

use super::bench::{Bench, Entrant, Figure, TAIL_ROUNDS, short};
use super::probe::{self, on_contender};
use crate::contenders::{self, Sleeper};
use crate::report::Column;
use crate::workloads::micros_at;
use crate::workloads::replies::{self, Disturbance};
use crate::workloads::sleeps::{self, Host, Load, Short, Threads};
use serde::{Deserialize, Serialize};
use std::time::Duration;

const THREE_WAYS: &[Column] = &[Column::Imported, Column::Driven, Column::Tokio];
const DISTURBANCES: [Disturbance; 3] =
    [Disturbance::BusyLoops, Disturbance::BusyTask, Disturbance::Stops];
const RACES: usize = 10_000;
const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Subject {
    OnTokio(Threads, Workload),
    OnSmol(Disturbance),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Workload {
    /// So many timeouts expire in a second.
    Saturated(usize),
    /// Beside so many other sleeps a second.
    Short(Short, usize),
    FanOut,
    Replies(Disturbance),
}

fn entrants<const N: usize>(threads: Threads, workload: Workload) -> Vec<Entrant<'static, N>> {
    probe::entrants(Subject::OnTokio(threads, workload), THREE_WAYS)
}

pub(super) fn saturated(bench: &mut Bench) {
    bench.begin_table("Timeouts that expire on a runtime which its clients saturate");
    for threads in Threads::ALL {
        for rate in [1_000, 20_000] {
            let label = format!("{threads}, saturated, {} timeouts/s", short(rate));
            let figures = ["p50 ms late", "p99 ms late", "µs per request"];
            bench.compare(&label, 3, entrants(threads, Workload::Saturated(rate)), figures);
        }
    }
}

pub(super) fn short_timers(bench: &mut Bench) {
    bench.begin_table("Timers of under a millisecond, beside tasks that sleep for 5-45 ms");
    for threads in Threads::ALL {
        for timer in [Short::Sleep, Short::Interval] {
            for rate in [10_000, 100_000] {
                let label = format!("{threads}, {timer} beside {} sleeps/s", short(rate));
                let figures = ["p50 µs late".into(), Figure::with_worst("p99 µs late")];
                bench.compare(
                    &label,
                    TAIL_ROUNDS,
                    entrants(threads, Workload::Short(timer, rate)),
                    figures,
                );
            }
        }
    }
}

pub(super) fn lost_replies(bench: &mut Bench) {
    bench.begin_table("Replies that came in time, and were reported as timeouts");
    let lost = || [Figure::with_worst(&format!("lost of {}", short(RACES)))];
    for threads in Threads::ALL {
        let label = format!("{threads}, a fan-out in one task");
        bench.compare(&label, 1, entrants(threads, Workload::FanOut), ["lost of 1k"]);
        for disturbance in DISTURBANCES {
            let entrants = entrants(threads, Workload::Replies(disturbance));
            bench.compare(&format!("{threads}, {disturbance}"), 3, entrants, lost());
        }
    }
    for disturbance in DISTURBANCES {
        let subject = Subject::OnSmol(disturbance);
        let entrants = probe::entrants(subject, &[Column::Imported, Column::AsyncIo]);
        bench.compare(&format!("smol, {disturbance}"), 3, entrants, lost());
    }
}

pub(super) fn answer(column: Column, subject: Subject) -> Vec<f64> {
    on_contender!(column, |S| measure::<S>(subject), {
        Imported: contenders::Imported,
        Driven: contenders::Driven,
        AsyncIo: contenders::AsyncIo,
        Tokio: contenders::TokioTime,
    })
}

fn measure<S: Sleeper>(subject: Subject) -> Vec<f64> {
    let (host, workload) = match subject {
        Subject::OnTokio(threads, workload) => (&Host::<S>::start(threads), workload),
        Subject::OnSmol(disturbance) => {
            return vec![replies::lost_on_smol::<S>(disturbance, RACES) as f64];
        }
    };
    match workload {
        Workload::Saturated(rate) => {
            let sleeps::Saturation { lateness, requests } = sleeps::saturated(host, rate, SECOND);
            let millis_at = |percentile| micros_at(&lateness, percentile) / 1e3;
            vec![millis_at(50.0), millis_at(99.0), 1e6 / requests as f64]
        }
        Workload::Short(timer, rate) => {
            let lateness = sleeps::short_beside(host, timer, Load::per_second(rate), SECOND / 2);
            vec![micros_at(&lateness, 50.0), micros_at(&lateness, 99.0)]
        }
        Workload::FanOut => vec![replies::lost_in_a_fan_out(host, 1_000) as f64],
        Workload::Replies(disturbance) => {
            vec![replies::lost_on_tokio(host, disturbance, RACES) as f64]
        }
    }
}
