//! Timer futures on the current scheduler.
