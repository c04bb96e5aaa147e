//! Two quinn endpoints on loopback, and a connection between them.

use anyhow::{Context, Result};
use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::{
    AckFrequencyConfig, AsyncUdpSocket, ClientConfig, Connection, Endpoint, EndpointConfig,
    Runtime, ServerConfig, TransportConfig,
};
use std::net::{Ipv4Addr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

const HOST: &str = "localhost";
/// The least that quinn allows.
pub(super) const ACK_DELAY: Duration = Duration::from_millis(1);

pub(super) struct Link {
    pub(super) client: Connection,
    pub(super) server: Connection,
}

impl Link {
    /// Each endpoint's socket passes through `wrap`.
    pub(super) async fn open(
        runtime: Arc<dyn Runtime>,
        wrap: impl Fn(Arc<dyn AsyncUdpSocket>) -> Arc<dyn AsyncUdpSocket>,
    ) -> Result<Self> {
        let endpoint = |server| {
            let socket = wrap(runtime.wrap_udp_socket(UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?)?);
            let config = EndpointConfig::default();
            Endpoint::new_with_abstract_socket(config, server, socket, Arc::clone(&runtime))
        };
        let (server_config, client_config) = configs()?;
        let (server, client) = (endpoint(Some(server_config))?, endpoint(None)?);
        let connecting = client.connect_with(client_config, server.local_addr()?, HOST)?;
        let server = server.accept().await.context("the server has closed")?.await?;
        Ok(Self { client: connecting.await?, server })
    }
}

fn configs() -> Result<(ServerConfig, ClientConfig)> {
    let mut acks = AckFrequencyConfig::default();
    acks.max_ack_delay(Some(ACK_DELAY));
    let mut transport = TransportConfig::default();
    transport.ack_frequency_config(Some(acks));
    let transport = Arc::new(transport);

    let identity = rcgen::generate_simple_self_signed([HOST.to_owned()])?;
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let mut server = ServerConfig::with_single_cert(vec![identity.cert.der().clone()], key.into())?;
    server.transport_config(Arc::clone(&transport));

    let mut roots = RootCertStore::empty();
    roots.add(identity.cert.der().clone())?;
    let mut client = ClientConfig::with_root_certificates(Arc::new(roots))?;
    client.transport_config(transport);
    Ok((server, client))
}
