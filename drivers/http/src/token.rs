use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use subtle::ConstantTimeEq;

/// Longer than any real token, and short enough for a header.
const BYTES_MAX: usize = 8192;

/// The secret that clients send as `Authorization: Bearer`. `Debug` does not show it.
#[derive(Clone)]
pub struct Token(Arc<str>);

impl Token {
    /// Drops the white space around the text. What is left must be one word of printable ASCII.
    pub fn new(text: &str) -> io::Result<Self> {
        let refuse =
            |cause| Err(io::Error::new(ErrorKind::InvalidData, format!("the token {cause}")));
        match text.trim() {
            "" => refuse("is empty"),
            _ if text.len() > BYTES_MAX => refuse("is longer than 8 KiB"),
            word if word.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Self(word.into())),
            _ => refuse("must be one word of printable ASCII"),
        }
    }

    /// Reads a file that holds only the token.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(BYTES_MAX as u64 + 1).read_to_end(&mut bytes)?;
        Self::new(&String::from_utf8_lossy(&bytes))
    }

    /// The value of the `Authorization` header that carries it.
    pub fn authorization(&self) -> String {
        format!("Bearer {}", self.0)
    }

    /// The time that this takes says nothing of the token but its length.
    pub(crate) fn is(&self, offered: &[u8]) -> bool {
        offered.ct_eq(self.0.as_bytes()).into()
    }
}

/// The token in the value of an `Authorization` header.
pub(crate) fn in_header(authorization: &[u8]) -> Option<&[u8]> {
    let (scheme, secret) = authorization.split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| secret.trim_ascii())
}

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Token(..)")
    }
}
