//! JSON as YuniKorn writes it, which leaves out most fields that are empty, zero or false.

use longshore_engine::{Quota, Resources};
use serde::Serialize;

use crate::books::Sum;
use crate::reply::{Content, JSON, Reply};
use crate::units;

/// A finished value. Collecting values gives a list.
pub(super) struct Json(Vec<u8>);

/// A value that can be a field.
pub(super) trait Part {
    fn write(&self, out: &mut Vec<u8>);
}

pub(super) struct Object(Vec<u8>);

impl Object {
    pub fn new() -> Self {
        Self(Vec::with_capacity(256))
    }

    pub fn always(mut self, key: &str, value: impl Part) -> Self {
        self.append(key, &value);
        self
    }

    /// A field that is left out when it says nothing.
    pub fn with(mut self, key: &str, value: impl Part) -> Self {
        let before = self.0.len();
        let start = self.append(key, &value);
        if matches!(&self.0[start..], b"null" | b"0" | b"false" | b"\"\"" | b"[]" | b"{}") {
            self.0.truncate(before);
        }
        self
    }

    pub fn end(self) -> Json {
        close(self.0, *b"{}")
    }

    /// Returns where the value starts.
    fn append(&mut self, key: &str, value: &impl Part) -> usize {
        self.0.push(b',');
        key.write(&mut self.0);
        self.0.push(b':');
        let start = self.0.len();
        value.write(&mut self.0);
        start
    }
}

/// Puts brackets around items that each start with a comma.
fn close(mut items: Vec<u8>, [open, shut]: [u8; 2]) -> Json {
    match items.first_mut() {
        Some(comma) => *comma = open,
        None => items.push(open),
    }
    items.push(shut);
    Json(items)
}

impl Json {
    pub fn map<K: AsRef<str>, V: Part>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        let add = |object: Object, (key, value): (K, V)| object.always(key.as_ref(), value);
        entries.into_iter().fold(Object::new(), add).end()
    }

    pub fn or_null(value: Option<Self>) -> Self {
        value.unwrap_or_else(|| Self(b"null".into()))
    }

    /// With the line break that ends it in a reply or a stream.
    pub fn line(mut self) -> Vec<u8> {
        self.0.push(b'\n');
        self.0
    }

    pub fn reply(self) -> Reply {
        Ok(Content { media_type: JSON, bytes: self.line() })
    }
}

impl FromIterator<Json> for Json {
    fn from_iter<I: IntoIterator<Item = Json>>(values: I) -> Self {
        let mut items = Vec::new();
        for value in values {
            items.push(b',');
            value.write(&mut items);
        }
        close(items, *b"[]")
    }
}

impl Part for Json {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0);
    }
}

impl<T: Serialize + ?Sized> Part for T {
    fn write(&self, out: &mut Vec<u8>) {
        serde_json::to_writer(out, self).expect("replies have only strings as keys");
    }
}

pub(super) fn amounts<'a>(all: impl IntoIterator<Item = (&'a str, i64)>) -> Json {
    Json::map(all.into_iter().map(|(name, amount)| (units::name(name), units::whole(name, amount))))
}

pub(super) fn resources(all: &Resources) -> Json {
    amounts(all.iter())
}

pub(super) fn quota(all: &Quota) -> Json {
    amounts(all.iter())
}

pub(super) fn sum(all: &Sum) -> Json {
    resources(&all.resources())
}

/// For each resource in use that has a size, the whole percentage of it.
pub(super) fn percentages<'a>(used: &Sum, sizes: impl Iterator<Item = (&'a str, i64)>) -> Json {
    Json::map(sizes.filter(|(name, size)| *size > 0 && used.get(name) > 0).map(|(name, size)| {
        (units::name(name), i128::from(used.get(name)) * 100 / i128::from(size))
    }))
}
