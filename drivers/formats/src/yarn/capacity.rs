//! The queue tree of `capacity-scheduler.xml`.

use std::collections::HashSet;

use longshore_engine::{Acl, AppOrder, Config, Limit, Name, PreemptionPolicy, QueueConfig};

use super::mappings::placement_rules;
use super::properties::Properties;
use super::share::{Capacity, Share};
use longshore_documents::report::{Parsed, Problem, Report, quoted};
use longshore_documents::tree::Node;

/// YARN lets percentages miss 100 by this much.
const PERCENT_TOLERANCE: f64 = 0.05;

pub(crate) fn config(mut properties: Properties, report: &mut Report) -> Config {
    let errors = report.error_count();
    let mut config = Config::with_queues(Vec::new());
    let mut reader = Reader { properties: &mut properties, report, parallel_apps: None };
    reader.parallel_apps = reader.count("max-parallel-apps");
    config.root = reader.queue("root", &Share::whole(), &Share::whole());
    let overall = reader.count("maximum-applications");
    config.root.max_applications = config.root.max_applications.into_iter().chain(overall).min();
    config.root.limits = reader.user_limits();
    config.preemption =
        reader.flag("yarn.resourcemanager.scheduler.monitor.enable").unwrap_or(false);
    for root_capacity in ["root.capacity", "root.maximum-capacity"] {
        properties.take_if_is(root_capacity, "100");
    }
    config.placement_rules = placement_rules(&mut properties, &config.root, report);
    if let Some(line) = properties.unused().map(|property| property.line).min() {
        let names: Vec<&str> = properties.unused().map(|property| property.key.as_str()).collect();
        report
            .warn(Problem::new(line, format!("not carried over from YARN: {}", names.join(", "))));
    }
    if report.error_count() == errors {
        report.ok(config.validate().map_err(|error| Problem::new(0, error)));
    }
    config
}

struct Reader<'a> {
    properties: &'a mut Properties,
    report: &'a mut Report,
    /// What a queue takes that has no `max-parallel-apps` of its own.
    parallel_apps: Option<u64>,
}

