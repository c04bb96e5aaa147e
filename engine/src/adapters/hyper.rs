//! Lets hyper use a [`Scheduler`] for its timeouts.

use crate::time::{Purpose, Source};
use crate::{Scheduler, Sleep};
use hyper::rt;
use std::pin::Pin;
use std::time::{Duration, Instant};

impl rt::Sleep for Sleep {}

/// ```
/// use std::time::Duration;
///
/// let mut http = hyper::server::conn::http1::Builder::new();
/// http.timer(shardwheel::global().clone()).header_read_timeout(Duration::from_secs(5));
/// ```
impl rt::Timer for Scheduler {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(Source::Ambient(self).after(duration, Purpose::Timeout))
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(Source::Ambient(self).until(deadline, Purpose::Timeout))
    }

    fn now(&self) -> Instant {
        Source::Ambient(self).now()
    }

    fn reset(&self, sleep: &mut Pin<Box<dyn rt::Sleep>>, deadline: Instant) {
        match sleep.as_mut().downcast_mut_pin::<Sleep>() {
            Some(ours) => ours.get_mut().reset_at(deadline),
            None => *sleep = rt::Timer::sleep_until(self, deadline),
        }
    }
}
