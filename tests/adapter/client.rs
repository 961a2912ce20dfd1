//! The sender's side of the socket.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::server::Server;

impl Server {
    /// Keeps the request's query, and sends it to the endpoint's path.
    pub(crate) fn aim(&self, mut request: Request<Bytes>) -> Request<Full<Bytes>> {
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        *request.uri_mut() = format!("http://{}/api/hook{query}", self.address).parse().unwrap();
        request.map(Full::new)
    }

    pub(crate) async fn send(&self, request: Request<Bytes>) -> Response<Bytes> {
        let client = Client::builder(TokioExecutor::new()).build_http();
        let (head, body) = client.request(self.aim(request)).await.unwrap().into_parts();
        Response::from_parts(head, body.collect().await.unwrap().to_bytes())
    }

    pub(crate) async fn answer(&self, request: Request<Bytes>) -> (u16, String) {
        let response = self.send(request).await;
        (response.status().as_u16(), String::from_utf8_lossy(response.body()).into())
    }

    pub(crate) async fn status(&self, request: Request<Bytes>) -> u16 {
        self.answer(request).await.0
    }

    /// Writes the request's head with one more header line, and none of its body.
    pub(crate) async fn send_head(&self, request: &Request<Bytes>, framing: &str) -> TcpStream {
        let mut head = format!("POST /api/hook HTTP/1.1\r\nhost: localhost\r\n{framing}\r\n");
        for (name, value) in request.headers() {
            head += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(format!("{head}\r\n").as_bytes()).await.unwrap();
        stream
    }
}

pub(crate) async fn read_status(stream: &mut (impl AsyncRead + Unpin)) -> u16 {
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start).await.unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}
