//! Unit tests of the floors that the loom models also compile, which is why they live apart.

mod clock;
mod wheel;
