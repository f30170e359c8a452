//! What waits in the order: an ask, or the placeholders that a gang still needs.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use crate::commit::Together;
use crate::model::{Resources, Shape, ShapeId, Time};
use crate::state::{Ask, AskRecord};
use crate::sync::{Counter, Guard};

#[derive(Clone)]
pub(crate) enum Demand {
    Ask(Ask, Arc<Shape>),
    Gang(Arc<GangDemand>),
}

pub(crate) struct GangDemand {
    /// Waiting placeholders with their equals, the largest shape first, and those that have affinity
    /// after those that they may need. No group is empty.
    groups: Vec<(Arc<Shape>, Vec<Ask>)>,
    total: Resources,
    /// The highest among the real asks that wait for it.
    priority: i32,
    /// The longest among those asks, once all of them are there and have one.
    estimate: Option<Duration>,
    may_preempt: bool,
    /// That of its app, from before its placeholders were listed.
    app_generation: u64,
    filed: Counter,
}

/// A demand's place among those of its app. The smallest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AskRank {
    pub priority: Reverse<i32>,
    pub created: Time,
    pub id: u64,
}

impl AskRank {
    #[inline]
    pub fn of(ask: &AskRecord) -> Self {
        let priority = if ask.ranks_first.get() { i32::MAX } else { ask.priority };
        Self { priority: Reverse(priority), created: ask.created, id: ask.id }
    }
}

/// Demands of one kind fit the same room: each shape with its count.
pub(crate) type Kind = SmallVec<[(ShapeId, usize); 1]>;

/// Equal asks within a demand.
pub(crate) type Group<'a> = (&'a Arc<Shape>, &'a [Ask]);

impl GangDemand {
    /// `members` are the real asks that wait for these placeholders.
    pub fn new<'a>(
        placeholders: impl Iterator<Item = Ask>,
        members: impl Iterator<Item = &'a Ask> + Clone,
        app_generation: u64,
    ) -> Option<Self> {
        let (mut groups, mut positions) =
            (Vec::<(Arc<Shape>, Vec<Ask>)>::new(), HashMap::default());
        let guard = &Guard::pin();
        for ask in placeholders {
            let is_alike = |(shape, others): &(Arc<Shape>, Vec<Ask>)| {
                (shape.id, others[0].role, others[0].identity(guard))
                    == (ask.submitted_shape.id, ask.role, ask.identity(guard))
            };
            let at = match groups.last() {
                Some(last) if is_alike(last) => groups.len() - 1,
                _ => *positions
                    .entry((ask.submitted_shape.id, ask.group(), ask.identity(guard).cloned()))
                    .or_insert(groups.len()),
            };
            if at == groups.len() {
                groups.push((Arc::clone(&ask.submitted_shape), Vec::new()));
            }
            groups[at].1.push(ask);
        }
        groups.sort_by_key(|(shape, asks)| {
            let [cpu, memory, gpu, _] = *shape.request.inline();
            let size = (shape.required_node().is_some(), !shape.has_affinity(), gpu, cpu, memory);
            (Reverse(size), asks[0].group())
        });
        let shapes = || groups.iter().flat_map(|(shape, asks)| asks.iter().map(move |_| shape));
        let complete = members.clone().count() >= shapes().count();
        let longest =
            members.clone().try_fold(Duration::ZERO, |most, ask| Some(ask.estimate()?.max(most)));
        (!groups.is_empty()).then(|| Self {
            total: shapes().fold(Resources::new(), |sum, shape| sum.plus(&shape.request)),
            priority: members.clone().map(|ask| ask.priority).max().unwrap_or(0),
            estimate: longest.filter(|_| complete),
            may_preempt: members.clone().all(|ask| ask.may_preempt),
            app_generation,
            filed: Counter::default(),
            groups: groups.clone(),
        })
    }
}

impl Demand {
    /// The ask, or a gang's first placeholder.
    #[inline]
    pub fn lead(&self) -> &Ask {
        match self {
            Self::Ask(ask, _) => ask,
            Self::Gang(gang) => &gang.groups[0].1[0],
        }
    }

