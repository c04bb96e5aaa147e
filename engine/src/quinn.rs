//! Timers for quinn.
