//! Reads the scheduler's ConfigMaps as a live scheduler gets them.

use std::collections::BTreeMap;

use longshore_engine::{Config, Name};

use super::queue_file::choose;
use crate::queues::{Dialect, Judge, Settings, unconfigured};
use longshore_documents::diagnostic::Diagnostic;
use longshore_documents::report::Report;
use longshore_documents::tree;

/// What the scheduler's ConfigMaps say together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConfigMaps {
    /// The partition `default`, or else the only one. `None` if there is an error.
    pub config: Option<Config>,
    /// The keys that neither hold nor choose the queue configuration.
    pub settings: BTreeMap<Name, String>,
    /// Errors and warnings.
    pub diagnostics: Vec<Diagnostic>,
}

/// Reads ConfigMaps, each given as JSON. A later one wins key by key, except that one whose name
/// ends in `-defaults` always yields to one whose name does not.
pub fn read_config_maps(maps: &[&str]) -> ConfigMaps {
    let (mut report, mut keys) = (Report::default(), Settings::default());
    report.file = "ConfigMap".into();
    for json in maps {
        let mut own = Settings::default();
        let added = tree::json_object(json).and_then(|map| own.add(&map, &mut report));
        report.ok(added);
        keys.overlay(own);
    }
    let settings = keys.take_others();
    let judge = &mut Judge::new(&mut report, Some(Dialect::Longshore));
    let all = keys.finish(judge).map_or_else(|| unconfigured(0, judge), |(_, all)| all);
    let config = choose(all, None, 0, &mut report).filter(|_| report.error_count() == 0);
    ConfigMaps { config, settings, diagnostics: report.into_list() }
}
