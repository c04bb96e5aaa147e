//! Cron expressions. croner searches the calendar and jiff knows the zones; this module reads the
//! dialects and decides what happens when the clocks change.
//!
//! `text` takes the input apart, `field` reads each field by the table in `dialect`, and
//! `expression` puts them together. `calendar` and `zoned` then find the runs.

mod calendar;
mod dialect;
mod error;
mod expression;
mod field;
mod schedule;
#[cfg(feature = "serde")]
mod serde;
mod text;
mod zone;
mod zoned;

pub use dialect::Dialect;
pub use error::CronError;
pub use schedule::Cron;
