//! Who may submit, and to which queue an app goes.

use regex_lite::Regex;

use super::{Error, Name};

/// Who is admitted. The default admits nobody.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Acl {
    /// Admits all users.
    pub everyone: bool,
    /// Admits these users.
    pub users: Vec<Name>,
    /// Admits the members of these groups.
    pub groups: Vec<Name>,
}

impl Acl {
    /// The ACL `*`.
    pub fn everyone() -> Self {
        Self { everyone: true, ..Self::default() }
    }

    pub(crate) fn admits(&self, user: &Name, groups: &[Name]) -> bool {
        self.everyone
            || self.users.contains(user)
            || groups.iter().any(|group| self.groups.contains(group))
    }
}

/// One way to find an app's queue. Rules are tried in order, once, on submission.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlacementRule {
    /// Where the queue's name comes from.
    pub source: QueueSource,
    /// Whether a queue that does not exist is created.
    pub create: bool,
    /// Finds the queue under which a relative name goes. Without it, that is the root.
    pub parent: Option<Box<PlacementRule>>,
    /// Which users the rule applies to.
    pub filter: Filter,
}

impl PlacementRule {
    /// A rule for all users that creates no queue.
    pub fn new(source: QueueSource) -> Self {
        Self { source, create: false, parent: None, filter: Filter::default() }
    }

    /// This rule, creating the queue that it names.
    #[must_use]
    pub fn creating(self) -> Self {
        Self { create: true, ..self }
    }
}

/// Where a placement rule gets a queue's name. A name that starts with `root.` is a full path.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum QueueSource {
    /// The queue that the app asks for.
    Provided,
    /// The user's name.
    User,
    /// The user's first group.
    PrimaryGroup,
    /// The first of the user's other groups for which a queue exists.
    SecondaryGroup,
    /// The value of this tag of the app.
    Tag(Name),
    /// This name, in which dots separate levels.
    Fixed(Name),
}

/// Limits a placement rule to some users. The default passes all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Passes those who do not match, instead of those who do.
    pub deny: bool,
    /// Matches the user's name.
    pub users: NameMatch,
    /// Matches any of the user's groups.
    pub groups: NameMatch,
}

impl Filter {
    pub(crate) fn passes(&self, user: &Name, groups: &[Name]) -> bool {
        let matched = (self.users.is_empty() && self.groups.is_empty())
            || self.users.matches(user)
            || groups.iter().any(|group| self.groups.matches(group));
        matched != self.deny
    }
}

/// A list of names, or a regular expression. The default is the empty list.
#[derive(Clone, Debug, Default)]
pub struct NameMatch {
    names: Vec<Name>,
    pattern: Option<Regex>,
}

impl NameMatch {
    /// The names that it lists.
    pub fn listed(&self) -> &[Name] {
        &self.names
    }

    /// Its regular expression, if it is one.
    pub fn expression(&self) -> Option<&str> {
        self.pattern.as_ref().map(Regex::as_str)
    }

    /// Matches exactly these names.
    pub fn names(names: Vec<Name>) -> Self {
        Self { names, pattern: None }
    }

    /// Matches the names in which the expression is found anywhere.
    pub fn pattern(expression: &str) -> Result<Self, Error> {
        let pattern = Regex::new(expression).map_err(|cause| {
            Error::invalid(format!("{expression:?}"), format!("is no regular expression: {cause}"))
        })?;
        Ok(Self { names: Vec::new(), pattern: Some(pattern) })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.names.is_empty() && self.pattern.is_none()
    }

    fn matches(&self, name: &Name) -> bool {
        self.names.contains(name) || self.pattern.as_ref().is_some_and(|p| p.is_match(name))
    }
}

impl PartialEq for NameMatch {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
            && self.pattern.as_ref().map(Regex::as_str) == other.pattern.as_ref().map(Regex::as_str)
    }
}
