//! Measures shardwheel against other timers. `docs/performance.md` has the method.
//!
//! [`workloads`] run on any of the [`contenders`], [`suites`] choose their sizes, and [`report`]
//! prints and plots. Every workload panics unless it can account for each of its timers.

pub mod contenders;
pub mod jvm;
pub mod measure;
pub mod report;
pub mod seccomp;
pub mod suites;
pub mod tuning;
pub mod workloads;
