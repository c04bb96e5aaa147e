//! One file for each protocol.

mod alarms;
mod control;
mod descriptor;
mod handles;
mod idling;
mod repeating;
mod segments;
mod shutdown;
mod sleeping;
mod stalls;
mod stealing;
mod wall_clock;
