//! The queue tree, and the rules that hold between a queue and those above and below it.

use std::collections::HashSet;

use longshore_engine::{Config, Name, QueueConfig, QueueTemplate, Quota};

use super::access::acl;
use super::judge::Judge;
use super::limits::{self, Scope};
use super::pools;
use super::properties::{inherited_keys, properties};
use super::quotas::{Bounds, bounds, excess, max_applications};
use longshore_documents::report::{Problem, quoted};
use longshore_documents::tree::Node;

const KEYS: [&str; 10] = [
    "name",
    "parent",
    "queues",
    "resources",
    "maxapplications",
    "properties",
    "childtemplate",
    "submitacl",
    "adminacl",
    "limits",
];

/// A partition's queues, with what the checks of its placement rules need to know.
#[derive(Default)]
pub(super) struct Tree {
    pub root: QueueConfig,
    /// Properties that reach dynamic queues here and not under YuniKorn, if there are such queues.
    pub inherited_by_dynamic_queues: Vec<Problem>,
}

pub(super) fn tree(partition: &Node, judge: &mut Judge<'_>) -> Tree {
    if partition.get("queues").is_none() {
        let problem = partition.problem("the partition has no `queues`");
        judge.report.error(problem.fix("add `queues: [{name: root}]`"));
    }
    let is_root = |node: &Node| node.text_at("name").is_ok_and(|n| n.eq_ignore_ascii_case("root"));
    let mut reader = Reader { judge, partition, inherited_by_dynamic_queues: Vec::new() };
    let root = match reader.judge.report.or_default(partition.maps("queues")) {
        [root] if is_root(root) => {
            pools::read(Some(root), reader.judge);
            reader.queue(root, None).0
        }
        listed => {
            pools::read(None, reader.judge);
            reader.inserted_root(listed)
        }
    };
    Tree { root, inherited_by_dynamic_queues: reader.inherited_by_dynamic_queues }
}

struct Reader<'a, 'r> {
    judge: &'a mut Judge<'r>,
    partition: &'a Node,
    inherited_by_dynamic_queues: Vec<Problem>,
}

impl Reader<'_, '_> {
    fn inserted_root(&mut self, listed: &[Node]) -> QueueConfig {
        if let Some(second) = listed.iter().find(|node| matches!(node.text_at("name"), Ok("root")))
        {
            let problem = second.problem("`root` has siblings, so it becomes root.root");
            self.judge.report.warn(problem.fix("move the other queues into its `queues`"));
        }
        let mut root = QueueConfig::new("root");
        root.parent = true;
        let mut scope = Scope::new("root".into(), &root, None);
        root.limits = limits::limits(self.partition, &mut scope, self.judge);
        root.children = self.children(listed, &scope).0;
        root
    }

    /// The queue, and what it claims of its parent's guarantee.
    fn queue(&mut self, node: &Node, above: Option<&Scope<'_>>) -> (QueueConfig, Quota) {
        self.judge.keys(node, &KEYS);
        let mut queue = QueueConfig::new(self.name(node));
        let path =
            above.map_or(queue.name.to_string(), |above| format!("{}.{}", above.path, queue.name));
        let bounds = bounds(node, self.judge);
        (queue.max, queue.guaranteed) = (bounds.max.clone(), bounds.guaranteed.clone());
        queue.max_applications = max_applications(node, self.judge);
        queue.properties = properties(node, above.is_none(), self.judge);
        queue.submit_acl = acl(node, "submitacl", self.judge);
        queue.admin_acl = acl(node, "adminacl", self.judge);
        let listed = self.judge.report.or_default(node.maps("queues"));
        queue.parent = self.judge.report.or_default(node.flag("parent", false)) || above.is_none();
        queue.child_template = self.template(node, queue.parent || !listed.is_empty());
        if above.is_none() || (queue.parent && listed.is_empty()) {
            self.note_inheritance(node);
        }

        let mut scope = Scope::new(path, &queue, above);
        queue.limits = limits::limits(node, &mut scope, self.judge);
        match above {
            Some(above) => self.check_against(above, &scope, node, &bounds),
            None => self.complete_root(&mut queue, &mut scope, node, &bounds),
        }
        if !listed.is_empty() && scope.chain().count() >= Config::DEPTH_MAX {
            let cause = format!("the queue tree is more than {} levels deep", Config::DEPTH_MAX);
            self.judge.report.error(node.problem(cause));
            return (queue, Quota::new());
        }
        let (children, promised) = self.children(listed, &scope);
        queue.children = children;
        let max = scope.chain().fold(Quota::new(), |max, scope| max.tightest(&scope.max));
        for (bound, what) in [(&queue.guaranteed, "guarantee"), (&max, "maximum")] {
            if let Some(excess) = excess(&promised, bound) {
                let cause = format!(
                    "the queues below {} are guaranteed more in sum than its {what}: {excess}",
                    scope.path
                );
                self.judge.report.error(node.problem(cause).fix("lower their guarantees"));
                break;
            }
        }
        let claim = if queue.guaranteed.is_empty() { promised } else { queue.guaranteed.clone() };
        (queue, claim)
    }

