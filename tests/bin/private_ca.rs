//! `send` and `check` over TLS, with `--ca-file`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use hookproof::senders;

use crate::endpoints::{Endpoint, Silent};
use crate::process::{File, run};
use crate::support::places::server;
use crate::support::tls::{TlsStream, serve_tls};
use crate::support::verifier;

/// Passes one request on in plain HTTP, and its response back.
fn forward(client: TlsStream, address: &str) -> io::Result<()> {
    let (mut client, mut server) = (BufReader::new(client), TcpStream::connect(address)?);
    let mut length = 0;
    for line in (&mut client).lines() {
        let line = line?;
        if line.is_empty() {
            break;
        }
        length = line.strip_prefix("content-length: ").map_or(length, |text| text.parse().unwrap());
        write!(server, "{line}\r\n")?;
    }
    write!(server, "connection: close\r\n\r\n")?;
    io::copy(&mut (&mut client).take(length), &mut server)?;
    io::copy(&mut server, client.get_mut()).map(drop)
}

fn behind_tls() -> (Endpoint, String) {
    let endpoint = Endpoint::sound(|_| verifier(senders::dosya()));
    let address = endpoint.url.split('/').nth(2).unwrap().to_owned();
    let port = serve_tls(move |client| _ = forward(client, &address));
    (endpoint, format!("https://localhost:{port}/hook"))
}

#[test]
fn send_and_check_trust_a_private_ca_only_if_it_is_given() {
    let ((endpoint, url), ca) = (behind_tls(), server("CA"));
    run(&["send", "--sender", "dosya", &url]).assert_says(1, "--ca-file");
    let other = server("CLIENT_CERT");
    run(&["send", "--sender", "dosya", "--ca-file", &other, &url]).assert_says(1, "unknown issuer");
    let by_address = url.replace("localhost", "127.0.0.1");
    run(&["send", "--sender", "dosya", "--ca-file", &ca, &by_address])
        .assert_says(1, "not valid for");
    assert!(endpoint.handled().is_empty());

    run(&["send", "--sender", "dosya", "--ca-file", &ca, &url]).assert_says(0, "200 OK");
    run(&["check", "--sender", "dosya", "--ca-file", &ca, &url]).assert_says(0, " 0 failed");
}

#[test]
fn a_ca_file_works_as_users_save_it() {
    let (_endpoint, url) = behind_tls();
    let [ca, other, key] = ["CA", "CLIENT_CERT", "CLIENT_KEY"]
        .map(|name| std::fs::read_to_string(server(name)).unwrap());
    for saved in [
        format!("\u{feff}{}", ca.replace('\n', "\r\n")),
        format!("subject=CN = root\n{}", ca.trim_end()),
        format!("  {}", ca.replace('\n', " \n  ")),
        format!("{key}{other}\n{ca}"),
    ] {
        let file = File::new(saved);
        run(&["send", "--sender", "dosya", "--ca-file", file.path(), &url])
            .assert_says(0, "200 OK");
    }
}

#[test]
fn nothing_is_sent_with_a_ca_file_that_holds_no_certificate() {
    let (port, ca) = (Silent::new(), std::fs::read_to_string(server("CA")).unwrap());
    let utf16: Vec<_> = ca.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (saved, cause) in [
        (Vec::new(), "holds no certificate"),
        (std::fs::read(server("CLIENT_KEY")).unwrap(), "holds no certificate"),
        (ca[..200].into(), "cut short"),
        (utf16, "UTF-16"),
    ] {
        let file = File::new(saved);
        run(&["send", "--sender", "dosya", "--ca-file", file.path(), &port.url()])
            .assert_error(cause);
    }
    assert!(!port.was_called());
}
