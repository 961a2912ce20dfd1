use std::fmt;

/// One likely cause of a failed verification.
///
/// Its `Display` output explains the cause and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    kind: CauseKind,
    message: String,
}

/// The common mistakes that a diagnosis looks for. It tries them one at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CauseKind {
    /// The signed body ended in a line break, which the received body lacks.
    FinalLineBreakLost,
    /// The received body ends in a line break, which the signed body lacked.
    FinalLineBreakAdded,
    /// The body's line endings were changed from LF to CRLF, or the reverse.
    LineEndingsChanged,
    /// A byte order mark was put before the body.
    ByteOrderMarkAdded,
    /// The JSON body was reformatted with different white space after it was signed.
    JsonReformatted,
    /// Your secret has a prefix, such as `whsec_`, that the sender's key lacks, or the reverse.
    KeyPrefix,
    /// The sender uses the secret as text where the scheme decodes it, or the reverse. Or the
    /// secret has lost the `=` at its end.
    KeyEncoding,
    /// The signature is hex where base64 is expected, or the reverse.
    SignatureEncoding,
    /// The timestamp is in milliseconds where seconds are expected, or the reverse.
    TimestampUnit,
    /// The signature is genuine, but a clock is wrong or the request is old.
    ClockOffset,
    /// The sender signed an `http` URL where the verifier has `https`, or the reverse.
    UrlScheme,
    /// The signed URL differs from the received URL by a trailing slash.
    TrailingSlash,
    /// The request's headers belong to a different preset.
    OtherSender,
    /// The sender signed the query parameters in a different order.
    QueryOrder,
    /// A setting that is signed but not sent, such as PayPal's `webhook_id`, may have the wrong
    /// value.
    SignedSetting,
    /// The signature is genuine, but the body does not match the signed hash.
    BodyHash,
    /// One of the verifier's named keys verifies the request, but the key has expired or the
    /// request gives a different name.
    KeyName,
    /// The request comes from the sender's simulator, which does not sign for your account.
    Simulator,
}

impl Cause {
    pub(super) fn new(kind: CauseKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// Returns the kind of mistake, for your code to match on.
    pub fn kind(&self) -> CauseKind {
        self.kind
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
