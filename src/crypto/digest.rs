use sha2::{Digest, Sha256};

/// The bytes that a signature covers. They come in pieces, so that a body is never copied.
pub(crate) trait SignedBytes {
    /// Passes the pieces to `sink`, in order.
    fn feed(&self, sink: impl FnMut(&[u8]));
}

impl SignedBytes for [u8] {
    fn feed(&self, mut sink: impl FnMut(&[u8])) {
        sink(self);
    }
}

pub(crate) fn sha256(bytes: &(impl SignedBytes + ?Sized)) -> [u8; 32] {
    let mut hash = Sha256::new();
    bytes.feed(|piece| hash.update(piece));
    hash.finalize().into()
}

pub(crate) fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(sha256(bytes))
}
