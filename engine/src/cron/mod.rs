//! Cron expressions. croner searches the calendar and jiff knows the zones; this module checks the
//! dialect and decides what happens when the clocks change.

mod calendar;
mod dialect;
mod error;
mod schedule;
mod zoned;

pub use error::CronError;
pub use schedule::Cron;
