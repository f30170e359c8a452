//! The whole answer to "why does it wait?". `Display` gives the one text that every outlet shows.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::time::optional_seconds;
use super::{DecayedShare, Name, Resources, Time, Wait};

/// Why an ask or an app waits, who is in its way, and for how long.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The main reason.
    pub wait: Wait,
    /// The waiting apps of its own queue that rank above its app.
    pub apps_ahead: usize,
    /// Who has what it lacks. `None` if nobody's leaving would help.
    pub holders: Option<Holders>,
    /// Why its queue's guarantee does not get it room, if its queue has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guarantee: Option<Unclaimed>,
    /// The past use that orders its user and its queues, from the leaf up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decayed_shares: Vec<DecayedShare>,
    /// Whether room or quota is reserved for it.
    pub has_reservation: bool,
    /// When estimates say that its reservation will be complete.
    pub start: Option<Time>,
    /// The time from the snapshot to `start`. Zero if a task has overrun its estimate.
    #[serde(with = "optional_seconds")]
    pub starts_in: Option<Duration>,
}

/// The apps that hold one resource under a limit, on reserved nodes, or else in the whole cluster.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Holders {
    /// The resource. `None` stands for places under a cap on running apps.
    pub resource: Option<Name>,
    /// The few that hold the most.
    pub largest: Vec<Holder>,
    /// How many more hold some.
    pub others: usize,
}

/// One app that is in the way, or the part of it that has one owner.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Holder {
    /// Its id.
    pub app: Name,
    /// The [owner](crate::Identity::owner) of those asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Name>,
    /// Its queue.
    pub queue: Name,
    /// What it holds, in the stored units of [`Resources`].
    pub amount: i64,
}

/// Why a guarantee does not make room for an ask or a gang.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unclaimed {
    /// The queue would pass its guarantee in a resource that is short. Amounts are in stored units.
    #[non_exhaustive]
    #[allow(missing_docs, reason = "the variant's text covers its fields")]
    Exceeded { queue: Name, resource: Name, guaranteed: i64, used: i64 },
    /// Preemption is switched off or paused.
    PreemptionOff,
    /// The ask has opted out of preempting.
    MayNotPreempt,
    /// It has not yet waited for its queue's delay.
    Delay,
    /// Work that it could evict has not had its minimum run time. The first will have at `until`.
    #[non_exhaustive]
    #[allow(missing_docs, reason = "the variant's text covers its fields")]
    Protected {
        until: Time,
        #[serde(with = "optional_seconds")]
        ends_in: Option<Duration>,
    },
    /// What would make room is within its own guarantee, of a higher priority or behind a fence.
    NoVictims,
}

impl fmt::Display for Unclaimed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exceeded { queue, resource, guaranteed, used } => {
                let [all, used] =
                    [guaranteed, used].map(|it| Resources::display_amount(resource, *it));
                write!(
                    f,
                    "it would pass the guarantee of {queue}, which uses {used} of {all} {resource}"
                )
            }
            Self::PreemptionOff => f.write_str("it is guaranteed, but preemption is off"),
            Self::MayNotPreempt => f.write_str("it is guaranteed, but may not preempt"),
            Self::Delay => f.write_str("it is guaranteed, and may preempt after its queue's delay"),
            Self::Protected { ends_in, .. } => write!(
                f,
                "work that it could evict has a minimum run time, which ends in {}",
                roughly(ends_in.unwrap_or_default())
            ),
            Self::NoVictims => {
                f.write_str("it is guaranteed, but no work that it may evict would make room")
            }
        }
    }
}

impl Explanation {
    /// The answer to "when will it start?": a time, or why there is none.
    pub fn outlook(&self) -> String {
        let text = match (self.starts_in, &self.wait) {
            (Some(Duration::ZERO), _) => "when an overdue task ends",
            (Some(span), _) => return format!("in {}", roughly(span)),
            (None, Wait::Turn) => "in the next round",
            (None, Wait::Paused { .. }) => "when its queue is resumed",
            _ if self.has_reservation => "unknown, as the work in its way has no estimate",
            (None, Wait::QuotaReserved { .. }) => "unknown, as it goes after a reservation",
            _ if self.holders.is_some() || self.wait.nodes().is_some_and(|it| it.reserved > 0) => {
                "unknown until room is reserved for it"
            }
            _ => "unknown, as no task's end would make room for it",
        };
        text.into()
    }
}

impl From<Wait> for Explanation {
    fn from(wait: Wait) -> Self {
        Self {
            wait,
            apps_ahead: 0,
            holders: None,
            guarantee: None,
            decayed_shares: Vec::new(),
            has_reservation: false,
            start: None,
            starts_in: None,
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.wait.fmt(f)?;
        match self.apps_ahead {
            0 => {}
            1 => f.write_str("; 1 app is ahead")?,
            count => write!(f, "; {count} apps are ahead")?,
        }
        if let Some(holders) = &self.holders {
            write!(f, "; {holders}")?;
        }
        if let Some(guarantee) = &self.guarantee {
            write!(f, "; {guarantee}")?;
        }
        for (position, DecayedShare { queue, user, share }) in
            self.decayed_shares.iter().enumerate()
        {
            let (lead, owner) = (
                if position == 0 { "; decayed share:" } else { "," },
                user.as_ref().unwrap_or(queue),
            );
            write!(
                f,
                "{lead} {}{owner} {:.1}%",
                if user.is_some() { "user " } else { "" },
                share * 100.0
            )?;
        }
        match self.starts_in {
            None => Ok(()),
            Some(Duration::ZERO) => f.write_str("; it should start when an overdue task ends"),
            Some(span) => write!(f, "; it should start in {}", roughly(span)),
        }
    }
}

fn roughly(span: Duration) -> String {
    match span.as_secs_f64().ceil() as u64 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds.div_ceil(60)),
        seconds => format!("{:.1} h", seconds as f64 / 3600.0),
    }
}

impl fmt::Display for Holders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.resource {
            Some(resource) => write!(f, "{resource} is held by ")?,
            None => f.write_str("running: ")?,
        }
        for (position, Holder { app, owner, amount, .. }) in self.largest.iter().enumerate() {
            let name = owner.as_ref().unwrap_or(app);
            write!(f, "{}{name}", if position == 0 { "" } else { ", " })?;
            if let Some(resource) = &self.resource {
                write!(f, " ({})", Resources::display_amount(resource, *amount))?;
            }
        }
        match self.others {
            0 => Ok(()),
            others => write!(f, " and {others} more"),
        }
    }
}
