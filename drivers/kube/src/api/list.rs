//! Lists one kind of object, a page at a time.

use std::marker::PhantomData;

use kube::api::ListParams;
use kube::core::Request;
use longshore_engine::Name;
use longshore_objects::ObjectKind;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Api;
use crate::failure::Failure;
use crate::watched::{Metadata, Watched};

pub(crate) const NODES: &str = "/api/v1/nodes";
pub(crate) const PODS: &str = "/api/v1/pods";
/// For each page etcd counts all the keys that follow it, so small pages make a long list slow.
const PAGE: u32 = 2_000;

/// Where a cluster serves one kind of object.
pub(crate) struct Route {
    /// One for each version of the API, the newest first.
    pub paths: Vec<String>,
    /// The cluster may serve it nowhere, or only later.
    pub is_optional: bool,
}

impl Route {
    pub fn at(path: impl Into<String>) -> Self {
        Self { paths: vec![path.into()], is_optional: false }
    }

    pub fn of(kind: ObjectKind) -> Self {
        let path = |version: &&str| {
            let root = if version.contains('/') { "apis" } else { "api" };
            format!("/{root}/{version}/{}", kind.plural())
        };
        Self {
            paths: kind.api_versions().iter().map(path).collect(),
            is_optional: kind.is_optional(),
        }
    }
}

pub(crate) struct Pages<T> {
    request: Request,
    params: ListParams,
    /// Where a watch takes over. It is set by the last page.
    pub version: Option<Name>,
    kind: PhantomData<T>,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Metadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

impl<T: Watched> Pages<T> {
    pub fn of(path: &str) -> Self {
        let mut params = ListParams::default().limit(PAGE);
        params.field_selector = T::LISTED.map(Into::into);
        Self { request: Request::new(path), params, version: None, kind: PhantomData }
    }

    /// Lists those that this field selector matches, in place of the usual ones.
    pub fn selecting(self, fields: &str) -> Self {
        Self { params: self.params.fields(fields), ..self }
    }

    pub async fn next(&mut self, api: &Api) -> Result<Option<Vec<T>>, Failure> {
        if self.version.is_some() {
            return Ok(None);
        }
        let body = api.send(self.request.list(&self.params).map_err(Failure::unanswered)?).await?;
        let page: Page<'_> = serde_json::from_slice(&body).map_err(Failure::unanswered)?;
        match page.metadata.r#continue {
            token if token.is_empty() => self.version = Some(page.metadata.resource_version),
            token => self.params.continue_token = Some(token),
        }
        let items = page.items.into_iter().flatten().map(|item| T::decode(item.get()));
        items.collect::<Result<_, _>>().map(Some).map_err(Failure::unanswered)
    }
}
