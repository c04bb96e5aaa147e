//! Timers for tokio.
