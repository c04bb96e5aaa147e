use super::sleep::Sleep;
use std::time::{Duration, Instant};

/// What [`Sleep::reset`] takes: a [`Duration`] from now, or an [`Instant`]. With the `tokio` feature,
/// also tokio's instant.
///
/// It cannot be implemented outside this crate.
pub trait IntoDeadline: Sealed {}

pub trait Sealed {
    fn apply_to(self, sleep: &mut Sleep);
}

impl<T: Sealed> IntoDeadline for T {}

impl Sealed for Duration {
    #[inline]
    fn apply_to(self, sleep: &mut Sleep) {
        sleep.reset_after(self);
    }
}

impl Sealed for Instant {
    #[inline]
    fn apply_to(self, sleep: &mut Sleep) {
        sleep.reset_at(self);
    }
}

#[cfg(feature = "tokio")]
impl Sealed for tokio::time::Instant {
    #[inline]
    fn apply_to(self, sleep: &mut Sleep) {
        sleep.reset_at(self.into_std());
    }
}
