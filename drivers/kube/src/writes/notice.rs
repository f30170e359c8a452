//! Kubernetes Events.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Target;
use crate::watched::split_key;

/// The API server's limits.
const NOTE_BYTES_MAX: usize = 1024;
const INSTANCE_BYTES_MAX: usize = 128;
/// Leaves room in a name of 253 bytes for what makes it unique.
const STEM_BYTES_MAX: usize = 230;

/// An Event that is yet to be sent.
#[derive(Clone, Debug)]
pub(crate) struct Notice {
    pub is_warning: bool,
    kind: (&'static str, &'static str),
    pub about: Target,
    pub reason: &'static str,
    action: &'static str,
    note: String,
    /// Set when it is queued.
    pub at: Timestamp,
}

impl Notice {
    /// About a pod, unless another kind is then given.
    pub fn normal(about: Target, reason: &'static str, note: String) -> Self {
        let (kind, at) = (("v1", "Pod"), Timestamp::UNIX_EPOCH);
        Self { is_warning: false, kind, about, reason, action: reason, note, at }
    }

    pub fn warning(about: Target, reason: &'static str, note: String) -> Self {
        Self { is_warning: true, ..Self::normal(about, reason, note) }
    }

    pub fn of_kind(self, api_version: &'static str, kind: &'static str) -> Self {
        Self { kind: (api_version, kind), ..self }
    }

    pub fn with_action(self, action: &'static str) -> Self {
        Self { action, ..self }
    }

    pub fn body(&self, instance: &str) -> Value {
        fn cut(text: &str, most: usize) -> &str {
            &text[..text.floor_char_boundary(most)]
        }
        let (namespace, name) = split_key(&self.about.key);
        let stem = cut(name, STEM_BYTES_MAX).trim_end_matches(['.', '-']);
        json!({
            "metadata": {"name": format!("{stem}.{:016x}", rand::random::<u64>())},
            "regarding": {
                "apiVersion": self.kind.0, "kind": self.kind.1,
                "namespace": namespace, "name": name, "uid": self.about.uid,
            },
            "eventTime": format!("{:.6}", self.at),
            "type": if self.is_warning { "Warning" } else { "Normal" },
            "reason": self.reason,
            "action": self.action,
            "note": cut(&self.note, NOTE_BYTES_MAX),
            "reportingController": "longshore",
            "reportingInstance": cut(instance, INSTANCE_BYTES_MAX),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_and_note_are_cut_to_what_the_server_takes() {
        let about = Target { key: format!("ns/{}a", "a.".repeat(126)).into(), uid: "u".into() };
        let body = Notice::normal(about, "Scheduled", "€".repeat(500)).body("one");
        let name = body["metadata"]["name"].as_str().unwrap();
        assert!(name.len() <= 253 && !name.contains(".."));
        assert_eq!(body["note"], "€".repeat(341));
    }
}
