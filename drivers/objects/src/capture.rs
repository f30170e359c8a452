//! The objects that `serve` adds to a dump or a recording of its cluster.

use std::collections::HashMap;
use std::time::Duration;

use longshore_engine::Name;

use longshore_documents::report::{Parsed, quoted};
use longshore_documents::tree::Node;

pub(super) const GROUP: &str = "longshore.io";
const API_VERSION: &str = "longshore.io/v1";

#[derive(Default)]
pub(super) struct Capture {
    /// The scheduler made an app of each pod that names none.
    pub unique_app_ids: bool,
    /// It read no PodGroups, so the capture has none.
    pub ignores_groups: bool,
    /// It ran pods whose gang or quota was malformed.
    pub ignores_malformed: bool,
    /// By the pod's UID.
    ends: HashMap<Name, End>,
}

#[derive(Clone, Copy)]
pub(super) enum End {
    /// It held its room for this long.
    RanFor(Duration),
    /// It ended at this time, without ever having been bound.
    WithdrawnAt(Duration),
}

impl Capture {
    pub fn add(&mut self, kind: &str, object: &Node) -> Parsed<()> {
        let version = object.text_at("apiVersion")?;
        match kind {
            "Capture" if version == API_VERSION => {
                self.unique_app_ids |= object.flag("uniqueAppIds", false)?;
                self.ignores_groups |= !object.flag("podGroups", false)?;
                self.ignores_malformed |= !object.flag("holdsMalformed", false)?;
            }
            "PodEnd" if version == API_VERSION => {
                let end = match object.optional("ranFor", Node::duration)? {
                    Some(span) => End::RanFor(span),
                    None => End::WithdrawnAt(object.need("at")?.duration()?),
                };
                self.ends.insert(object.need("uid")?.name()?, end);
            }
            _ => {
                let cause = format!("there is no kind {} in {}", quoted(kind), quoted(version));
                return Err(object
                    .problem(cause)
                    .fix("use the version of Longshore that wrote it"));
            }
        }
        Ok(())
    }

    pub fn end_of(&self, uid: &str) -> Option<End> {
        self.ends.get(uid).copied()
    }
}
