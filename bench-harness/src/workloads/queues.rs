//! The queues workloads.
