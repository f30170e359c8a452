//! Keeps the engine's history of use in a ConfigMap, for the next leader.

use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ConfigMap;
use longshore_engine::{QueueConfig, UsageHistory};
use tracing::{info, warn};

use super::Scheduler;
use super::outbox::Outcome;
use crate::api::{Api, Failure};

const KEY: &str = "history.json";
/// One write may fail, and still no more than a minute is lost.
const STORE_EVERY: Duration = Duration::from_secs(20);
const RETRY_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct HistoryStore {
    /// Until it has been read, nothing is written over it.
    is_read: bool,
    /// The first answer is waited for, whatever it is.
    was_answered: bool,
    is_busy: bool,
    due: Option<Instant>,
}

impl HistoryStore {
    pub fn is_awaited(&self) -> bool {
        self.is_busy && !self.was_answered
    }
}

impl Scheduler<'_> {
    pub(super) fn tend_history(&mut self) {
        if self.history.is_busy || self.history.due.is_some_and(|due| self.now < due) {
            return;
        }
        self.history.due = Some(self.now + RETRY_AFTER);
        if !remembers(&self.engine.config().root) {
            return;
        }
        let collection = format!("/api/v1/namespaces/{}/configmaps", self.around.namespace);
        let name = self.history_name();
        if !self.history.is_read {
            self.outbox.start(None, |api| async move {
                Outcome::HistoryRead(api.get(&format!("{collection}/{name}")).await.map(Box::new))
            });
        } else if self.is_synced && self.around.api.may_write() {
            let text =
                serde_json::to_string(&self.engine.export_history()).expect("its keys are strings");
            let mut map =
                ConfigMap { data: Some([(KEY.into(), text)].into()), ..ConfigMap::default() };
            map.metadata.name = Some(name.clone());
            self.outbox.start(None, |api| async move {
                Outcome::HistoryStored(store(&api, (&collection, &name), &map).await)
            });
        } else {
            return;
        }
        self.history.is_busy = true;
    }

    pub(super) fn history_read(&mut self, answer: Result<Box<ConfigMap>, Failure>) {
        (self.history.is_busy, self.history.was_answered) = (false, true);
        let (name, mut data) = match answer {
            Ok(map) => (self.history_name(), map.data.unwrap_or_default()),
            Err(failure) if failure.code() == Some(404) => return self.history.is_read = true,
            Err(error) => {
                self.history.due = Some(self.now + STORE_EVERY);
                return warn!(%error, "cannot read the history of use");
            }
        };
        self.history.is_read = true;
        let parsed = serde_json::from_str::<UsageHistory>(&data.remove(KEY).unwrap_or_default())
            .map_err(|it| it.to_string());
        match parsed
            .and_then(|history| self.engine.import_history(&history).map_err(|it| it.to_string()))
        {
            Ok(()) => info!(configmap = name, "read the history of use"),
            Err(error) => {
                warn!(configmap = name, error, "the history of use is damaged, so it starts afresh")
            }
        }
    }

    pub(super) fn history_stored(&mut self, answer: Result<(), Failure>) {
        (self.history.is_busy, self.history.due) = (false, Some(self.now + STORE_EVERY));
        if let Err(error) = answer {
            warn!(%error, "cannot store the history of use");
        }
    }

    fn history_name(&self) -> String {
        format!("{}-history", self.around.options.lease_name)
    }
}

fn remembers(queue: &QueueConfig) -> bool {
    let mut all =
        queue.child_template.iter().map(|template| &template.properties).chain([&queue.properties]);
    all.any(|it| it.half_life.is_some_and(|span| !span.is_zero()))
        || queue.children.iter().any(remembers)
}

async fn store(
    api: &Api,
    (collection, name): (&str, &str),
    map: &ConfigMap,
) -> Result<(), Failure> {
    match api.put(&format!("{collection}/{name}"), map).await {
        Err(failure) if failure.code() == Some(404) => api.post(collection, map).await,
        stored => stored,
    }
}
