//! One file for each protocol.

mod alarms;
mod claims;
mod control;
mod descriptor;
mod destructors;
mod driver;
mod futexes;
mod gate;
mod handles;
mod idling;
mod reactor_on_descriptor;
mod reactor_on_timer;
mod registry;
mod repeating;
mod segments;
mod shutdown;
mod sleeping;
mod stalls;
mod stealing;
mod two_shards;
mod wall_clock;
