//! Ports, and who may connect to them.

use std::{
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use axum::Router;
use futures_util::{StreamExt, future::ready};
use itertools::Itertools;
use tokio::{
    net::{TcpListener, lookup_host},
    time::{sleep, timeout},
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        RootCertStore, ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
        server::WebPkiClientVerifier,
    },
};
use tonic::transport::{self, server::TcpIncoming};

use super::ServerError;
use crate::service::Keys;

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
const MOST_HANDSHAKES: usize = 1024;
/// After a failure to accept, as for want of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(200);

/// PEM files.
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// If set, each client must show a certificate that this signed.
    pub client_ca: Option<PathBuf>,
}

/// What guards a server's ports. By default nothing does, and so they can only be on loopback.
#[derive(Default)]
pub struct Security {
    pub keys: Keys,
    pub tls: Option<TlsFiles>,
}

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
}

impl Security {
    /// `flag` is the one that gave the address, for messages.
    pub async fn listen(&self, address: &str, flag: &'static str) -> Result<Listener, ServerError> {
        let failed = |cause| ServerError::Listen { address: address.into(), flag, cause };
        let resolved = lookup_host(address).await.map_err(failed)?.collect_vec();
        if self.keys.is_empty() && !resolved.iter().all(|address| address.ip().to_canonical().is_loopback()) {
            return Err(ServerError::Exposed { address: address.into(), flag });
        }
        let tls = self.tls.as_ref().map(TlsFiles::acceptor).transpose()?;
        let socket = TcpListener::bind(resolved.as_slice()).await.map_err(failed)?;
        Ok(Listener { address: socket.local_addr().map_err(failed)?, socket, tls })
    }
}

impl TlsFiles {
    /// tonic's own would refuse clients that speak only HTTP/1.1.
    fn acceptor(&self) -> Result<TlsAcceptor, ServerError> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let mut verifier = WebPkiClientVerifier::no_client_auth();
        if let Some(path) = &self.client_ca {
            let mut roots = RootCertStore::empty();
            certificates(path)?.into_iter().try_for_each(|root| roots.add(root)).map_err(fault_in(path))?;
            verifier = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), Arc::clone(&provider))
                .build()
                .map_err(fault_in(path))?;
        }
        let key = PrivateKeyDer::from_pem_file(&self.key).map_err(fault_in(&self.key))?;
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.map_err(fault_in(&self.certificate))?.with_client_cert_verifier(verifier);
        let mut config =
            config.with_single_cert(certificates(&self.certificate)?, key).map_err(fault_in(&self.certificate))?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(TlsAcceptor::from(Arc::new(config)))
    }
}

impl Listener {
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    pub(super) async fn serve(
        self,
        server: transport::Server,
        routes: Router,
        stop: impl Future<Output = ()>,
    ) -> Result<(), transport::Error> {
        let connections = TcpIncoming::from(self.socket).with_nodelay(Some(true)).then(async |accepted| {
            if let Err(error) = &accepted {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(ACCEPT_PAUSE).await;
            }
            accepted
        });
        let Some(tls) = self.tls else { return server.serve_with_incoming_shutdown(routes, connections, stop).await };
        let handshakes = connections.map(move |connection| {
            let tls = tls.clone();
            async move { timeout(HANDSHAKE_PATIENCE, tls.accept(connection.ok()?)).await.ok()?.ok() }
        });
        let secured = handshakes.buffer_unordered(MOST_HANDSHAKES).filter_map(ready).map(io::Result::Ok);
        server.serve_with_incoming_shutdown(routes, secured, stop).await
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, ServerError> {
    CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(fault_in(path))
}

fn fault_in<E: ToString>(path: &Path) -> impl Fn(E) -> ServerError {
    move |cause| ServerError::Tls { path: path.into(), cause: cause.to_string() }
}
