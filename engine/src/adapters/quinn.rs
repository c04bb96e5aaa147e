//! Lets quinn use a [`Scheduler`] for its timers.

use crate::time::{Purpose, Source};
use crate::{Scheduler, Sleep};
use quinn::{AsyncTimer, AsyncUdpSocket};
use std::io;
use std::net::UdpSocket;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

/// A [`quinn::Runtime`] with the timers and the clock of a scheduler, and the tasks and sockets of
/// another runtime.
///
/// QUIC finds a lost packet by a timer, which on a fast network is only a millisecond or two long.
/// So the lateness of that timer is a large part of the time to recover.
///
/// ```
/// use quinn::{Endpoint, EndpointConfig, TokioRuntime};
/// use std::net::UdpSocket;
/// use std::sync::Arc;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> std::io::Result<()> {
/// let timers = shardwheel::Scheduler::current();
/// let runtime = Arc::new(shardwheel::quinn::Runtime::new(timers, Arc::new(TokioRuntime)));
/// let socket = UdpSocket::bind("127.0.0.1:0")?;
/// let endpoint = Endpoint::new(EndpointConfig::default(), None, socket, runtime)?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Runtime {
    timers: Scheduler,
    rest: Arc<dyn quinn::Runtime>,
}

impl Runtime {
    /// Takes timers from `timers`, and leaves everything else to `rest`.
    pub fn new(timers: Scheduler, rest: Arc<dyn quinn::Runtime>) -> Self {
        Self { timers, rest }
    }
}

impl quinn::Runtime for Runtime {
    fn new_timer(&self, deadline: Instant) -> Pin<Box<dyn AsyncTimer>> {
        Box::pin(QuinnTimer(Source::Ambient(&self.timers).until(deadline, Purpose::Sleep)))
    }

    #[track_caller]
    fn spawn(&self, future: Pin<Box<dyn Future<Output = ()> + Send>>) {
        self.rest.spawn(future);
    }

    fn wrap_udp_socket(&self, socket: UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        self.rest.wrap_udp_socket(socket)
    }

    fn now(&self) -> Instant {
        Source::Ambient(&self.timers).now()
    }
}

/// A type of its own, so that `reset` and `poll` on a `Sleep` stay unambiguous beside quinn's trait.
#[derive(Debug)]
struct QuinnTimer(Sleep);

impl AsyncTimer for QuinnTimer {
    fn reset(self: Pin<&mut Self>, deadline: Instant) {
        self.get_mut().0.reset_at(deadline);
    }

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.get_mut().0).poll(context)
    }
}