    fn children(&mut self, listed: &[Node], scope: &Scope<'_>) -> (Vec<QueueConfig>, Quota) {
        let (mut children, mut promised, mut names) = (Vec::new(), Quota::new(), HashSet::new());
        for node in listed {
            let (child, claim) = self.queue(node, Some(scope));
            if !child.name.is_empty() && !names.insert(child.name.to_ascii_lowercase()) {
                let cause =
                    format!("{} has a second child named {}", scope.path, quoted(&child.name));
                self.judge.report.error(node.problem(cause).fix("rename it; case does not count"));
            }
            for (name, amount) in claim.iter() {
                let sum = promised.get(name).unwrap_or(0).saturating_add(amount);
                promised = promised.with(name, sum);
            }
            children.push(child);
        }
        (children, promised)
    }

    fn name(&mut self, queue: &Node) -> Name {
        let Some(node) = queue.get("name") else {
            self.judge.report.error(queue.problem("a queue needs a `name`"));
            return Name::default();
        };
        let Some(name) = self.judge.report.ok(node.name()) else { return Name::default() };
        if !QueueConfig::is_valid_name(&name) {
            let fix = match name.contains('.') {
                true => "a dot separates levels: put the second part in the first one's `queues`",
                false => "use 1 to 64 ASCII letters, digits and _:#/@-",
            };
            let problem = node.problem(format!("{} is not a legal queue name", quoted(&name)));
            self.judge.report.error(problem.fix(fix));
        }
        name
    }

    fn template(&mut self, queue: &Node, is_parent: bool) -> Option<QueueTemplate> {
        let keys = ["maxapplications", "properties", "resources"];
        let node = self.judge.section(queue, "childtemplate", &keys)?;
        let bounds = bounds(node, self.judge);
        let mut template = QueueTemplate::default();
        if let Some(excess) = excess(&bounds.guaranteed, &bounds.max) {
            let cause = format!("the template guarantees more than its maximum: {excess}");
            self.judge.report.warn(Problem::new(bounds.guaranteed_line, cause));
        }
        (template.max, template.guaranteed) = (bounds.max, bounds.guaranteed);
        template.max_applications = max_applications(node, self.judge);
        template.properties = properties(node, false, self.judge);
        if !is_parent {
            let problem = node.problem("`childtemplate` has no effect on a leaf");
            self.judge.report.warn(problem.fix("add `parent: true`"));
        }
        // A template with any property replaces the parent's, even if all it sets are defaults.
        let has_properties =
            node.map("properties").and_then(Node::entries).is_ok_and(|all| !all.is_empty());
        (is_parent && (has_properties || template != QueueTemplate::default())).then_some(template)
    }

    fn note_inheritance(&mut self, queue: &Node) {
        let template = queue.get("childtemplate").and_then(|template| template.get("properties"));
        for property in inherited_keys(queue) {
            if !template.is_some_and(|template| template.has(&property.key)) {
                let cause = format!(
                    "queues that placement creates inherit `{}`; under YuniKorn they do not",
                    property.key
                );
                let fix =
                    "set it in `childtemplate.properties` too, to the value that they should have";
                self.inherited_by_dynamic_queues.push(property.problem(cause).fix(fix));
            }
        }
    }

    fn complete_root(
        &mut self,
        root: &mut QueueConfig,
        scope: &mut Scope<'_>,
        node: &Node,
        bounds: &Bounds,
    ) {
        if root.name != "root" {
            self.judge.extension(node.problem("YuniKorn needs `root` in lower case"));
        }
        for line in [bounds.guaranteed_line, bounds.max_line].into_iter().filter(|&line| line > 0) {
            let problem =
                Problem::new(line, "root takes no resources: it is as large as the cluster");
            self.judge.report.error(problem.fix("remove them, or move them to a queue below root"));
        }
        if root.limits.is_empty() {
            root.limits = limits::limits(self.partition, scope, self.judge);
            return;
        }
        let mut scope = Scope::new("root".into(), root, None);
        let on_partition = limits::limits(self.partition, &mut scope, self.judge);
        if !on_partition.is_empty() && on_partition != root.limits {
            let problem = node.problem("root and its partition have different `limits`");
            self.judge.report.error(problem.fix("give them in one place"));
        }
    }

    fn check_against(&mut self, above: &Scope<'_>, own: &Scope<'_>, node: &Node, bounds: &Bounds) {
        let path = &own.path;
        let report = &mut self.judge.report;
        let over = |scope: &Scope<'_>| Some((excess(&bounds.max, &scope.max)?, scope.path.clone()));
        if let Some((excess, ancestor)) = above.chain().find_map(over) {
            let cause = format!("the maximum of {path} is above that of {ancestor}: {excess}");
            report.error(Problem::new(bounds.max_line, cause).fix("lower it, or leave it out"));
        }
        if let Some(excess) = excess(&bounds.guaranteed, &bounds.max) {
            let cause = format!("{path} is guaranteed more than its maximum: {excess}");
            report.error(Problem::new(bounds.guaranteed_line, cause));
        }
        if let Some(most) = above.max_applications
            && own.max_applications.is_none_or(|count| count > most)
        {
            let cause =
                format!("{path} may run more apps than {}, which allows {most}", above.path);
            let problem = node.get("maxapplications").unwrap_or(node).problem(cause);
            report.error(problem.fix(format!("give it a `maxapplications` from 1 to {most}")));
        }
    }
}
