//! Named jobs.
