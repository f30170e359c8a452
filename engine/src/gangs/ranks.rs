//! Under a topology a placeholder has a rank, and is the place of the member of that rank.

use foldhash::{HashMap, HashSet};

use super::{Gang, Places};
use crate::state::{App, Ask};
use crate::sync::Guard;

impl Gang {
    /// Gives each pending placeholder the rank of its own member, or else the lowest that is free.
    pub fn rank_placeholders(&self, app: &App, guard: &Guard) {
        for (number, group) in self.groups.iter().enumerate() {
            if !group.pending.values().next().is_some_and(|it| it.has_topology()) {
                continue;
            }
            let own = group.members.values().filter_map(|member| {
                Some((group.tailored.get(&member.id)?.id, member.gang_rank.get()?))
            });
            let own = HashMap::from_iter(own);
            let staying = app
                .ask_records(guard)
                .filter(|ask| ask.group() == Some(number) && ask.lasting_seat(guard).is_some());
            let taken = HashSet::from_iter(
                staying.filter_map(|it| it.gang_rank.get()).chain(own.values().copied()),
            );
            let mut free = (0..).filter(|rank| !taken.contains(rank));
            for (id, placeholder) in &group.pending {
                placeholder
                    .gang_rank
                    .set(own.get(id).copied().or_else(|| free.next()).expect("endless"));
            }
        }
    }
}

impl Places {
    /// By member id, the placed placeholder that has its rank.
    pub fn places_by_rank(&self) -> HashMap<u64, Ask> {
        if !self.members.values().next().is_some_and(|it| it.has_topology()) {
            return HashMap::default();
        }
        let tailored = HashSet::from_iter(self.tailored.values().map(|it| it.id));
        let open = self.placed.values().filter(|it| !tailored.contains(&it.id));
        let mut open = HashMap::from_iter(open.filter_map(|it| Some((it.gang_rank.get()?, it))));
        let place =
            |member: &Ask| Some((member.id, open.remove(&member.gang_rank.get()?)?.clone()));
        self.members.values().filter_map(place).collect()
    }
}
