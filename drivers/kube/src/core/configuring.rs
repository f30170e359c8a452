//! Puts the ConfigMaps into force. Until they have held valid queues nothing is scheduled: the default
//! queues would lift every quota and access list.

use std::time::Duration;

use longshore_engine::{Config, Name};
use longshore_formats::misfits;
use tracing::{error, info, warn};

use super::Core;
use super::books::Stage;
use crate::capture::{Recorder, opening};
use crate::settings::Reloaded;
use crate::writes::{Notice, Target};

const MISFITS_EVERY: Duration = Duration::from_secs(10);

impl Core {
    pub fn has_queues(&self) -> bool {
        self.recovery.is_configured && self.kept.configuration.queues.is_some()
    }

    pub(super) fn configure(&mut self) {
        let is_listed = self.recovery.is_configured || self.progress.lag.is_none();
        if !is_listed || !self.kept.configuration.take_change() {
            return;
        }
        let drill = self.settings().audit_drill.clone();
        let reloaded = self.reload();
        self.report_reload(&reloaded);
        self.context.set_unique_app_ids(self.settings().unique_app_ids);
        self.context.set_ignores_groups(self.settings().disable_gangs);
        self.accept();
        self.recovery.is_configured = true;
        if self.setup.options.record
            && self.has_queues()
            && !std::mem::replace(&mut self.recovery.is_recorded, true)
        {
            let start = || Recorder::new(&self.setup.options, &self.kept.configuration);
            self.kept.recorder.get_or_insert_with(start).lists_begin();
        }
        if !self.is_synced {
            return;
        }
        if reloaded.new_queues
            && let Some(queues) = self.kept.configuration.queues.clone()
        {
            if let Err(error) = self.engine.reload(queues) {
                self.report_reload(&Reloaded {
                    errors: vec![error.to_string()],
                    ..Reloaded::default()
                });
            }
            self.offer_again(None);
            self.recovery.misfits_sought = None;
        }
        self.groups.touch_all();
        if self.settings().audit_drill.is_some() && self.settings().audit_drill != drill {
            self.audit.drill();
        }
        self.survey_at = self.now;
    }

    fn reload(&mut self) -> Reloaded {
        let all = &mut self.kept.configuration;
        if let Some(name) = self.setup.options.config_map.as_ref().filter(|_| !all.has_named_map())
        {
            let cause = format!("the ConfigMap {}/{name} does not exist", self.setup.namespace);
            return Reloaded { errors: vec![cause], ..Reloaded::default() };
        }
        if let Some(stored) = self.stores.accepted.as_ref().filter(|_| all.queues.is_none()) {
            all.start_from(stored);
        }
        let reloaded = all.reload(!self.is_synced);
        if self.setup.options.shadow {
            all.settings.release_brakes();
        }
        let mut published = self.setup.monitor.published();
        published.settings.clone_from(&all.keys);
        published.opening = all.queues.as_ref().map(|_| opening(all));
        reloaded
    }

    fn report_reload(&mut self, reloaded: &Reloaded) {
        reloaded.warnings.iter().for_each(|warning| warn!(warning, "configuration warning"));
        let refusal = Some(reloaded.errors.join("; ")).filter(|errors| !errors.is_empty());
        match &refusal {
            None => info!("configuration loaded"),
            Some(errors) => error!(errors, "configuration rejected"),
        }
        self.setup.monitor.published().status.refusal = refusal;
        self.recovery.has_announced = false;
        self.announce_configuration();
    }

    /// Nodes come and go, so this is repeated.
    pub(super) fn report_misfits(&mut self) {
        let Some(queues) = &self.kept.configuration.queues else { return };
        let is_due = self.recovery.misfits_sought.is_none_or(|at| at + MISFITS_EVERY <= self.now);
        if !is_due || self.nodes.is_empty() {
            return;
        }
        self.recovery.misfits_sought = Some(self.now);
        let found = misfits(queues, self.engine.snapshot().capacity());
        let known =
            std::mem::replace(&mut self.setup.monitor.published().status.warnings, found.clone());
        for warning in found.iter().filter(|warning| !known.contains(warning)) {
            warn!(warning, "configuration warning");
        }
    }

    /// A standby does so once it leads.
    pub(super) fn announce_configuration(&mut self) {
        if !self.leads || std::mem::replace(&mut self.recovery.has_announced, true) {
            return;
        }
        let refusal = self.setup.monitor.status().refusal;
        for map in Vec::from_iter(
            self.kept
                .configuration
                .maps()
                .map(|map| Target { key: map.key.clone(), uid: map.uid.clone() }),
        ) {
            let notice = match refusal.clone() {
                None => Notice::normal(map, "ConfigLoaded", "the configuration is in force".into()),
                Some(errors) => Notice::warning(map, "ConfigRejected", errors),
            };
            self.tell(notice.of_kind("v1", "ConfigMap"));
        }
    }

    /// The queues have changed, or this namespace. What had no queue may have one now.
    pub(super) fn offer_again(&mut self, namespace: Option<&Name>) {
        let is_concerned =
            |pod: &super::Tracked| namespace.is_none_or(|it| *it == pod.spec.namespace);
        let stranded =
            self.apps.iter().filter(|(_, app)| *app.handle.queue() == Config::RECOVERY_QUEUE);
        let stranded = foldhash::HashSet::from_iter(stranded.map(|(id, _)| id.clone()));
        let is_stranded =
            |pod: &super::Tracked| pod.app.as_ref().is_some_and(|app| stranded.contains(app));
        let all = self.pods.iter().take_while(|_| !stranded.is_empty());
        let mut keys =
            Vec::from_iter(all.filter(|(_, pod)| is_stranded(pod)).map(|(key, _)| key.clone()));
        // No round runs in between, so nothing else can take their room.
        keys.iter().for_each(|key| self.withdraw(key));
        for id in &stranded {
            self.engine.remove_app(&self.apps[id].handle);
            self.follow_events();
            self.close_app(id);
        }
        let is_held = |key: &&Name| {
            is_concerned(&self.pods[*key])
                && matches!(self.pods[*key].stage(), Some(Stage::Rejected(_) | Stage::Withheld(_)))
        };
        keys.extend(self.unbound.iter().filter(is_held).cloned());
        keys.sort_by_cached_key(|key| {
            (self.pods[key].unbound.is_some(), self.pods[key].since, key.clone())
        });
        keys.iter().for_each(|key| self.settle(key));
    }
}
