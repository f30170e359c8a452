//! The accounts of one queue: its subtree as a whole, and each user and group within it.
//!
//! Users and groups are counted even where nothing limits them, since a reload may.

use std::fmt;

use foldhash::HashMap;
use longshore_engine::{Name, QueueLimits, Quota, Resources, Subject};

use super::forget;
use super::ledger::{Ledger, growing, shown};
use crate::violation::{Findings, broken};

const WILDCARD: &str = "*";

/// Whom an app's holdings count against, at every level of its path.
#[derive(Debug)]
pub(crate) struct Owner {
    user: Name,
    group: Option<Name>,
}

impl Owner {
    pub fn new(user: &Name, group: Option<&Name>) -> Self {
        Self { user: user.clone(), group: group.cloned() }
    }

    pub fn in_group(&self, group: Option<&Name>) -> Self {
        Self::new(&self.user, group)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Account {
    pub held: Ledger,
    /// Apps that count against `max_applications`.
    pub slots: u64,
}

/// What one allocation added to the accounts on its path.
pub(crate) struct Growth<'a> {
    pub app: &'a str,
    pub ask: &'a str,
    pub request: &'a Resources,
    /// The placeholder that it replaced.
    pub freed: Option<&'a Resources>,
    pub needs_slot: bool,
}

#[derive(Debug, Default)]
struct Cap {
    max: Quota,
    max_applications: Option<u64>,
}

#[derive(Debug, Default)]
pub(crate) struct Accounts {
    pub total: Account,
    users: HashMap<Name, Account>,
    groups: HashMap<Name, Account>,
    cap: Cap,
    user_caps: HashMap<Name, Cap>,
    /// Here `*` is a name like any other: it covers the apps that are charged to `*`.
    group_caps: HashMap<Name, Cap>,
}

impl Accounts {
    pub fn clear_limits(&mut self) {
        self.cap = Cap::default();
        self.user_caps.clear();
        self.group_caps.clear();
    }

    pub fn set_limits(&mut self, limits: &QueueLimits) {
        self.clear_limits();
        self.cap = Cap { max: limits.max.clone(), max_applications: limits.max_applications };
        for limit in &limits.limits {
            let cap = Cap { max: limit.max.clone(), max_applications: limit.max_applications };
            match &limit.subject {
                Subject::User(user) => self.user_caps.insert(user.clone(), cap),
                Subject::Group(group) => self.group_caps.insert(group.clone(), cap),
            };
        }
    }

    /// Makes one change to every account here that covers `owner`.
    pub fn post(&mut self, owner: &Owner, change: &impl Fn(&mut Account)) {
        change(&mut self.total);
        let group = owner.group.as_ref().map(|group| (&mut self.groups, group));
        for (accounts, name) in [(&mut self.users, &owner.user)].into_iter().chain(group) {
            let account = accounts.entry(name.clone()).or_default();
            change(account);
            if account.slots == 0 && account.held.is_zero() {
                forget(accounts, name);
            }
        }
    }

    pub fn check(&self, path: &str, owner: &Owner, growth: &Growth<'_>, findings: &mut Findings) {
        let Owner { user, group } = owner;
        self.cap.check(&self.total, format_args!("queue {path}"), growth, findings);
        if let Some(cap) = self.user_caps.get(user).or_else(|| self.user_caps.get(WILDCARD))
            && let Some(account) = self.users.get(user)
        {
            cap.check(account, format_args!("user {user} in {path}"), growth, findings);
        }
        if let Some(group) = group
            && let Some((cap, account)) = self.group_caps.get(group).zip(self.groups.get(group))
        {
            cap.check(account, format_args!("group {group} in {path}"), growth, findings);
        }
    }
}

impl Cap {
    fn check(
        &self,
        account: &Account,
        whose: fmt::Arguments<'_>,
        growth: &Growth<'_>,
        findings: &mut Findings,
    ) {
        let Growth { app, ask, request, freed, needs_slot } = *growth;
        for resource in growing(request, freed) {
            let Some(max) = self.max.get(resource) else { continue };
            let used = account.held.get(resource);
            if used > max.into() {
                let (used, max) = (shown(resource, used), shown(resource, max));
                broken!(
                    findings,
                    NoOvercommit,
                    "{app}/{ask} takes {whose} to {resource}={used}, over its max of {max}"
                );
            }
        }
        if let Some(max) = self.max_applications
            && needs_slot
            && account.slots > max
        {
            let slots = account.slots;
            broken!(
                findings,
                NoOvercommit,
                "{app}/{ask} takes {whose} to {slots} running apps, over its max of {max}"
            );
        }
    }
}
