//! A UDP socket that loses some of what it sends.

use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, UdpPoller};
use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

/// Decides which packets are lost, in both directions. None are at first.
#[derive(Debug)]
pub(super) struct Loss(Mutex<State>);

#[derive(Debug)]
struct State {
    share: f64,
    rng: fastrand::Rng,
    lost: u64,
}

impl Loss {
    pub(super) fn new() -> Self {
        Self(Mutex::new(State { share: 0.0, rng: fastrand::Rng::with_seed(1), lost: 0 }))
    }

    pub(super) fn set_share(&self, share: f64) {
        self.0.lock().expect("no panic").share = share;
    }

    pub(super) fn lost(&self) -> u64 {
        self.0.lock().expect("no panic").lost
    }

    fn takes_this_one(&self) -> bool {
        let mut state = self.0.lock().expect("no panic");
        let is_lost = state.rng.f64() < state.share;
        state.lost += u64::from(is_lost);
        is_lost
    }
}

/// It does not offer to send in batches, so each packet is lost by itself.
#[derive(Debug)]
pub(super) struct LossySocket {
    pub(super) socket: Arc<dyn AsyncUdpSocket>,
    pub(super) loss: Arc<Loss>,
}

impl AsyncUdpSocket for LossySocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Arc::clone(&self.socket).create_io_poller()
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        if self.loss.takes_this_one() { Ok(()) } else { self.socket.try_send(transmit) }
    }

    fn poll_recv(
        &self,
        context: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        self.socket.poll_recv(context, buffers, meta)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    fn max_receive_segments(&self) -> usize {
        self.socket.max_receive_segments()
    }

    fn may_fragment(&self) -> bool {
        self.socket.may_fragment()
    }
}
