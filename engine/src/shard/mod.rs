//! The hand-over between threads: inbox, wheels, ring of due tasks, and the wake protocol.
//!
//! ```text
//! produce.rs ─▶ inbox ─▶ agenda (two wheels) ─▶ ring ─▶ advance.rs runs the task
//!                 ▲      └── under the claim ──┘              │
//!                 └──────────── a repeating task ◀────────────┘
//! ```
//!
//! A shard starts no threads and makes no system calls of its own. Nobody holds its claim while user
//! code runs, destructors and wakers included.

mod advance;
mod agenda;
mod claim;
mod close;
mod common;
mod evicted;
mod home;
mod inbox;
mod keep;
mod overtake;
mod parts;
mod produce;
mod ring;
mod survey;
mod wake;

pub(crate) use advance::Role;
pub(crate) use common::{Common, Order};
pub(crate) use evicted::Evicted;
pub(crate) use home::{cancel, reset, retire};
pub(crate) use keep::Keep;
pub(crate) use parts::Shard;
pub(crate) use produce::Refusal;
