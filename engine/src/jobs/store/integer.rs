//! How values are kept in a column of integers. Whatever is too large saturates.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(super) trait Integer: Sized {
    /// `None` is null.
    fn to_stored(self) -> Option<i64>;

    fn from_stored(stored: u64) -> Option<Self>;
}

impl Integer for u64 {
    fn to_stored(self) -> Option<i64> {
        Some(self.try_into().unwrap_or(i64::MAX))
    }

    fn from_stored(stored: u64) -> Option<Self> {
        Some(stored)
    }
}

impl Integer for u32 {
    fn to_stored(self) -> Option<i64> {
        Some(self.into())
    }

    fn from_stored(stored: u64) -> Option<Self> {
        stored.try_into().ok()
    }
}

impl Integer for bool {
    fn to_stored(self) -> Option<i64> {
        Some(self.into())
    }

    fn from_stored(stored: u64) -> Option<Self> {
        Some(stored != 0)
    }
}

/// In nanoseconds.
impl Integer for Duration {
    fn to_stored(self) -> Option<i64> {
        Some(self.as_nanos().try_into().unwrap_or(i64::MAX))
    }

    fn from_stored(stored: u64) -> Option<Self> {
        Some(Self::from_nanos(stored))
    }
}

/// In nanoseconds since 1970, which last until 2262.
impl Integer for SystemTime {
    fn to_stored(self) -> Option<i64> {
        self.duration_since(UNIX_EPOCH).unwrap_or_default().to_stored()
    }

    fn from_stored(stored: u64) -> Option<Self> {
        UNIX_EPOCH.checked_add(Duration::from_nanos(stored))
    }
}

impl<T: Integer> Integer for Option<T> {
    fn to_stored(self) -> Option<i64> {
        self?.to_stored()
    }

    fn from_stored(stored: u64) -> Option<Self> {
        T::from_stored(stored).map(Some)
    }
}
