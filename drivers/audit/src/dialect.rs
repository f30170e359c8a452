//! Other programs' logs. The format's fixed part leaves the form of a few fields open, and this
//! rewrites them into the engine's form. Nothing that a check depends on is ever dropped.

use serde_json::{Map, Value, json};

/// Rewrites an event that did not read as it was.
pub(crate) fn normalize(event: &mut Map<String, Value>) {
    event.retain(|_, value| !value.is_null());
    match event.get("event").and_then(Value::as_str) {
        // Limits in a form that we cannot read stay an error; a bare marker sets none.
        Some("config")
            if event.keys().all(|key| ["seq", "t", "batch", "event"].contains(&&**key)) =>
        {
            event.insert("queues".into(), json!([]));
        }
        Some("ask_removed") => drop(event.insert("reason".into(), json!("removed"))),
        Some("preempting") => drop(event.remove("by")),
        Some("app_added") => {
            if let Some(Value::Object(gang)) = event.get_mut("gang") {
                normalize_gang(gang);
            }
        }
        _ => {}
    }
}

/// Accepts a gang as scenario files write it.
fn normalize_gang(gang: &mut Map<String, Value>) {
    gang.remove("timeout");
    if let Value::String(style) = gang.entry("style").or_insert(json!("soft")) {
        style.make_ascii_lowercase();
    }
    let groups = gang.get_mut("groups").and_then(Value::as_array_mut).into_iter().flatten();
    for group in groups.filter_map(Value::as_object_mut) {
        for (theirs, ours) in [("minMember", "min_member"), ("minResource", "min_resource")] {
            if let Some(value) = group.remove(theirs) {
                group.insert(ours.into(), value);
            }
        }
    }
}
