//! Counts the instructions that a server spends on a request. Rates drift with the host's load, and counts do not.
//!
//! The benchmark starts itself again under valgrind's callgrind, once for few requests and once for many.
//! The difference leaves out the server's start and end.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use bytes::Bytes;
use hookproof::Scheme;
use http::Request;

use super::load::on_the_wire;
use super::requests;

const FEW: usize = 200;
const MANY: usize = 1200;
/// Names the server that a process is to run.
const SERVER: &str = "COUNTED_SERVER";
/// Under valgrind a server needs about a millisecond to fall idle. One that finds the next request waiting skips some work.
const PAUSE: Duration = Duration::from_millis(1);

/// In a process that [`per_request`] started, this runs the server until its input closes, and never returns.
pub(crate) fn serve_if_asked(start: impl FnOnce(&str) -> SocketAddr) {
    if let Ok(name) = std::env::var(SERVER) {
        println!("{}", start(&name));
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        std::process::exit(0);
    }
}

/// Distinct genuine events of 1 KiB.
pub(crate) fn genuine(scheme: Scheme) -> Vec<Request<Bytes>> {
    requests(scheme, 0..MANY, 1024)
}

/// Each has the signature of another.
pub(crate) fn forged(scheme: Scheme) -> Vec<Request<Bytes>> {
    let others = requests(scheme.clone(), MANY..2 * MANY, 1024);
    genuine(scheme).into_iter().zip(others).map(|(a, b)| a.map(|_| b.into_body())).collect()
}

/// Every answer's status must start with `status`.
pub(crate) fn per_request(server: &str, requests: &[Request<Bytes>], status: &str) -> f64 {
    let [few, many] = [FEW, MANY].map(|count| total(server, &requests[..count], status));
    (many - few) / (MANY - FEW) as f64
}

/// The profile stays beside the benchmark's executable, for `callgrind_annotate`.
fn profile_path(server: &str, status: &str) -> PathBuf {
    let name = format!("callgrind {server} {status}").replace([' ', ','], "-");
    std::env::current_exe().unwrap().with_file_name(name)
}

fn total(server: &str, requests: &[Request<Bytes>], status: &str) -> f64 {
    let profile = profile_path(server, status);
    let mut process = Command::new("valgrind")
        .args([
            "--quiet",
            "--tool=callgrind",
            &format!("--callgrind-out-file={}", profile.display()),
        ])
        .arg(std::env::current_exe().unwrap())
        .env(SERVER, server)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("this benchmark needs valgrind");
    let address = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), [0; 512]);
    for request in requests {
        stream.write_all(&on_the_wire(request)).unwrap();
        let len = stream.read(&mut response).unwrap();
        let response = String::from_utf8_lossy(&response[..len]);
        assert!(response.starts_with(&format!("HTTP/1.1 {status}")), "{server}: {response}");
        std::thread::sleep(PAUSE);
    }
    assert!(process.wait().unwrap().success());
    let profile = std::fs::read_to_string(profile).unwrap();
    profile.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap().parse().unwrap()
}
