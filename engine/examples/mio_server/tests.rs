use crate::connections::{Connections, Timeouts};
use crate::server::Server;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

const SECOND: Duration = Duration::from_secs(1);
const TIMEOUTS: Timeouts = Timeouts { idle: Duration::from_secs(10), retransmit: SECOND };

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

/// Follows the timers to their end in made-up time. Lists the second, the port and the message.
fn rest(mut connections: Connections, start: Instant) -> Vec<String> {
    let mut sent = Vec::new();
    while let Some(now) = connections.next_deadline() {
        while let Some((peer, message)) = connections.expire(now) {
            sent.push(format!("{:?} to {}: {message}", now - start, peer.port()));
        }
    }
    sent
}

#[test]
fn an_echo_is_repeated_with_backoff_until_the_peer_is_idle() {
    let (start, mut connections) = (Instant::now(), Connections::new(TIMEOUTS));
    assert_eq!(connections.receive(loopback(1), "hi\r\n", start).unwrap(), "1 hi");
    let sent = ["1s to 1: 1 hi", "3s to 1: 1 hi", "7s to 1: 1 hi", "10s to 1: bye"];
    assert_eq!(rest(connections, start), sent);
}

#[test]
fn an_acknowledgement_stops_its_own_echo_and_keeps_the_peer_alive() {
    let (start, mut connections) = (Instant::now(), Connections::new(TIMEOUTS));
    connections.receive(loopback(1), "a", start);
    connections.receive(loopback(2), "b", start);
    connections.receive(loopback(2), "c", start);
    assert_eq!(connections.receive(loopback(1), " ACK  1\n", start + SECOND / 2), None);
    assert_eq!(connections.receive(loopback(2), "ack 1", start), None);
    let sent = ["1s to 2: 2 c", "3s to 2: 2 c", "7s to 2: 2 c", "10s to 2: bye", "10.5s to 1: bye"];
    assert_eq!(rest(connections, start), sent);
}

/// The idle timer is out of reach, so only the alarm can end the turns after the first.
#[test]
fn the_loop_wakes_for_retransmissions_that_are_microseconds_apart() {
    let timeouts = Timeouts { idle: 3_600 * SECOND, retransmit: Duration::from_micros(100) };
    let mut server = Server::bind(loopback(0), timeouts).unwrap();
    let (client, start) = (UdpSocket::bind(loopback(0)).unwrap(), Instant::now());
    client.set_nonblocking(true).unwrap();
    client.send_to(b"hi", server.address().unwrap()).unwrap();

    let (mut buffer, mut echoes) = ([0; 16], 0);
    while echoes < 4 {
        server.turn().unwrap();
        while let Ok(length) = client.recv(&mut buffer) {
            assert_eq!(&buffer[..length], b"1 hi\n");
            echoes += 1;
        }
    }
    assert!(start.elapsed() >= (1 + 2 + 4) * timeouts.retransmit, "never early");
}
