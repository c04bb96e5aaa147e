//! Values by deadline, for one thread.
