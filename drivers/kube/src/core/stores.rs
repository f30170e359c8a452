//! What a leader keeps in ConfigMaps for the next: the history of use, and the last good configuration.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ConfigMap;
use longshore_engine::{Name, QueueConfig, UsageHistory};
use tracing::{info, warn};

use super::Core;
use crate::watched::{Change, Object, key_of};
use crate::writes::{Answer, Lane, Write};

const HISTORY_KEY: &str = "history.json";
/// One write may fail, and still no more than a minute is lost.
const STORE_EVERY: Duration = Duration::from_secs(20);

type Data = BTreeMap<String, String>;

#[derive(Default)]
pub(super) struct Stores {
    /// As the cluster has it.
    history: Option<Data>,
    pub accepted: Option<Data>,
    history_due: Option<Instant>,
    /// What should be stored as accepted, and when.
    to_accept: Option<(Data, Instant)>,
}

impl Core {
    fn store_key(&self, what: &str) -> Name {
        key_of(&self.setup.namespace, &format!("{}-{what}", self.setup.options.lease_name))
    }

    pub(super) fn note_store(&mut self, change: &Change<Object>) {
        let (Change::Set(Object { key, .. }) | Change::Removed(key)) = change;
        let data = || match change {
            Change::Set(map) => {
                Some(serde_json::from_str::<ConfigMap>(&map.json).ok()?.data.unwrap_or_default())
            }
            Change::Removed(_) => None,
        };
        if *key == self.store_key("history") {
            self.stores.history = data();
        } else if *key == self.store_key("accepted") {
            self.stores.accepted = data();
        }
    }

    pub(super) fn accept(&mut self) {
        self.stores.to_accept = self.kept.configuration.to_stored().map(|data| (data, self.now));
    }

    pub(super) fn read_history(&mut self) {
        let Some(mut data) = self.stores.history.take() else { return };
        let parsed =
            serde_json::from_str::<UsageHistory>(&data.remove(HISTORY_KEY).unwrap_or_default())
                .map_err(|it| it.to_string());
        match parsed
            .and_then(|history| self.engine.import_history(&history).map_err(|it| it.to_string()))
        {
            Ok(()) => info!("read the history of use"),
            Err(error) => warn!(error, "the history of use is damaged, so it starts afresh"),
        }
    }

    pub(super) fn tend_stores(&mut self) {
        if !self.outbox.lane(Lane::Stores).is_empty() {
            return;
        }
        if let Some((data, _)) = self.stores.to_accept.take_if(|(_, due)| *due <= self.now)
            && self.stores.accepted.as_ref() != Some(&data)
        {
            self.store("accepted", data);
        }
        if self.stores.history_due.is_none_or(|due| due <= self.now) {
            self.stores.history_due = Some(self.now + STORE_EVERY);
            if remembers(&self.engine.config().root) {
                let text = serde_json::to_string(&self.engine.export_history())
                    .expect("its keys are strings");
                self.store("history", [(HISTORY_KEY.into(), text)].into());
            }
        }
    }

    fn store(&mut self, what: &str, data: Data) {
        let key = self.store_key(what);
        self.outbox.lane(Lane::Stores).push_back(Write::Store { key, data });
    }

    pub(super) fn stored(&mut self, key: &Name, answer: Answer) {
        let Err(error) = answer else { return };
        warn!(configmap = %key, %error, "cannot store it");
        if *key == self.store_key("accepted") {
            self.accept();
            self.stores.to_accept.iter_mut().for_each(|(_, due)| *due += STORE_EVERY);
        }
    }
}

fn remembers(queue: &QueueConfig) -> bool {
    let mut all =
        queue.child_template.iter().map(|template| &template.properties).chain([&queue.properties]);
    all.any(|it| it.half_life.is_some_and(|span| !span.is_zero()))
        || queue.children.iter().any(remembers)
}