    /// The ask's id, or for a gang its app's, which stays the same as placeholders come and go.
    #[inline]
    pub fn id(&self) -> u64 {
        if self.is_gang() { self.lead().app.id } else { self.lead().id }
    }

    #[inline]
    pub fn is_gang(&self) -> bool {
        matches!(self, Self::Gang(_))
    }

    pub fn groups(&self) -> SmallVec<[Group<'_>; 1]> {
        match self {
            Self::Ask(ask, shape) => smallvec![(shape, std::slice::from_ref(ask))],
            Self::Gang(gang) => {
                gang.groups.iter().map(|(shape, asks)| (shape, &asks[..])).collect()
            }
        }
    }

    /// How many asks it has.
    pub fn len(&self) -> usize {
        self.groups().iter().map(|(_, asks)| asks.len()).sum()
    }

    pub fn kind(&self) -> Kind {
        self.groups().iter().map(|(shape, asks)| (shape.id, asks.len())).collect()
    }

    #[inline]
    pub fn total(&self) -> &Resources {
        match self {
            Self::Ask(_, shape) => &shape.request,
            Self::Gang(gang) => &gang.total,
        }
    }

    #[inline]
    pub fn rank(&self) -> AskRank {
        match self {
            Self::Ask(ask, _) => AskRank::of(ask),
            Self::Gang(gang) => {
                let app = &self.lead().app;
                AskRank { priority: Reverse(gang.priority), created: app.created(), id: app.id }
            }
        }
    }

    #[inline]
    pub fn estimate(&self) -> Option<Duration> {
        match self {
            Self::Ask(ask, _) => ask.estimate(),
            Self::Gang(gang) => gang.estimate,
        }
    }

    #[inline]
    pub fn ends(&self, now: Time) -> Time {
        self.estimate().map_or(Time::NEVER, |estimate| now + estimate)
    }

    /// As it was submitted, which its rank may exceed.
    pub fn priority(&self) -> i32 {
        match self {
            Self::Ask(ask, _) => ask.priority,
            Self::Gang(gang) => gang.priority,
        }
    }

    /// That of its app, when the demand was read from it.
    pub fn app_generation(&self) -> u64 {
        match self {
            Self::Ask(ask, _) => ask.app.record.load(&Guard::pin()).generation,
            Self::Gang(gang) => gang.app_generation,
        }
    }

    pub fn together(&self) -> Together {
        if self.is_gang() { Together::AsGang(self.estimate()) } else { Together::ForSpeed }
    }

    pub fn may_preempt(&self) -> bool {
        match self {
            Self::Ask(ask, _) => ask.may_preempt,
            Self::Gang(gang) => gang.may_preempt,
        }
    }

    /// Whether a rule could ever bear on it.
    pub fn is_known_to_rules(&self) -> bool {
        self.groups().iter().any(|(shape, asks)| shape.rules().is_some() || asks[0].has_identity())
    }

    #[inline]
    pub fn has_topology(&self) -> bool {
        match self {
            Self::Ask(ask, _) => ask.has_topology(),
            Self::Gang(gang) => gang.groups.iter().any(|(_, asks)| asks[0].has_topology()),
        }
    }

    /// Whether a topology does more than prefer.
    pub fn requires_domains(&self) -> bool {
        self.groups().iter().any(|(_, asks)| match asks[0].topologies() {
            [Some(whole), Some(own)] => whole.required.is_some() || own.depths().binding() > 0,
            [whole, own] => whole.or(own).is_some_and(|it| it.depths().binding() > 0),
        })
    }

    /// Whether it is a single ask that can run on only one node.
    #[inline]
    pub fn is_pinned(&self) -> bool {
        matches!(self, Self::Ask(_, shape) if shape.required_node().is_some())
    }

    /// The order's note of the lane that it is in.
    #[inline]
    pub fn filed(&self) -> &Counter {
        match self {
            Self::Ask(ask, _) => &ask.filed,
            Self::Gang(gang) => &gang.filed,
        }
    }
}
