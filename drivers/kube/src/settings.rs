//! The scheduler's ConfigMaps, and the last good values that they gave.

use std::collections::BTreeMap;

use longshore_engine::{Config, Name};
use longshore_formats::{CONFIG_MAPS, ServeSettings, Severity, read_config_maps};
use serde_json::{Value, json};

use crate::watched::{Change, Object, split_key};

/// YuniKorn's webhook and the policies in `deploy`, each of which writes `user.info`.
const RECORDERS: [&str; 3] =
    ["yunikorn-admission-controller-mutations", "longshore-admission", "longshore-identity"];
const NO_USERS: &str = "the queues tell users apart, but nothing records who makes a pod; apply deploy/identity, \
    or set longshore.usersAreRecorded if something else writes user.info";
const STORED_KEYS: &str = "settings.json";

/// The maps as they are in the cluster, and the last good values that they gave.
#[derive(Debug, Default)]
pub(crate) struct Configuration {
    /// The usual ones, and then the one that `--config-map` names.
    maps: [Option<Object>; CONFIG_MAPS.len() + 1],
    recorders: [bool; RECORDERS.len()],
    has_changed: bool,
    /// The keys in force, without the queues.
    pub keys: BTreeMap<Name, String>,
    pub settings: ServeSettings,
    pub queues: Option<Config>,
    /// The maps that gave those queues, as JSON.
    pub maps_in_force: Vec<Box<str>>,
}

