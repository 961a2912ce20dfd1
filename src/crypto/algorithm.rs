use std::ops::RangeInclusive;

/// How a signature is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// HMAC with SHA-256.
    HmacSha256,
    /// HMAC with SHA-512.
    HmacSha512,
    /// HMAC with SHA-1. Feature `hmac-sha1`.
    #[cfg(feature = "hmac-sha1")]
    HmacSha1,
    /// Ed25519, with a 32-byte public key. Feature `ed25519`.
    #[cfg(feature = "ed25519")]
    Ed25519,
    /// ECDSA on P-256 with SHA-256: a DER signature, and a DER `SubjectPublicKeyInfo` as the key.
    /// Feature `ecdsa-p256`.
    #[cfg(feature = "ecdsa-p256")]
    EcdsaP256,
}

impl Algorithm {
    /// Whether sender and receiver share the key, so that a [`Signer`](crate::Signer) can be made.
    pub fn is_hmac(self) -> bool {
        match self {
            Self::HmacSha256 | Self::HmacSha512 => true,
            #[cfg(feature = "hmac-sha1")]
            Self::HmacSha1 => true,
            #[cfg(feature = "ed25519")]
            Self::Ed25519 => false,
            #[cfg(feature = "ecdsa-p256")]
            Self::EcdsaP256 => false,
        }
    }

    /// How many bytes a well-formed signature can have.
    #[inline]
    pub(crate) fn signature_lengths(self) -> RangeInclusive<usize> {
        match self {
            Self::HmacSha256 => 32..=32,
            Self::HmacSha512 => 64..=64,
            #[cfg(feature = "hmac-sha1")]
            Self::HmacSha1 => 20..=20,
            #[cfg(feature = "ed25519")]
            Self::Ed25519 => 64..=64,
            #[cfg(feature = "ecdsa-p256")]
            Self::EcdsaP256 => 8..=72,
        }
    }
}
