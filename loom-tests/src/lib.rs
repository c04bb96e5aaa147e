//! loom models of the engine's concurrent code.
//!
//! That code is the engine's own files, compiled against the [`sync`] module here in place of the
//! engine's. `docs/verification.md` says what that covers and what it leaves out.
#![cfg(test)]
#![allow(unexpected_cfgs, reason = "the engine's features do not exist here")]

/// Mounts modules of the engine, of which the models use only a part. clippy checks them in the engine.
macro_rules! mount {
    ($($name:ident = $path:literal),* $(,)?) => {$(
        #[allow(dead_code, unused_imports, clippy::all)]
        #[path = $path]
        pub(crate) mod $name;
    )*};
}

mount! {
    cpu = "../../engine/src/cpu.rs",
    panics = "../../engine/src/panics.rs",
    clock = "../../engine/src/clock/mod.rs",
    entry = "../../engine/src/entry/mod.rs",
    wheel = "../../engine/src/wheel/mod.rs",
    shard = "../../engine/src/shard/mod.rs",
    state = "../../engine/src/state/precision.rs",
    wall_watch = "../../engine/src/state/wall_watch.rs",
    claim = "../../engine/src/pool/claim.rs",
    idle = "../../engine/src/pool/idle.rs",
    gate = "../../engine/capi/src/gate.rs",
    registry = "../../engine/src/sync/registry.rs",
}

mod driver;
mod futexes;
mod models;
mod rig;
mod sync;

/// One core, in a process that never forks.
mod os {
    pub(crate) fn current_core() -> usize {
        0
    }

    pub(crate) fn forks() -> usize {
        0
    }
}
