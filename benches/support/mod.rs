//! What the benchmarks share, those of the peers' package too.
#![allow(dead_code, reason = "each benchmark uses a part")]

pub(crate) mod count;
pub(crate) mod load;

use std::hint::black_box;
use std::time::{Instant, SystemTime};

use bytes::Bytes;
use hookproof::{Scheme, Signer};
use http::Request;

pub(crate) const SECRET: &str = "whsec_c2VjcmV0LW9mLXRoZS1iZW5jaGVzLTAx";

/// An event of exactly `len` bytes, made of many small fields, with its id first.
pub(crate) fn body(serial: usize, len: usize) -> String {
    let mut body =
        format!(r#"{{"id":"evt_{serial:016}","type":"file.uploaded","data":{{"object":{{"#);
    while body.len() + 60 < len {
        body += &format!(r#""field_{:06}":"value of the field","#, body.len());
    }
    let padding = "x".repeat(len - body.len() - r#""last":""}}}"#.len());
    format!(r#"{body}"last":"{padding}"}}}}}}"#)
}

/// Requests with different signatures. With one repeated, the branch predictor would learn it.
pub(crate) fn requests(
    scheme: Scheme,
    serials: std::ops::Range<usize>,
    len: usize,
) -> Vec<Request<Bytes>> {
    let (signer, template) = (Signer::new(scheme, SECRET).unwrap(), body(0, len));
    let sign = |serial| {
        let body = template.replacen("0000000000000000", &format!("{serial:016}"), 1);
        let mut request = signer.sign("/hook", body, SystemTime::now()).unwrap();
        request.headers_mut().insert("host", "example.com".parse().unwrap());
        request.headers_mut().insert("content-length", len.into());
        request
    };
    serials.map(sign).collect()
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Reads a request into the processor's cache, where a server has it after parsing it.
pub(crate) fn warm(request: &Request<Bytes>) {
    let values = request.headers().keys().map(|name| request.headers()[name].as_bytes());
    black_box(values.chain([&**request.body()]).flatten().fold(0, |sum, byte| sum ^ byte));
}

/// The median nanoseconds of each contender's call on one of `count` inputs. They take turns, so
/// that drift hits all alike. `prepare` is called on each input shortly before, and is not timed.
pub(crate) fn race<const N: usize>(
    count: usize,
    prepare: impl Fn(usize),
    contenders: [&dyn Fn(usize); N],
) -> [f64; N] {
    let batch = count / 64;
    let mut times = [const { Vec::new() }; N];
    for _ in 0..201 {
        for (contender, times) in contenders.iter().zip(&mut times) {
            let time = |first| {
                (first..first + batch).for_each(&prepare);
                let started = Instant::now();
                (first..first + batch).for_each(contender);
                started.elapsed().as_nanos() as f64
            };
            times.push((0..count).step_by(batch).map(time).sum::<f64>() / count as f64);
        }
    }
    times.map(median)
}
