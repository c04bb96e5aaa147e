//! Timers for tower.
