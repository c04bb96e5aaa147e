//! A timerfd of ours, as what tokio's reactor waits for.

use super::has_idle_worker;
use super::wakers::stepping;
use crate::clock::Moment;
use crate::driver::reactor::on_descriptor::{Descriptor, OnDescriptor};
use crate::driver::reactor::{Reactor, RuntimeShards};
use crate::os::TimerFd;
use crate::state::{Precision, Shared};
use std::future::poll_fn;
use std::io;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::runtime::Handle;
use tokio::task::coop;

impl Descriptor for Arc<TimerFd> {
    fn set(&self, at: Moment) {
        TimerFd::set(self, at.time_left());
    }
}

pub(super) struct Registered {
    protocol: OnDescriptor<Arc<TimerFd>>,
    descriptor: AsyncFd<Arc<TimerFd>>,
    runtime: Handle,
    waker: Waker,
}

impl Registered {
    fn on_readable(&mut self) -> ControlFlow<()> {
        self.watch()?;
        self.protocol.on_readable(|| has_idle_worker(&self.runtime));
        Continue(())
    }

    /// Has the reactor call our waker when the descriptor next becomes readable. Breaks if the
    /// runtime is shutting down.
    fn watch(&mut self) -> ControlFlow<()> {
        let until_it_fails = poll_fn(|context| {
            while let Ok(mut readiness) = ready!(self.descriptor.poll_read_ready(context)) {
                readiness.clear_ready();
            }
            Poll::Ready(())
        });
        let poll =
            pin!(coop::unconstrained(until_it_fails)).poll(&mut Context::from_waker(&self.waker));
        if poll.is_ready() { Break(()) } else { Continue(()) }
    }
}

/// Has the caller's runtime take the turns of new shards.
#[track_caller]
pub(super) fn start(engine: &Shared) -> io::Result<(Arc<Reactor<Registered>>, Arc<RuntimeShards>)> {
    let timer = Arc::new(TimerFd::new()?);
    #[allow(deprecated, reason = "its successor is too new, and a `TimerFd` owns its descriptor")]
    let descriptor = AsyncFd::with_interest(Arc::clone(&timer), Interest::READABLE)?;
    let shards = engine.shards.for_alarms(Precision::Adaptive.shard_count());
    let protocol = OnDescriptor::new(shards, Arc::clone(&engine.panics), timer);
    let shared = Arc::clone(protocol.shards());
    let reactor = Arc::new_cyclic(|reactor| {
        let waker = stepping(reactor, Registered::on_readable);
        Reactor::new(Registered { protocol, descriptor, runtime: Handle::current(), waker })
    });
    reactor.step(Registered::watch);
    Ok((reactor, shared))
}
