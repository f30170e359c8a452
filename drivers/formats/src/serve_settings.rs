//! The keys of the scheduler's ConfigMaps, other than the queues. `check` and `serve` both judge
//! them here.

use std::time::Duration;

use longshore_documents::scalar::{parse_duration, suggestion};

/// The ConfigMaps that `serve` reads. A later one overrides an earlier one, key by key.
pub const CONFIG_MAPS: [&str; 4] =
    ["yunikorn-defaults", "longshore-defaults", "yunikorn-configs", "longshore-configs"];

/// Everything but the queues.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "docs/kubernetes.md describes each key")]
pub struct ServeSettings {
    pub pause_scheduling: bool,
    pub pause_preemption: bool,
    pub evictions_per_minute: usize,
    pub scale_up_wait: Option<Duration>,
    pub gang_bind_deadline: Duration,
    pub rival_quiet_period: Duration,
    pub audit_probation: Duration,
    pub audit_drill: Option<String>,
    pub binds_per_second: Option<usize>,
    pub volume_bind_timeout: Duration,
    pub disable_gangs: bool,
    pub unique_app_ids: bool,
    pub hot_refresh: bool,
    pub users_are_recorded: bool,
    pub placeholder: PlaceholderSettings,
}

/// What placeholder pods run, and as whom.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "as above")]
pub struct PlaceholderSettings {
    pub image: String,
    pub user: u32,
    pub group: u32,
    pub fs_group: u32,
}

impl Default for ServeSettings {
    fn default() -> Self {
        let image = "registry.k8s.io/pause:3.7".into();
        Self {
            pause_scheduling: false,
            pause_preemption: false,
            evictions_per_minute: 60,
            scale_up_wait: None,
            gang_bind_deadline: Duration::from_mins(5),
            rival_quiet_period: Duration::from_mins(1),
            audit_probation: Duration::from_mins(1),
            audit_drill: None,
            binds_per_second: None,
            volume_bind_timeout: Duration::from_mins(10),
            disable_gangs: false,
            unique_app_ids: false,
            hot_refresh: true,
            users_are_recorded: false,
            placeholder: PlaceholderSettings { image, user: 0, group: 0, fs_group: 0 },
        }
    }
}

type Setter = fn(&mut ServeSettings, &str) -> Result<(), String>;

const KEYS: [(&str, Setter); 18] = [
    ("longshore.pauseScheduling", |all, text| flag(text).map(|it| all.pause_scheduling = it)),
    ("longshore.pausePreemption", |all, text| flag(text).map(|it| all.pause_preemption = it)),
    ("longshore.evictionsPerMinute", |all, text| {
        count(text).map(|it| all.evictions_per_minute = it as usize)
    }),
    ("longshore.scaleUpWait", |all, text| span(text).map(|it| all.scale_up_wait = Some(it))),
    ("longshore.gangBindDeadline", |all, text| span(text).map(|it| all.gang_bind_deadline = it)),
    ("longshore.rivalQuietPeriod", |all, text| span(text).map(|it| all.rival_quiet_period = it)),
    ("longshore.auditProbation", |all, text| span(text).map(|it| all.audit_probation = it)),
    ("longshore.auditDrill", |all, text| {
        all.audit_drill = Some(text.into());
        Ok(())
    }),
    ("longshore.usersAreRecorded", |all, text| flag(text).map(|it| all.users_are_recorded = it)),
    ("kubernetes.qps", |all, text| {
        count(text).map(|it| all.binds_per_second = (it > 0).then_some(it as usize))
    }),
    ("service.volumeBindTimeout", |all, text| span(text).map(|it| all.volume_bind_timeout = it)),
    ("service.disableGangScheduling", |all, text| flag(text).map(|it| all.disable_gangs = it)),
    ("service.enableConfigHotRefresh", |all, text| flag(text).map(|it| all.hot_refresh = it)),
    ("service.placeholderImage", |all, text| {
        all.placeholder.image = text.into();
        Ok(())
    }),
    ("service.placeholderRunAsUser", |all, text| count(text).map(|it| all.placeholder.user = it)),
    ("service.placeholderRunAsGroup", |all, text| count(text).map(|it| all.placeholder.group = it)),
    ("service.placeholderFsGroup", |all, text| count(text).map(|it| all.placeholder.fs_group = it)),
    ("admissionController.filtering.generateUniqueAppId", |all, text| {
        flag(text).map(|it| all.unique_app_ids = it)
    }),
];

impl ServeSettings {
    /// A shadow shares the ConfigMaps and does no harm, so no switch stops it.
    pub fn release_brakes(&mut self) {
        (self.pause_scheduling, self.pause_preemption) = (false, false);
        (self.evictions_per_minute, self.binds_per_second) = (usize::MAX, None);
    }

    /// Takes one key, or says what is wrong with it. YuniKorn's other keys have no effect.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match KEYS.iter().find(|(known, _)| *known == key) {
            Some((_, set)) => set(self, value.trim()),
            // A misspelt brake must not pass for one that is on.
            None if Self::is_key(key) => Err(format!(
                "there is no such setting; {}",
                suggestion(key, &KEYS.map(|(known, _)| known))
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn is_key(key: &str) -> bool {
        key.starts_with("longshore.") || KEYS.iter().any(|(known, _)| *known == key)
    }
}

fn span(text: &str) -> Result<Duration, String> {
    parse_duration(text).map_err(|error| error.to_string())
}

fn count(text: &str) -> Result<u32, String> {
    text.parse().map_err(|_| format!("{text:?} is not a count"))
}

/// In the spellings that YuniKorn takes.
fn flag(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err(format!("{text:?} is not true or false")),
    }
}
