//! A TLS server on loopback, with the private CA of `tests/with-servers`. Its name is `localhost`.

use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::places::server;

pub(crate) type TlsStream = StreamOwned<ServerConnection, TcpStream>;

/// Gives each connection to `respond` on a thread of its own, and returns the port.
pub(crate) fn serve_tls(respond: impl Fn(TlsStream) + Clone + Send + 'static) -> u16 {
    let folder = server("SERVERS");
    let certificate = CertificateDer::from_pem_file(format!("{folder}/server.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(format!("{folder}/server.key")).unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let config = ServerConfig::builder_with_provider(provider.into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![certificate], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            let respond = respond.clone();
            thread::spawn(move || respond(stream));
        }
    });
    port
}
