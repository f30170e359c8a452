//! Names of users and groups: in ACLs, and in the filters of placement rules.

use std::fmt;

use longshore_engine::{Acl, Filter, Name, NameMatch};

use super::judge::Judge;
use longshore_documents::report::quoted;
use longshore_documents::tree::Node;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    User,
    Group,
}

/// Whether a queue configuration could name this user or group.
pub fn is_legal_subject(subject: &longshore_engine::Subject) -> bool {
    match subject {
        longshore_engine::Subject::User(name) => Subject::User.is_legal(name),
        longshore_engine::Subject::Group(name) => Subject::Group.is_legal(name),
    }
}

impl Subject {
    pub fn list_key(self) -> &'static str {
        if self == Self::User { "users" } else { "groups" }
    }

    pub fn is_legal(self, name: &str) -> bool {
        let (name, marks) = match self {
            Self::User => (name.strip_suffix('$').unwrap_or(name), ":#/_.@-"),
            Self::Group => (name, ":_.-"),
        };
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    }

    pub fn legal_form(self) -> &'static str {
        match self {
            Self::User => "a user's name is a letter or _, then letters, digits and :#/_.@-",
            Self::Group => "a group's name is a letter or _, then letters, digits and :_.-",
        }
    }

    /// Whether the name is legal. If not, it is ignored, with a warning.
    fn keeps(self, name: &str, place: &Node, judge: &mut Judge<'_>) -> bool {
        if !self.is_legal(name) {
            let fix = if name == "*" { "`*` works only on its own" } else { self.legal_form() };
            let cause = format!("{} is no legal {self} name, and is ignored", quoted(name));
            judge.report.warn(place.problem(cause).fix(fix));
        }
        self.is_legal(name)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::User { "user" } else { "group" })
    }
}

pub(super) fn acl(queue: &Node, key: &str, judge: &mut Judge<'_>) -> Acl {
    let Some(node) = queue.get(key) else { return Acl::default() };
    let text = judge.report.or_default(node.text());
    let (users, groups) = text.split_once(' ').unwrap_or((text, ""));
    if groups.contains(' ') {
        let problem = node.problem(format!("the ACL {} has more than one space", quoted(text)));
        judge.report.error(problem.fix("write users, one space, then groups: `ann,raj ml,ops`"));
        return Acl::default();
    }
    if users == "*" || groups == "*" || text.trim() == "*" {
        return Acl::everyone();
    }
    if users.ends_with(',') && !groups.is_empty() {
        let cause = format!("{} follows a space, so it names groups, not users", quoted(groups));
        judge.report.warn(node.problem(cause).fix("remove the space after the comma"));
    }
    let mut names = |list: &str, subject: Subject, dropped_by_yunikorn: &[char]| {
        let mut names = Vec::new();
        for name in list.split(',').filter(|name| !name.is_empty()) {
            if !subject.keeps(name, node, judge) {
                continue;
            }
            if name.contains(dropped_by_yunikorn) {
                let cause = format!("the ACL admits {}; YuniKorn drops that name", quoted(name));
                judge.differs(node.problem(cause));
            }
            names.push(name.into());
        }
        names
    };
    let users = names(users, Subject::User, &[':', '#', '/']);
    Acl { everyone: false, users, groups: names(groups, Subject::Group, &[':', '.']) }
}

pub(super) fn filter(rule: &Node, judge: &mut Judge<'_>) -> Filter {
    let Some(node) = judge.section(rule, "filter", &["type", "users", "groups"]) else {
        return Filter::default();
    };
    let mut deny = false;
    if let Some(kind) = node.get("type").filter(|kind| !matches!(kind.text(), Ok(""))) {
        deny = judge.report.or_default(kind.choice(&[("allow", false), ("deny", true)]));
        if deny && !matches!(kind.text(), Ok("deny")) {
            let cause = "this filter denies; YuniKorn lets it allow, since it has capitals";
            judge.differs(kind.problem(cause).fix("write `deny`"));
        }
    }
    let [users, groups] = [Subject::User, Subject::Group].map(|who| name_match(node, who, judge));
    let filter = Filter { deny, users, groups };
    let lists_names =
        ["users", "groups"].iter().any(|key| node.list(key).is_ok_and(|l| !l.is_empty()));
    if lists_names && filter == (Filter { deny, ..Filter::default() }) {
        // Names were listed and all were ignored. That matches nobody, and no lists match all.
        return Filter { users: NameMatch::names(vec![Name::default()]), ..filter };
    }
    filter
}

fn name_match(filter: &Node, subject: Subject, judge: &mut Judge<'_>) -> NameMatch {
    let items = judge.report.or_default(filter.list(subject.list_key()));
    let mut names = Vec::new();
    for item in items {
        let Some(name) = judge.report.ok(item.name()) else { continue };
        if items.len() > 1 {
            names.extend(subject.keeps(&name, item, judge).then_some(name));
        } else if name.contains(['^', '$', '*', '+', '?', '(', ')', '[', '{', '}', '|']) {
            let fix = "a list of one is a regular expression; `.*` matches every name";
            let pattern = NameMatch::pattern(&name).map_err(|error| item.problem(error).fix(fix));
            return judge.report.or_default(pattern);
        } else if subject.is_legal(&name) {
            names.push(name);
        } else {
            let cause = format!("{} is neither a {subject} name nor an expression", quoted(&name));
            judge.report.error(item.problem(cause).fix(subject.legal_form()));
        }
    }
    NameMatch::names(names)
}
