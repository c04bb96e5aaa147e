//! The quic workloads.
