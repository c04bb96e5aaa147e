//! One file for each protocol.

mod alarms;
mod control;
mod handles;
mod repeating;
mod shutdown;
mod sleeping;
mod stealing;
mod wall_clock;