/// What came of reading the maps again.
#[derive(Debug, Default)]
pub(crate) struct Reloaded {
    pub new_queues: bool,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Configuration {
    /// Before a new list. The values stay in force.
    pub fn forget_maps(&mut self) {
        (self.maps, self.recorders, self.has_changed) =
            (Default::default(), Default::default(), true);
    }

    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    pub fn note_admission(&mut self, change: &Change<Object>) {
        let (Change::Set(Object { key, .. }) | Change::Removed(key)) = change;
        if let Some(at) = RECORDERS.iter().position(|name| key == name) {
            let is_there = matches!(change, Change::Set(_));
            self.has_changed |= std::mem::replace(&mut self.recorders[at], is_there) != is_there;
        }
    }

    /// What is in force, as the data of a ConfigMap.
    pub fn to_stored(&self) -> Option<BTreeMap<String, String>> {
        self.queues.as_ref()?;
        let maps = self
            .maps_in_force
            .iter()
            .enumerate()
            .map(|(at, map)| (format!("map-{at}.json"), map.to_string()));
        Some(maps.chain([(STORED_KEYS.into(), json!(self.keys).to_string())]).collect())
    }

    /// Takes what was in force under an earlier leader as the last good values.
    pub fn start_from(&mut self, stored: &BTreeMap<String, String>) {
        let Some(Ok(keys)) = stored.get(STORED_KEYS).map(|text| serde_json::from_str(text)) else {
            return;
        };
        let maps = Vec::from_iter(
            stored.iter().filter(|(key, _)| *key != STORED_KEYS).map(|(_, map)| &**map),
        );
        (self.keys, self.queues) = (keys, read_config_maps(&maps).config);
        self.maps_in_force = maps.into_iter().map(Box::from).collect();
    }

    pub fn note(&mut self, change: Change<Object>, named: Option<&str>) {
        let (key, map) = match change {
            Change::Set(map) => (map.key.clone(), Some(map)),
            Change::Removed(key) => (key, None),
        };
        let name = split_key(&key).1;
        let usual = CONFIG_MAPS.iter().position(|known| *known == name);
        let position = (named == Some(name)).then_some(CONFIG_MAPS.len()).or(usual);
        self.has_changed |= position.map(|position| self.maps[position] = map).is_some();
    }

    pub fn has_named_map(&self) -> bool {
        self.maps[CONFIG_MAPS.len()].is_some()
    }

    pub fn maps(&self) -> impl Iterator<Item = &Object> {
        self.maps.iter().flatten()
    }

    /// Takes over each value that is good. So a mistake in the queues does not disable the brakes.
    pub fn reload(&mut self, is_start: bool) -> Reloaded {
        let mut read = read_config_maps(&self.maps().map(|map| &*map.json).collect::<Vec<_>>());
        let mut reloaded = Reloaded::default();
        for found in read.diagnostics {
            match found.severity {
                Severity::Error => reloaded.errors.push(found.to_string()),
                _ => reloaded.warnings.push(found.to_string()),
            }
        }

        let (mut settings, mut keys) = (ServeSettings::default(), BTreeMap::new());
        for (key, value) in read.settings {
            match settings.set(&key, &value) {
                Ok(()) => drop(keys.insert(key, value)),
                Err(cause) => {
                    reloaded.errors.push(format!("{key}: {cause}"));
                    let old = self.keys.remove_entry(&key);
                    keys.extend(old.filter(|(key, old)| settings.set(key, old).is_ok()));
                }
            }
        }
        (self.settings, self.keys) = (settings, keys);

        let knows_users = self.settings.users_are_recorded || self.recorders.contains(&true);
        if read.config.take_if(|queues| !knows_users && queues.depends_on_users()).is_some() {
            reloaded.errors.push(NO_USERS.into());
        }
        if read.config.is_some() && read.config != self.queues {
            if self.settings.hot_refresh || is_start {
                (self.queues, reloaded.new_queues) = (read.config, true);
                self.maps_in_force = self.maps().map(|map| queue_keys(&map.json)).collect();
            } else {
                let cause = "the queues are not reloaded: service.enableConfigHotRefresh is false";
                reloaded.warnings.push(cause.into());
            }
        }
        reloaded
    }
}

/// A map with its name and only the keys that give queues.
fn queue_keys(json: &str) -> Box<str> {
    let mut whole: Value = serde_json::from_str(json).unwrap_or_default();
    let metadata =
        json!({"name": whole["metadata"]["name"], "namespace": whole["metadata"]["namespace"]});
    let mut map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    for section in ["data", "binaryData"] {
        if let Value::Object(mut keys) = whole[section].take() {
            keys.retain(|key, _| key.contains(".yaml") || key == "service.policyGroup");
            map[section] = keys.into();
        }
    }
    map.to_string().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queues(leaf: &str) -> String {
        format!(
            "partitions: [{{name: default, queues: [{{name: root, queues: [{{name: {leaf}}}]}}]}}]"
        )
    }

    fn load(all: &mut Configuration, name: &str, data: Value) -> Reloaded {
        let json = json!({"metadata": {"name": name}, "data": data}).to_string().into();
        let map = Object { key: name.into(), uid: name.into(), version: "1".into(), json };
        all.note(Change::Set(map), None);
        assert!(all.take_change());
        all.reload(false)
    }

    fn leaf(all: &Configuration) -> &str {
        &all.queues.as_ref().unwrap().root.children[0].name
    }

    #[test]
    fn without_a_map_each_namespace_gets_a_queue() {
        let mut all = Configuration::default();
        assert_eq!(all.reload(true).errors, [""; 0]);
        assert_eq!(all.queues.as_ref().unwrap().placement_rules.len(), 1);
    }

    #[test]
    fn the_operators_map_overrides_the_defaults_key_by_key() {
        let mut all = Configuration::default();
        load(&mut all, "yunikorn-configs", json!({"queues.yaml": queues("ours")}));
        let defaults = json!({"queues.yaml": queues("theirs"), "kubernetes.qps": "7"});
        load(&mut all, "yunikorn-defaults", defaults);
        assert_eq!((leaf(&all), all.settings.binds_per_second), ("ours", Some(7)));
        all.note(Change::Removed("another".into()), None);
        assert!(!all.take_change());
    }

    #[test]
    fn bad_queues_keep_the_old_ones_and_leave_the_brakes_working() {
        let mut all = Configuration::default();
        load(&mut all, "yunikorn-configs", json!({"queues.yaml": queues("old")}));
        let bad = json!({"queues.yaml": "partitions: 7", "longshore.pauseScheduling": "true"});
        let reloaded = load(&mut all, "yunikorn-configs", bad);
        assert!(reloaded.errors.len() == 1 && !reloaded.new_queues);
        assert_eq!((leaf(&all), all.settings.pause_scheduling), ("old", true));
    }

    #[test]
    fn a_bad_value_keeps_the_old_one_and_a_misspelt_brake_is_an_error() {
        let mut all = Configuration::default();
        load(&mut all, "longshore-configs", json!({"longshore.pausePreemption": "true"}));
        let bad = json!({"longshore.pausePreemption": "nope", "longshore.pause": "true"});
        assert_eq!(load(&mut all, "longshore-configs", bad).errors.len(), 2);
        assert!(all.settings.pause_preemption);
    }
}
