//! The cluster as it is now. The scheduler keeps no objects, so they are listed again.

use std::sync::Arc;

use jiff::Timestamp;
use longshore_engine::{Name, Time};
use longshore_objects::ObjectKind;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::excerpt;
use crate::api::{Api, NODES, PODS, Pages, Route};
use crate::failure::Failure;
use crate::options::Options;
use crate::watched::{Object, Watched, split_key};
use longshore_objects::PodHead;

#[derive(Clone)]
pub(crate) struct Dumper {
    api: Api,
    options: Arc<Options>,
    runtime: Handle,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct List {
    api_version: &'static str,
    kind: &'static str,
    items: Vec<Box<RawValue>>,
}

impl Dumper {
    pub fn new(api: &Api, options: &Arc<Options>) -> Self {
        Self { api: api.clone(), options: Arc::clone(options), runtime: Handle::current() }
    }

    /// `in_line_since` gives a pod's place in line, which is finer than its own whole seconds.
    pub fn dump(
        &self,
        mut opening: Vec<Value>,
        in_line_since: impl Fn(&Name) -> Option<Time>,
    ) -> Result<Box<RawValue>, Failure> {
        let keeps_gangs = opening[0]["podGroups"] == true;
        opening[0]["time"] = json!(Timestamp::now());
        let mut items = Vec::from_iter(opening.iter().map(raw));
        self.list(NODES, &mut items, |node: Object| {
            Some(excerpt::node(&node.json, &self.options))
        })?;
        for kind in ObjectKind::ALL {
            let cut = |object: Object| Some(excerpt::object(kind, &object.json));
            let Route { paths, is_optional } = Route::of(kind);
            for path in paths {
                match self.list(&path, &mut items, cut) {
                    Ok(()) => break,
                    Err(failure) if is_optional && matches!(failure.code(), Some(403 | 404)) => {}
                    Err(failure) => return Err(failure),
                }
            }
        }
        self.list(PODS, &mut items, |object: PodHead| {
            let is_ours = self.options.takes(&object.scheduler, split_key(&object.key).0);
            let mut pod = excerpt::pod(&object.json, is_ours, keeps_gangs);
            let since = in_line_since(&object.key).unwrap_or(object.created).since(Time::ZERO);
            let since = Timestamp::UNIX_EPOCH.checked_add(since).unwrap_or_default();
            pod["metadata"]["creationTimestamp"] = format!("{since:.9}").into();
            let may_start = is_ours && pod["metadata"]["deletionTimestamp"].is_null();
            (object.node.is_some() || may_start).then_some(pod)
        })?;
        Ok(raw(&List { api_version: "v1", kind: "List", items }))
    }

    fn list<T: Watched>(
        &self,
        path: &str,
        items: &mut Vec<Box<RawValue>>,
        mut cut: impl FnMut(T) -> Option<Value>,
    ) -> Result<(), Failure> {
        let mut pages = Pages::<T>::of(path);
        while let Some(page) = self.runtime.block_on(pages.next(&self.api))? {
            items.extend(page.into_iter().filter_map(&mut cut).map(|item| raw(&item)));
        }
        Ok(())
    }
}

fn raw(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("objects have only strings as keys")
}
