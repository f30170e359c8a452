//! Whether one node takes one ask, and if not, what is in the way.

use crate::cluster::NodeView;
use crate::cluster::rules::{Judge, Objection};
use crate::model::{Misfit, Rule, Want, fit};

/// The first thing that keeps an ask off a node.
pub(crate) enum Blocker {
    Node(Misfit),
    Rule(Rule),
}

/// `judge` is there if rules judge the ask. A rule counts before room: freeing room would not help.
pub(crate) fn blocker(
    view: NodeView<'_>,
    want: Want<'_>,
    judge: Option<&Judge<'_>>,
) -> Option<Blocker> {
    let misfit = fit(view.spec, view.room, want).err();
    if let Some(reason) = want.shape.refusal(view.spec).filter(|_| misfit == Some(Misfit::Filtered))
    {
        return Some(Blocker::Rule(Rule::Filter(reason.into())));
    }
    let could_have_room = matches!(
        misfit,
        None | Some(Misfit::Short | Misfit::Fragmented | Misfit::NoDevice(_) | Misfit::Reserved)
    );
    match judge
        .filter(|_| could_have_room)
        .and_then(|judge| judge.objection(view.node.id, view.spec))
    {
        Some(Objection::Rule(rule)) => Some(Blocker::Rule(rule)),
        Some(Objection::Reserved) => Some(Blocker::Node(misfit.unwrap_or(Misfit::Reserved))),
        None => misfit.map(Blocker::Node),
    }
}
