//! The event loop.

use crate::alarm::Alarm;
use crate::connections::{Connections, Timeouts};
use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Instant;

const SOCKET: Token = Token(0);
const ALARM: Token = Token(1);
/// The most datagrams to read in one turn, so that a flood does not hold up the timers.
const BATCH: usize = 64;

pub struct Server {
    poll: Poll,
    events: Events,
    alarm: Alarm,
    socket: UdpSocket,
    /// mio reports a socket only once, until a read has found it empty.
    is_readable: bool,
    buffer: Vec<u8>,
    connections: Connections,
}

impl Server {
    pub fn bind(address: SocketAddr, timeouts: Timeouts) -> io::Result<Self> {
        let (poll, mut socket) = (Poll::new()?, UdpSocket::bind(address)?);
        poll.registry().register(&mut socket, SOCKET, Interest::READABLE)?;
        Ok(Self {
            alarm: Alarm::new(&poll, ALARM)?,
            poll,
            events: Events::with_capacity(2),
            socket,
            is_readable: false,
            buffer: vec![0; usize::from(u16::MAX)],
            connections: Connections::new(timeouts),
        })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Waits for a datagram or a deadline, and then deals with both.
    pub fn turn(&mut self) -> io::Result<()> {
        if !self.is_readable {
            let deadline = self.connections.next_deadline();
            match self.alarm.poll(&mut self.poll, &mut self.events, deadline) {
                Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
                result => result?,
            }
            self.is_readable = self.events.iter().any(|event| event.token() == SOCKET);
        }
        // Datagrams first: an acknowledgement that has arrived saves a retransmission.
        for _ in 0..BATCH {
            if self.is_readable {
                self.receive()?;
            }
        }
        let now = Instant::now();
        while let Some((peer, message)) = self.connections.expire(now) {
            self.send(peer, &message);
        }
        Ok(())
    }

    fn receive(&mut self) -> io::Result<()> {
        match self.socket.recv_from(&mut self.buffer) {
            Ok((length, peer)) => {
                let text = String::from_utf8_lossy(&self.buffer[..length]);
                if let Some(answer) = self.connections.receive(peer, &text, Instant::now()) {
                    self.send(peer, &answer);
                }
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.is_readable = false,
            // How Windows says that some peer has gone. Its idle timer will see to it.
            Err(error) if error.kind() == ErrorKind::ConnectionReset => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// A datagram that cannot be sent is as good as lost, and the protocol allows for that.
    fn send(&self, peer: SocketAddr, message: &str) {
        if let Err(error) = self.socket.send_to(format!("{message}\n").as_bytes(), peer) {
            eprintln!("cannot send to {peer}: {error}");
        }
    }
}
