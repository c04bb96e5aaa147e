//! shardwheel for C. The comments of the public items become those of `include/shardwheel.h`.
#![allow(non_camel_case_types, reason = "the names are those of the header")]
#![allow(clippy::missing_safety_doc, reason = "each comment says who owns what, in the terms of C")]

// The order is that of the header.
pub mod version;

pub mod error;

pub mod clock;

pub mod scheduler;

pub mod timer;

pub mod settings;

pub mod driver;

pub mod engine;

pub mod stats;

mod callback;
mod calls;
mod gate;
mod growable;
mod owner;
mod sync;
