//! How much room a pod takes, as the kubelet counts it.

use longshore_engine::Resources;

use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;
use longshore_documents::values::{quota, resources};

pub(super) fn request(spec: &Node, status: &Node) -> Parsed<Resources> {
    let add = |sum: &Resources, more: &Resources| {
        sum.checked_add(more)
            .ok_or_else(|| spec.problem("the pod's requests are too large to add up"))
    };
    let infeasible = resize_is_infeasible(status)?;
    let amount = |container: &Node, statuses| -> Parsed<Resources> {
        let name = container.text_at("name")?;
        let is_its = |status: &&Node| status.text_at("name").is_ok_and(|other| other == name);
        container_amount(container, status.maps(statuses)?.iter().find(is_its), infeasible)
    };

    let (mut steady, mut peak) = (Resources::new(), Resources::new());
    for container in spec.maps("initContainers")? {
        let with_sidecars = add(&steady, &amount(container, "initContainerStatuses")?)?;
        peak = peak.max(&with_sidecars);
        if container.text_at("restartPolicy")? == "Always" {
            steady = with_sidecars;
        }
    }
    for container in spec.maps("containers")? {
        steady = add(&steady, &amount(container, "containerStatuses")?)?;
    }
    let mut total = steady.max(&peak);

    let own = spec.map("resources")?;
    let is_pod_level =
        |name: &str| matches!(name, "cpu" | "memory") || name.starts_with("hugepages-");
    // The API server copies a pod-level limit only where no container requests that resource.
    for (name, limit) in quota(own.map("limits")?)?.iter() {
        if is_pod_level(name) && total.get(name) == 0 {
            total.set(name, limit);
        }
    }
    for (name, amount) in quota(own.map("requests")?)?.iter().filter(|(name, _)| is_pod_level(name))
    {
        total.set(name, amount);
    }
    // While the pod as a whole is resized, it holds the larger of what it has and what it wants.
    if own.has("requests") && status.get("resources").is_some() {
        let actual = resources(status.map("resources")?.map("requests")?)?;
        let most = total.max(&actual).max(&resources(status.map("allocatedResources")?)?);
        for (name, _) in actual.iter().filter(|(name, _)| is_pod_level(name)) {
            total.set(name, if infeasible { &actual } else { &most }.get(name));
        }
    }
    Ok(add(&total, &resources(spec.map("overhead")?)?)?.with(Resources::PODS, 1))
}

fn container_amount(
    container: &Node,
    status: Option<&Node>,
    infeasible: bool,
) -> Parsed<Resources> {
    let written = container.map("resources")?;
    written.only(&["requests", "limits", "claims"])?;
    // The API server copies a limit into a missing request, but a manifest has not been through it.
    let mut wanted = resources(written.map("limits")?)?;
    for (name, amount) in quota(written.map("requests")?)?.iter() {
        wanted.set(name, amount);
    }
    let Some(status) = status else { return Ok(wanted) };
    let actual = resources(status.map("resources")?.map("requests")?)?;
    if infeasible && status.get("resources").is_some() {
        return Ok(actual);
    }
    Ok(wanted.max(&actual).max(&resources(status.map("allocatedResources")?)?))
}

fn resize_is_infeasible(status: &Node) -> Parsed<bool> {
    let says_so = |condition: &Node| {
        matches!(
            (condition.text_at("type"), condition.text_at("reason")),
            (Ok("PodResizePending"), Ok("Infeasible"))
        )
    };
    Ok(status.text_at("resize")? == "Infeasible" || status.maps("conditions")?.iter().any(says_so))
}
