//! The protocol. It has no socket and no clock, so its tests need neither.

use shardwheel::{Key, TimerQueue};
use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

/// Further peers are turned away.
const MAX_CONNECTIONS: usize = 100_000;

#[derive(Clone, Copy)]
pub struct Timeouts {
    pub idle: Duration,
    pub retransmit: Duration,
}

enum Timer {
    Idle(SocketAddr),
    Retransmit { peer: SocketAddr, echo: String, waited: Duration },
}

struct Connection {
    /// The number of the last echo.
    sequence: u64,
    idle: Key,
    /// Set while the last echo has not been acknowledged.
    retransmit: Option<Key>,
}

pub struct Connections {
    timeouts: Timeouts,
    by_peer: HashMap<SocketAddr, Connection>,
    timers: TimerQueue<Timer>,
}

impl Connections {
    pub fn new(timeouts: Timeouts) -> Self {
        Self { timeouts, by_peer: HashMap::new(), timers: TimerQueue::new() }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.timers.next_deadline()
    }

    /// Takes a datagram in, and returns the answer. A new echo replaces one that is outstanding.
    pub fn receive(&mut self, peer: SocketAddr, text: &str, now: Instant) -> Option<String> {
        if self.by_peer.len() == MAX_CONNECTIONS && !self.by_peer.contains_key(&peer) {
            return Some("too many connections".to_owned());
        }
        let idle_at = now + self.timeouts.idle;
        let connection = self.by_peer.entry(peer).or_insert_with(|| Connection {
            sequence: 0,
            idle: self.timers.insert(Timer::Idle(peer), idle_at),
            retransmit: None,
        });
        self.timers.reset(connection.idle, idle_at);

        let acknowledged = acknowledged(text);
        if acknowledged.is_none_or(|sequence| sequence == connection.sequence) {
            connection.retransmit.take().and_then(|key| self.timers.remove(key));
        }
        if acknowledged.is_some() {
            return None;
        }
        connection.sequence += 1;
        let (echo, waited) =
            (format!("{} {}", connection.sequence, text.trim()), self.timeouts.retransmit);
        let timer = Timer::Retransmit { peer, echo: echo.clone(), waited };
        connection.retransmit = Some(self.timers.insert(timer, now + waited));
        Some(echo)
    }

    /// Acts on one timer that is due, and returns what to send for it.
    ///
    /// A timer is removed with what it belongs to, so none that comes out is stale.
    pub fn expire(&mut self, now: Instant) -> Option<(SocketAddr, String)> {
        match self.timers.pop_expired(now)? {
            Timer::Idle(peer) => {
                let connection = self.by_peer.remove(&peer).expect("a timer's connection");
                connection.retransmit.and_then(|key| self.timers.remove(key));
                Some((peer, "bye".to_owned()))
            }
            Timer::Retransmit { peer, echo, waited } => {
                let connection = self.by_peer.get_mut(&peer).expect("a timer's connection");
                let timer = Timer::Retransmit { peer, echo: echo.clone(), waited: 2 * waited };
                connection.retransmit = Some(self.timers.insert(timer, now + 2 * waited));
                Some((peer, echo))
            }
        }
    }
}

/// The number in `ack NUMBER`.
fn acknowledged(text: &str) -> Option<u64> {
    let (word, number) = text.trim().split_once(char::is_whitespace)?;
    number.trim().parse().ok().filter(|_| word.eq_ignore_ascii_case("ack"))
}
