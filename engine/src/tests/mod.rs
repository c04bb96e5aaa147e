//! Unit tests of the modules that the loom models also compile, which is why they live apart.

mod clock;
mod registry;
mod wall_watch;
mod wheel;
