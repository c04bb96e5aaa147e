//! What lets other crates keep their time here. Each is an optional feature.

#[cfg(feature = "hyper")]
mod hyper;
#[cfg(feature = "quinn")]
pub mod quinn;
#[cfg(feature = "tokio")]
pub mod tokio;
#[cfg(feature = "tower")]
pub mod tower;