impl Reader<'_> {
    fn queue(&mut self, path: &str, guaranteed: &Share, max: &Share) -> QueueConfig {
        let key = |name: &str| format!("{path}.{name}");
        let mut queue = QueueConfig::new(path.rsplit('.').next().unwrap_or(path));
        let is_root = path == "root";
        if !is_root {
            queue.guaranteed = guaranteed.amounts.clone();
            queue.guaranteed_fraction = guaranteed.fraction.filter(|&fraction| fraction > 0.0);
            queue.max = max.amounts.clone();
            queue.max_fraction = max.fraction.filter(|&fraction| fraction < 1.0);
        }
        queue.submit_acl = self.acl(&key("acl_submit_applications"), is_root);
        queue.admin_acl = self.acl(&key("acl_administer_queue"), is_root);
        let parallel = self.count(&key("max-parallel-apps")).or(self.parallel_apps);
        queue.max_applications =
            parallel.into_iter().chain(self.count(&key("maximum-applications"))).min();
        queue.properties.preemption_policy =
            self.flag(&key("disable_preemption")).map(|disabled| {
                if disabled { PreemptionPolicy::Disabled } else { PreemptionPolicy::Default }
            });
        self.properties.take_if_is(&key("state"), "running");
        self.properties.take_if_is(&key("user-limit-factor"), "-1");
        let creates = ["auto-create-child-queue.enabled", "auto-queue-creation-v2.enabled"];
        queue.parent = creates.map(|name| self.flag(&key(name))).contains(&Some(true));
        if let Some(list) = self.properties.take(&key("queues")) {
            let children = self.children(path, &list, guaranteed, max);
            queue.children = self.report.or_default(children);
        } else if let Some(order) = self.properties.take(&key("ordering-policy")) {
            let fifo = AppOrder::Fifo;
            let orders = [
                ("fifo", fifo),
                ("fair", AppOrder::Fair),
                ("fifo-with-partitions", fifo),
                ("fifo-for-pending-apps", fifo),
            ];
            queue.properties.app_order = self.report.ok(order.choice(&orders));
        }
        queue
    }

    fn children(
        &mut self,
        path: &str,
        list: &Node,
        guaranteed: &Share,
        max: &Share,
    ) -> Parsed<Vec<QueueConfig>> {
        if path.split('.').count() >= Config::DEPTH_MAX {
            return Err(list.problem(format!(
                "the queue tree is more than {} levels deep",
                Config::DEPTH_MAX
            )));
        }
        let (mut seen, mut capacities) = (HashSet::new(), Vec::new());
        for name in list.text()?.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            if !QueueConfig::is_valid_name(name) || !seen.insert(name.to_ascii_lowercase()) {
                let problem =
                    list.problem(format!("{} cannot name a queue below {path}", quoted(name)));
                return Err(problem
                    .fix("use 1 to 64 letters, digits and _:#/@-, unique in any letter case"));
            }
            let path = format!("{path}.{name}");
            let capacity = self.capacity(&format!("{path}.capacity"));
            if capacity.is_none() {
                self.report.warn(
                    list.problem(format!("{path} has no capacity, so it is guaranteed nothing")),
                );
            }
            capacities.push((path, capacity.unwrap_or(Capacity::Percent(0.0))));
        }
        let (mut percents, mut weights) = (0.0, 0.0);
        for (_, capacity) in &capacities {
            match capacity {
                Capacity::Percent(percent) => percents += percent,
                Capacity::Weight(weight) => weights += weight,
                Capacity::Absolute(_) => {}
            }
        }
        let sum = format!(
            "the capacities below {path} add up to {}%",
            (percents * 1e3_f64).round() / 1e3
        );
        if percents > 100.0 + PERCENT_TOLERANCE {
            self.report.error(list.problem(sum).fix("make them add up to 100"));
        } else if percents > 0.0 && percents < 100.0 - PERCENT_TOLERANCE && weights == 0.0 {
            self.report.warn(list.problem(sum + ", and the rest is guaranteed to nobody"));
        }
        let child = |(path, capacity): (String, Capacity)| {
            let own = match capacity {
                Capacity::Percent(percent) => guaranteed.times(percent / 100.0),
                Capacity::Weight(0.0) => Share::default(),
                // Weights divide what the percentages of their siblings leave.
                Capacity::Weight(weight) => {
                    guaranteed.times((1.0 - percents / 100.0).max(0.0) * weight / weights)
                }
                Capacity::Absolute(amounts) => Share { fraction: None, amounts },
            };
            let own_max = self.maximum(&path, max);
            self.queue(&path, &own, &own_max)
        };
        Ok(capacities.into_iter().map(child).collect())
    }

    fn maximum(&mut self, path: &str, parent: &Share) -> Share {
        let name = format!("{path}.maximum-capacity");
        self.properties.take_if_is(&name, "-1");
        let Some(node) = self.properties.take(&name) else { return parent.clone() };
        match self.report.ok(Capacity::read(&node)) {
            Some(Capacity::Percent(percent)) => parent.times(percent / 100.0),
            Some(Capacity::Absolute(amounts)) => {
                Share { amounts: amounts.tightest(&parent.amounts), ..*parent }
            }
            Some(Capacity::Weight(_)) => {
                self.report.error(node.problem(format!("`{name}` cannot be a weight")));
                parent.clone()
            }
            None => parent.clone(),
        }
    }

    /// After an error, a capacity of nothing.
    fn capacity(&mut self, name: &str) -> Option<Capacity> {
        let read = Capacity::read(&self.properties.take(name)?);
        Some(self.report.ok(read).unwrap_or(Capacity::Percent(0.0)))
    }

    fn acl(&mut self, name: &str, is_root: bool) -> Acl {
        let Some(node) = self.properties.take_untrimmed(name) else {
            return if is_root { Acl::everyone() } else { Acl::default() };
        };
        let text = node.text().unwrap_or_default();
        let (users, groups) = text.split_once(' ').unwrap_or((text, ""));
        let names = |list: &str| -> Vec<Name> {
            list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Name::from).collect()
        };
        match [users, groups].iter().any(|list| list.trim() == "*") {
            true => Acl::everyone(),
            false => Acl { everyone: false, users: names(users), groups: names(groups) },
        }
    }

    fn user_limits(&mut self) -> Vec<Limit> {
        let user_of = |node: &Node| {
            let user = node.key.strip_prefix("user.")?.strip_suffix(".max-parallel-apps")?;
            Some((Name::from(user), node.key.clone()))
        };
        let mut users: Vec<(Name, Name)> = self.properties.unused().filter_map(user_of).collect();
        users.push(("*".into(), "user.max-parallel-apps".into()));
        let limit = |(user, property): (Name, Name)| {
            let mut limit = Limit::default();
            (limit.users, limit.max_applications) = (vec![user], Some(self.count(&property)?));
            Some(limit)
        };
        users.into_iter().filter_map(limit).collect()
    }

    fn count(&mut self, name: &str) -> Option<u64> {
        self.properties.take_if_is(name, "-1");
        self.report.ok(self.properties.take(name)?.big_count())
    }

    fn flag(&mut self, name: &str) -> Option<bool> {
        self.report.ok(self.properties.take(name)?.boolean())
    }
}
