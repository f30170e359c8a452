//! Matches a gang's spare placeholder pods to the seats that have none.

use std::collections::BTreeMap;

use longshore_engine::Name;

/// Room on a node that should show a pod.
pub(super) struct Seat {
    pub group: Name,
    pub node: Name,
}

pub(super) struct Spare {
    pub key: Name,
    pub group: Name,
    /// Where it is, or is being bound.
    pub node: Option<Name>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Matching {
    /// For each seat, its pod, which may have yet to be bound there.
    pub seated: Vec<Option<Name>>,
    pub needless: Vec<Name>,
    /// By group, how many more pods there should be.
    pub missing: BTreeMap<Name, usize>,
}

/// `waiting` is how many pods of each group should exist without a seat.
pub(super) fn match_up(
    seats: &[Seat],
    spares: Vec<Spare>,
    mut waiting: BTreeMap<Name, usize>,
) -> Matching {
    let mut pools = BTreeMap::<_, Vec<_>>::new();
    for Spare { key, group, node } in spares {
        pools.entry((group, node)).or_default().push(key);
    }
    let mut seated = Vec::new();
    for Seat { group, node } in seats {
        let mut take = |node| pools.get_mut(&(group.clone(), node))?.pop();
        let pod = take(Some(node.clone())).or_else(|| take(None));
        *waiting.entry(group.clone()).or_default() += usize::from(pod.is_none());
        seated.push(pod);
    }
    let mut needless = Vec::new();
    for ((group, node), mut pods) in pools {
        // A pod cannot move, so one on a node without a seat is of no use.
        let wanted = waiting.get_mut(&group).filter(|_| node.is_none());
        let kept = wanted.map_or(0, |wanted| {
            let kept = pods.len().min(*wanted);
            *wanted -= kept;
            kept
        });
        needless.extend(pods.drain(kept..));
    }
    waiting.retain(|_, missing| *missing > 0);
    Matching { seated, needless, missing: waiting }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Seats are nodes, pods are names with a node or none, and all are of the group `w`.
    fn check(seats: &[&str], pods: &[(&str, Option<&str>)], waiting: usize) -> String {
        let seat = |node: &&str| Seat { group: "w".into(), node: (*node).into() };
        let spare = |(key, node): &(&str, Option<&str>)| Spare {
            key: (*key).into(),
            group: "w".into(),
            node: node.map(Name::from),
        };
        let (seats, spares) = (Vec::from_iter(seats.iter().map(seat)), pods.iter().map(spare));
        let found = match_up(&seats, spares.collect(), [("w".into(), waiting)].into());
        let seated = Vec::from_iter(found.seated.iter().map(|pod| pod.as_deref().unwrap_or("-")));
        let missing: usize = found.missing.values().sum();
        format!("[{}] delete [{}] make {missing}", seated.join(" "), found.needless.join(" "))
    }

    #[test]
    fn a_seat_takes_the_pod_on_its_node_before_an_unbound_one() {
        let pods = [("free", None), ("there", Some("n2"))];
        assert_eq!(check(&["n2", "n1", "n3"], &pods, 0), "[there free -] delete [] make 1");
    }

    #[test]
    fn a_pod_whose_seat_has_moved_is_replaced() {
        assert_eq!(check(&["n1"], &[("old", Some("n2"))], 1), "[-] delete [old] make 2");
    }

    #[test]
    fn unbound_pods_are_kept_only_as_far_as_they_are_wanted() {
        let pods = [("a", None), ("b", None), ("c", None)];
        assert_eq!(check(&[], &pods, 2), "[] delete [c] make 0");
        assert_eq!(check(&[], &pods, 5), "[] delete [] make 2");
    }

    #[test]
    fn a_pod_of_another_group_takes_no_seat() {
        let seats = [Seat { group: "driver".into(), node: "n1".into() }];
        let spare = Spare { key: "w-0".into(), group: "w".into(), node: Some("n1".into()) };
        let found = match_up(&seats, vec![spare], BTreeMap::new());
        assert_eq!((found.seated, found.needless), (vec![None], vec!["w-0".into()]));
    }
}
