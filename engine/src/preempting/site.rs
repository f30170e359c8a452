//! One node within a plan: what has left it, and which members it is to take.

use std::sync::Arc;

use super::Victim;
use crate::cluster::NodeView;
use crate::model::{Room, Shape, Ticket, Time, Want, fit, lacks};
use crate::state::Ask;

pub(super) type Member<'a> = (&'a Ask, &'a Arc<Shape>);

#[derive(Clone)]
pub(super) struct Site<'a> {
    pub view: NodeView<'a>,
    /// Without the plan's victims, and without its members.
    room: Room,
    pub members: Vec<Member<'a>>,
    /// The reservations that are no obstacle.
    passes: &'a [Ticket],
}

impl<'a> Site<'a> {
    pub fn new(view: NodeView<'a>, room: Room, passes: &'a [Ticket]) -> Self {
        Self { view, room, members: Vec::new(), passes }
    }

    /// Fails, and changes nothing, if the victim is newer than what is known of the node.
    pub fn evict(&mut self, victim: &Victim) -> bool {
        let mut room = self.room.clone();
        let known = victim.loads_on(self.view.node).all(|load| {
            let has = room.has(load);
            has.then(|| room.remove(load));
            has
        });
        if known {
            self.room = room;
        }
        known
    }

    pub fn spare(&mut self, victim: &Victim) {
        victim.loads_on(self.view.node).for_each(|load| self.room.add(load));
    }

    /// Whether one more member fits.
    pub fn takes(&self, shape: &Shape) -> bool {
        let (room, seated) = self.filled();
        seated == self.members.len() && fit(self.view.spec, &room, self.want(shape)).is_ok()
    }

    /// The resources for want of which one more member does not fit, also as the node's pools count them.
    pub fn lacking<'s>(&self, shape: &'s Shape) -> Vec<&'s str>
    where
        'a: 's,
    {
        let (room, want) = (self.filled().0, self.want(shape));
        let names = shape.request.iter().map(|(name, _)| name);
        let (node, lacking) =
            (self.view.spec, names.filter(|name| lacks(self.view.spec, &room, want, name)));
        lacking.flat_map(|name| [name].into_iter().chain(node.pools.meters_of(name))).collect()
    }

    /// Takes out the members that no longer fit.
    pub fn displace(&mut self) -> Vec<Member<'a>> {
        let mut displaced = Vec::new();
        while let (_, seated) = self.filled()
            && seated < self.members.len()
        {
            displaced.push(self.members.remove(seated));
        }
        displaced
    }

    /// The room with the members in it, up to the first that does not fit, and how many that is.
    fn filled(&self) -> (Room, usize) {
        let mut room = self.room.clone();
        let seated = self.members.iter().map_while(|(_, shape)| {
            fit(self.view.spec, &room, self.want(shape)).ok()?;
            Some(room.take(self.view.spec, shape, Time::NEVER))
        });
        let seated = seated.count();
        (room, seated)
    }

    fn want<'s>(&self, shape: &'s Shape) -> Want<'s>
    where
        'a: 's,
    {
        Want { overrides: self.passes, ..Want::plain(shape) }
    }
}
