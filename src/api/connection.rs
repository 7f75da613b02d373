//! How a client reaches a server, and what it says of itself with each call.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use http::{HeaderMap, HeaderName, HeaderValue, header::AUTHORIZATION};
use tonic::{
    Status,
    transport::{Certificate, ClientTlsConfig, Endpoint, Identity},
};
use tower::ServiceExt;

use super::{Client, MIN_REVISION, STALE};
use crate::text::root_cause;

const PATIENCE: Duration = Duration::from_secs(10);
/// Without pings, a watch of a server that has vanished would wait for ever.
const PING_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("cannot reach a server at {address}: {cause}. Start one with `factmem serve`, or pass --server HOST:PORT")]
    Unreachable { address: String, cause: String },
    #[error("cannot use the address {address} with its certificates: {cause}")]
    Address { address: String, cause: String },
    #[error("{0} is not an https:// URL, so its certificates would not be used. Write it as https://HOST:PORT")]
    NotTls(String),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("--api-key: a key has no line breaks or control characters. Copy it again")]
    Key,
}

/// A client's credentials, and how fresh its reads must be.
#[derive(Clone, Default, clap::Args)]
pub struct ClientOptions {
    /// The key to show the server
    #[arg(long, env = "FACTMEM_API_KEY", hide_env_values = true, value_name = "KEY")]
    pub api_key: Option<String>,
    /// The PEM certificate that signed an https:// server's [default: the system's]
    #[arg(long, env = "FACTMEM_CA", value_name = "FILE", hide_short_help = true)]
    pub ca: Option<PathBuf>,
    /// A PEM certificate, for a server that asks for one
    #[arg(long, env = "FACTMEM_CLIENT_CERT", value_name = "FILE", requires = "client_key", hide_short_help = true)]
    pub client_cert: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, env = "FACTMEM_CLIENT_KEY", value_name = "FILE", requires = "client_cert", hide_short_help = true)]
    pub client_key: Option<PathBuf>,
    /// In a cluster, reads what this server has, which is quicker and may lack the latest writes
    #[arg(long, hide_short_help = true)]
    pub stale: bool,
    /// As --stale, but reads this revision or a later one
    #[arg(long, value_name = "REVISION", hide_short_help = true)]
    pub min_revision: Option<u64>,
}

impl ClientOptions {
    /// `address` is `host:port` or a URL.
    pub async fn connect(&self, address: &str) -> Result<Client, ConnectError> {
        let identity = self.client_cert.as_deref().zip(self.client_key.as_deref());
        let (connecting, address) = (endpoint(address, self.ca.as_deref(), identity)?, address.to_owned());
        let unreachable = move |error: tonic::transport::Error| ConnectError::Unreachable {
            address: address.clone(),
            cause: root_cause(&error),
        };
        let channel = connecting.connect().await.map_err(&unreachable)?;
        // A connection that is lost later would say only "tcp connect error".
        let channel = channel.map_err(move |error| Status::unavailable(unreachable(error).to_string()));
        Ok(Client::over(channel).with_headers(self.headers()?))
    }

    fn headers(&self) -> Result<HeaderMap, ConnectError> {
        let mut headers = HeaderMap::new();
        if let Some(key) = &self.api_key {
            let mut bearer = HeaderValue::try_from(format!("Bearer {}", key.trim())).map_err(|_| ConnectError::Key)?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        headers.extend(self.stale.then(|| (HeaderName::from_static(STALE), HeaderValue::from_static("true"))));
        headers.extend(self.min_revision.map(|revision| (HeaderName::from_static(MIN_REVISION), revision.into())));
        Ok(headers)
    }
}

/// Any gRPC server's address. `identity` is the files of a certificate and its key.
pub fn endpoint(address: &str, ca: Option<&Path>, identity: Option<(&Path, &Path)>) -> Result<Endpoint, ConnectError> {
    let unusable = |error| ConnectError::Address { address: address.into(), cause: root_cause(&error) };
    let url = if address.contains("://") { address.into() } else { format!("http://{address}") };
    let endpoint = Endpoint::from_shared(url).map_err(unusable)?;
    let endpoint = endpoint.connect_timeout(PATIENCE).http2_keep_alive_interval(PING_INTERVAL);
    if endpoint.uri().scheme_str() != Some("https") {
        return if ca.is_none() && identity.is_none() {
            Ok(endpoint)
        } else {
            Err(ConnectError::NotTls(address.into()))
        };
    }
    let read = |path: &Path| fs::read(path).map_err(|cause| ConnectError::File { path: path.into(), cause });
    let mut tls = match ca {
        Some(ca) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(ca)?)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    if let Some((certificate, key)) = identity {
        tls = tls.identity(Identity::from_pem(read(certificate)?, read(key)?));
    }
    endpoint.tls_config(tls).map_err(unusable)
}
