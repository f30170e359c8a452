//! An embedder's filters and scores.

use std::time::Duration;

use longshore_engine::*;

use crate::yard::*;

/// Keeps large asks out of zone `a`.
struct Cooling;

impl NodeFilter for Cooling {
    fn applies_to(&self, ask: AskView<'_>) -> bool {
        ask.request.get(Resources::CPU) > 1000
    }

    fn refusal(&self, _: AskView<'_>, node: &NodeSpec) -> Option<&str> {
        (node.labels["zone"] == "a").then_some("too hot")
    }
}

struct Fullest;

impl NodeScore for Fullest {
    fn score(&self, _: AskView<'_>, node: NodeUsage<'_>) -> Option<i64> {
        Some(node.used.get(Resources::CPU))
    }
}

#[test]
fn a_filter_bears_on_starts_reservations_and_victims_and_gives_its_reason() {
    let yard = Yard::with(|builder| builder.filter(Cooling), &["a1", "b1"]);
    assert_eq!(yard.place(sized(4, pod("first", None))), "b1");
    assert_eq!(yard.place(pod("small", None)), "a1");
    let mut urgent = sized(2, pod("urgent", None));
    (urgent.priority, urgent.estimate) = (9, Some(Duration::from_secs(1)));
    assert_eq!(yard.place(urgent), "1 node is short of cpu, 1 node is too hot");
    let touched = yard.after(5).into_iter().filter_map(|event| match event {
        EventKind::Reserved { node, .. } | EventKind::Preempting { node, .. } => Some(node),
        _ => None,
    });
    assert_eq!(Vec::from_iter(touched), ["b1", "b1"]);
}

#[test]
fn a_proposal_does_not_outlast_the_labels_that_a_filter_saw() {
    let yard = Yard::with(|builder| builder.filter(Cooling), &["b1"]);
    let proposal =
        yard.engine.snapshot().propose(&yard.add(AskSpec::new("large", cores(2)))).unwrap();
    let mut update = NodeUpdate::default();
    update.labels = Some(node("a1").labels);
    yard.engine.update_node(&yard.engine.node("b1").unwrap(), update).unwrap();
    assert_eq!(yard.engine.commit(&proposal), Err(Refusal::NoFit));
}

#[test]
fn a_score_outweighs_the_node_policy_and_a_preference_outweighs_it() {
    let yard = Yard::with(|builder| builder.score(Fullest), &["a1", "b1", "c1"]);
    yard.run_on("b1", pod("old", None));
    assert_eq!(yard.place(pod("plain", None)), "b1");
    let wish = rules(|it| it.preferences.nodes.push((1, in_zone("c").remove(0))));
    assert_eq!(yard.place(pod("choosy", wish)), "c1");
}
