//! Without the feature `encryption` no key can exist, but an inbox must still refuse encrypted tables.

pub(crate) enum CipherKey {}

impl CipherKey {
    pub(crate) fn encrypt(&self, _context: &[u8], _parts: &[&[u8]]) -> Vec<u8> {
        match *self {}
    }

    pub(crate) fn decrypt(&self, _context: &[u8], _buffer: Vec<u8>) -> Option<Vec<u8>> {
        match *self {}
    }

    pub(crate) fn wrap(&self, _context: &[u8], _other: Option<&Self>) -> Vec<u8> {
        match *self {}
    }

    pub(crate) fn unwrap(&self, _context: &[u8], _wrapped: Vec<u8>) -> Option<Self> {
        match *self {}
    }
}
