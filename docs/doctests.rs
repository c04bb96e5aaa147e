//! Runs the examples of the README and the manual as doctests.
#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("guide.md")]
mod guide {}

#[doc = include_str!("cron.md")]
mod cron {}

#[doc = include_str!("servers.md")]
mod servers {}

#[doc = include_str!("loops.md")]
mod loops {}

#[doc = include_str!("systems.md")]
mod systems {}

#[doc = include_str!("queues.md")]
mod queues {}

#[doc = include_str!("jobs.md")]
mod jobs {}

#[doc = include_str!("store.md")]
mod store {}

#[doc = include_str!("java.md")]
mod java {}

#[doc = include_str!("testing.md")]
mod testing {}
