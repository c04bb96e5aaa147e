#![doc = include_str!("tour.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

// The floors, lowest first. Each imports only from those above it in this list.
mod cpu;
mod os;
mod panics;
mod sync;

mod clock;

mod entry;
mod wheel;

mod shard;

mod pool;
mod simulation;

mod api;
mod futures;

mod collections;
mod jobs;
pub mod time;

#[cfg(feature = "cron")]
mod cron;
#[cfg(feature = "hyper")]
mod hyper;
#[cfg(feature = "quinn")]
pub mod quinn;
#[cfg(feature = "tokio")]
pub mod tokio;
#[cfg(feature = "tower")]
pub mod tower;

#[cfg(test)]
mod tests;

pub use api::*;
pub use collections::*;
#[cfg(feature = "cron")]
pub use cron::*;
pub use futures::*;
pub use jobs::*;
pub use panics::Panic;
pub use pool::{interrupted, unpinned};
