//! Why a request did not succeed.

use std::time::Duration;

use serde::Deserialize;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The server answered with an error.
    #[error("{message} (status {code})")]
    Refused { code: u16, message: String, retry_after: Duration },
    /// It may or may not have been carried out.
    #[error("no answer from the API server: {0}")]
    Unanswered(String),
    /// It was not sent.
    #[error("this instance may not write")]
    Fenced,
}

impl Failure {
    pub fn code(&self) -> Option<u16> {
        if let Self::Refused { code, .. } = self { Some(*code) } else { None }
    }

    /// How long the server asks to be left alone.
    pub fn retry_after(&self) -> Duration {
        if let Self::Refused { retry_after, .. } = self { *retry_after } else { Duration::ZERO }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self.code(), None | Some(401 | 408 | 429 | 500..))
    }

    pub fn unanswered(error: impl std::error::Error) -> Self {
        let mut cause: &dyn std::error::Error = &error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        Self::Unanswered(cause.to_string())
    }

    pub fn refused(code: u16, body: &[u8], retry_after: Duration) -> Self {
        #[derive(Deserialize)]
        struct Status {
            message: String,
        }
        let text = || String::from_utf8_lossy(&body[..body.len().min(200)]).trim().to_owned();
        let status = serde_json::from_slice::<Status>(body);
        let message = status.map_or_else(|_| text(), |status| status.message);
        Self::Refused { code, message, retry_after }
    }
}
