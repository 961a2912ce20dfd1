use std::collections::{BTreeMap, HashMap};

use http::HeaderName;

/// A collection of request headers that a [`Verifier`](crate::Verifier) can read.
///
/// The trait is implemented for [`http::HeaderMap`], actix-web's header map, `HashMap`, `BTreeMap`,
/// and slices, arrays and vectors of name and value pairs. Implement it yourself only if your
/// framework keeps headers in another type.
///
/// # Examples
///
/// ```
/// use hookproof::{Headers, Verifier, http::HeaderName, senders};
///
/// struct Header { name: String, value: String }
/// struct GatewayHeaders(Vec<Header>);
///
/// impl Headers for GatewayHeaders {
///     fn values(&self, name: &HeaderName) -> impl Iterator<Item = &[u8]> {
///         let named = self.0.iter().filter(|one| one.name.eq_ignore_ascii_case(name.as_str()));
///         named.map(|header| header.value.as_bytes())
///     }
/// }
/// # let (secret, body, now) = ("an example secret", "{}", std::time::SystemTime::now());
/// # let request = hookproof::Signer::new(senders::github(), secret)?.sign("/hook", body, now)?;
/// # let value = request.headers()["x-hub-signature-256"].to_str()?.to_owned();
///
/// let headers = GatewayHeaders(vec![Header { name: "X-Hub-Signature-256".into(), value }]);
/// Verifier::new(senders::github(), secret)?.verify(&headers, body, now)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Headers {
    /// Returns every value of the header `name`.
    ///
    /// An implementation must ignore letter case when it compares header names.
    fn values(&self, name: &HeaderName) -> impl Iterator<Item = &[u8]>;
}

impl Headers for http::HeaderMap {
    #[inline]
    fn values(&self, name: &HeaderName) -> impl Iterator<Item = &[u8]> {
        self.get_all(name).into_iter().map(http::HeaderValue::as_bytes)
    }
}

impl<K: AsRef<str>, V: AsRef<[u8]>, S> Headers for HashMap<K, V, S> {
    fn values(&self, name: &HeaderName) -> impl Iterator<Item = &[u8]> {
        named(self.iter(), name)
    }
}

impl<K: AsRef<str>, V: AsRef<[u8]>> Headers for BTreeMap<K, V> {
    fn values(&self, name: &HeaderName) -> impl Iterator<Item = &[u8]> {
        named(self.iter(), name)
    }
}

impl<K: AsRef<str>, V: AsRef<[u8]>> Headers for [(K, V)] {
    fn values(&self, name: &HeaderName) -> impl Iterator<Item = &[u8]> {
        named(self.iter().map(|(key, value)| (key, value)), name)
    }
}

impl<K: AsRef<str>, V: AsRef<[u8]>, const N: usize> Headers for [(K, V); N] {
    fn values(&self, name: &HeaderName) -> impl Iterator<Item = &[u8]> {
        self.as_slice().values(name)
    }
}

impl<K: AsRef<str>, V: AsRef<[u8]>> Headers for Vec<(K, V)> {
    fn values(&self, name: &HeaderName) -> impl Iterator<Item = &[u8]> {
        self.as_slice().values(name)
    }
}

impl<H: Headers + ?Sized> Headers for &H {
    fn values(&self, name: &HeaderName) -> impl Iterator<Item = &[u8]> {
        H::values(self, name)
    }
}

/// [`Headers`] as a trait object, for the formats that may allocate.
pub(crate) trait HeaderLines {
    /// Each without the white space around it.
    fn lines(&self, name: &HeaderName) -> Vec<&[u8]>;
}

impl<H: Headers> HeaderLines for H {
    fn lines(&self, name: &HeaderName) -> Vec<&[u8]> {
        self.values(name).map(<[u8]>::trim_ascii).collect()
    }
}

fn named<'a, K: AsRef<str> + 'a, V: AsRef<[u8]> + 'a>(
    pairs: impl Iterator<Item = (&'a K, &'a V)>,
    name: &HeaderName,
) -> impl Iterator<Item = &'a [u8]> {
    pairs
        .filter(|(key, _)| key.as_ref().eq_ignore_ascii_case(name.as_str()))
        .map(|(_, value)| value.as_ref())
}

/// Whether these are the headers of a request to open a WebSocket.
pub(crate) fn asks_for_websocket(headers: &(impl Headers + ?Sized)) -> bool {
    let mut protocols = headers.values(&http::header::UPGRADE);
    protocols.any(|protocol| protocol.trim_ascii().eq_ignore_ascii_case(b"websocket"))
}

/// Stricter than `str::parse`, which takes a sign.
#[inline]
pub(crate) fn decimal(text: &[u8]) -> Option<u64> {
    text.first()?;
    // No number this short can overflow, and every real time or length is one.
    if text.len() < 20 {
        let add = |number: u64, digit: &u8| {
            digit.is_ascii_digit().then(|| number * 10 + u64::from(digit - b'0'))
        };
        return text.iter().try_fold(0, add);
    }
    text.iter().try_fold(0_u64, |number, &digit| {
        number.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
    })
}

/// One copy of a value that was sent several times and then joined by a proxy. Any other line stays as it is.
pub(crate) fn first_of_joined(line: &[u8]) -> &[u8] {
    let mut copies = line.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
    copies.next().filter(|first| copies.all(|copy| copy == *first)).unwrap_or(line)
}
