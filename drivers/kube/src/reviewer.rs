//! Asks the cluster who holds a token, and whether they may read what the scheduler knows.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use longshore_engine::Name;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::api::Api;
use crate::failure::Failure;

/// Roles name resources of this API group, though the cluster serves none.
const API_GROUP: &str = "longshore.io";
const REMEMBERED_FOR: Duration = Duration::from_secs(30);
const REMEMBERED_MAX: usize = 1024;

/// By token and resource, when access was last granted.
type Granted = HashMap<(String, &'static str), Instant>;

#[derive(Clone)]
pub(crate) struct Reviewer {
    api: Api,
    namespace: Name,
    runtime: Handle,
    granted: Arc<Mutex<Granted>>,
}

impl Reviewer {
    pub fn new(api: &Api, namespace: &Name) -> Self {
        Self {
            api: api.clone(),
            namespace: namespace.clone(),
            runtime: Handle::current(),
            granted: Arc::default(),
        }
    }

    /// `None` if the token is nobody's.
    pub fn may_get(&self, token: &str, resource: &'static str) -> Result<Option<bool>, Failure> {
        let key = (token.to_owned(), resource);
        self.granted().retain(|_, at| at.elapsed() < REMEMBERED_FOR);
        if self.granted().contains_key(&key) {
            return Ok(Some(true));
        }
        let answer = self.runtime.block_on(self.ask(token, resource))?;
        if answer == Some(true) && self.granted().len() < REMEMBERED_MAX {
            self.granted().insert(key, Instant::now());
        }
        Ok(answer)
    }

    async fn ask(&self, token: &str, resource: &str) -> Result<Option<bool>, Failure> {
        let review = json!({"spec": {"token": token}});
        let holder: Value =
            self.api.review("/apis/authentication.k8s.io/v1/tokenreviews", &review).await?;
        if holder["status"]["authenticated"] != true {
            return Ok(None);
        }
        let user = &holder["status"]["user"];
        let wanted = json!({"group": API_GROUP, "resource": resource, "verb": "get", "namespace": self.namespace});
        let spec = json!({"user": user["username"], "uid": user["uid"], "groups": user["groups"], "extra": user["extra"], "resourceAttributes": wanted});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        let access: Value = self.api.review(path, &json!({"spec": spec})).await?;
        Ok(Some(access["status"]["allowed"] == true))
    }

    fn granted(&self) -> MutexGuard<'_, Granted> {
        self.granted.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
