//! Amounts and counts in a queue configuration, and how they compare.

use longshore_engine::{Pool, Quota, Resources};

use super::judge::Judge;
use longshore_documents::report::{Problem, quoted};
use longshore_documents::scalar::is_yunikorn_quantity;
use longshore_documents::tree::Node;
use longshore_documents::values::{amount, amounts};

/// The `max` and `guaranteed` of a queue or a template.
#[derive(Default)]
pub(super) struct Bounds {
    pub max: Quota,
    pub guaranteed: Quota,
    pub max_line: u32,
    pub guaranteed_line: u32,
}

pub(super) fn bounds(owner: &Node, judge: &mut Judge<'_>) -> Bounds {
    let mut bounds = Bounds::default();
    let Some(resources) = judge.section(owner, "resources", &["guaranteed", "max"]) else {
        return bounds;
    };
    if let Some(max) = resources.get("max") {
        (bounds.max, bounds.max_line) = (quota(max, judge), max.line);
        if !bounds.max.is_empty() && is_all_zero(&bounds.max) {
            let cause =
                "a `max` of only zeros forbids those resources; YuniKorn reads it as no limit";
            judge.differs(max.problem(cause).fix("for no limit, remove `max`"));
        }
    }
    if let Some(guaranteed) = resources.get("guaranteed") {
        (bounds.guaranteed, bounds.guaranteed_line) = (quota(guaranteed, judge), guaranteed.line);
        if is_all_zero(&bounds.guaranteed) {
            bounds.guaranteed = Quota::new();
        }
    }
    bounds
}

pub(super) fn quota(map: &Node, judge: &mut Judge<'_>) -> Quota {
    let mut quota = Quota::new();
    for entry in judge.report.or_default(amounts(map)) {
        let Some((name, amount)) = judge.report.ok(amount(entry)) else { continue };
        let text = entry.text().unwrap_or_default().trim();
        let is_pooled = super::pools::check(entry, judge);
        if Resources::scale(name) == 1
            && !name.starts_with("vcore@")
            && text.ends_with(['m', 'u', 'n'])
        {
            let cause = format!("{}: {} is in fractions of a unit", quoted(name), quoted(text));
            judge
                .report
                .error(entry.problem(cause).fix("`m` means thousandths; use M or Mi for millions"));
        } else if entry.key == "cpu" {
            judge.differs(cpu_is_not_vcore(entry));
        } else if !is_pooled && !is_yunikorn_quantity(&entry.key, text) {
            let problem = entry.problem(format!("YuniKorn refuses the quantity {}", quoted(text)));
            judge
                .extension(problem.fix("write a whole number with a suffix, as in 1500m or 512Mi"));
        }
        likely_slip(entry, name, amount).into_iter().for_each(|slip| judge.doubts(slip));
        quota = quota.with(name, amount);
    }
    quota
}

/// A limit on a resource that nothing asks for is valid, and limits nothing.
fn likely_slip(entry: &Node, name: &str, amount: i64) -> Option<Problem> {
    let resource = Pool::split(name).map_or(name, |(resource, _)| resource);
    let meant = match resource.to_ascii_lowercase().as_str() {
        "gpu" | "gpus" | "nvidia/gpu" | "nvidia.com/gpu" | "nvidia.com/gpus" => Resources::GPU,
        "cpus" | "cores" | "vcores" => "vcore",
        "mem" | "memory" | "ram" => Resources::MEMORY,
        _ => return None,
    };
    if meant != resource {
        let cause = format!("pods do not ask for {}, so this limits nothing", quoted(resource));
        return Some(entry.problem(cause).fix(format!("write `{meant}`")));
    }
    let is_bare = entry.text().is_ok_and(|text| text.trim().parse::<u64>().is_ok());
    (meant == Resources::MEMORY && is_bare && (1..1 << 20).contains(&amount)).then(|| {
        let problem = entry.problem(format!("this is {amount} bytes of memory"));
        problem.fix(format!("give a unit, as in {amount}Mi or {amount}Gi"))
    })
}

pub(super) fn cpu_is_not_vcore(entry: &Node) -> Problem {
    let cause = "`cpu` counts processors here; to YuniKorn it is a resource that no pod asks for";
    entry.problem(cause).fix("write `vcore`, which both read alike")
}

/// The `maxapplications` of a map. Zero is no limit.
pub(super) fn max_applications(owner: &Node, judge: &mut Judge<'_>) -> Option<u64> {
    let node = judge.report.ok(owner.get("maxapplications")?.unquoted())?;
    let count = match (node.big_count(), node.weight()) {
        (Err(_), Ok(number)) if number.fract() != 0.0 => {
            let cause = format!("`maxapplications` is cut from {number} to {}", number.trunc());
            judge.report.warn(node.problem(cause).fix("write a whole number"));
            number as u64
        }
        (count, _) => judge.report.ok(count)?,
    };
    (count > 0).then_some(count)
}

pub(super) fn is_all_zero(quota: &Quota) -> bool {
    quota.iter().all(|(_, amount)| amount == 0)
}

/// Says by how much `amounts` is above `bound`, in the resources that both define.
pub(super) fn excess(amounts: &Quota, bound: &Quota) -> Option<String> {
    let over = |(name, amount)| {
        let most = bound.get(name).filter(|&most| amount > most)?;
        let [amount, most] = [amount, most].map(|amount| Resources::display_amount(name, amount));
        Some(format!("{name} {amount} > {most}"))
    };
    let all: Vec<String> = amounts.iter().filter_map(over).collect();
    (!all.is_empty()).then(|| all.join(", "))
}
