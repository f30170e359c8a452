//! Capacities: percentages, weights and absolute amounts.

use longshore_engine::{Quota, Resources};

use longshore_documents::report::{Parsed, quoted};
use longshore_documents::scalar::parse_quantity;
use longshore_documents::tree::Node;

/// A `capacity` or `maximum-capacity` as it is written.
pub(super) enum Capacity {
    Percent(f64),
    Weight(f64),
    Absolute(Quota),
}

/// A part of the cluster: amounts for some resources, and a fraction for the others.
#[derive(Clone, Default)]
pub(super) struct Share {
    pub fraction: Option<f64>,
    pub amounts: Quota,
}

impl Share {
    pub fn whole() -> Self {
        Self { fraction: Some(1.0), amounts: Quota::new() }
    }

    pub fn times(&self, factor: f64) -> Self {
        let scaled = |(name, amount)| (name, (amount as f64 * factor).round() as i64);
        let fraction = self.fraction.map(|fraction| (fraction * factor).min(1.0));
        Self { fraction, amounts: self.amounts.iter().map(scaled).collect() }
    }
}

impl Capacity {
    pub fn read(node: &Node) -> Parsed<Self> {
        let text = node.text()?;
        if let Some(list) = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')) {
            let pairs = list.split(',').filter(|pair| !pair.trim().is_empty());
            return pairs.map(|pair| amount(pair, node)).collect::<Parsed<_>>().map(Self::Absolute);
        }
        let (number, is_weight) =
            text.strip_suffix('w').map_or((text, false), |number| (number, true));
        match number.trim_end_matches('%').parse::<f64>() {
            Ok(weight @ 0.0..=10_000.0) if is_weight => Ok(Self::Weight(weight)),
            Ok(percent @ 0.0..=100.0) => Ok(Self::Percent(percent)),
            _ => Err(node.problem(format!("`{}` cannot be {}", node.key, quoted(text))).fix(
                "write a percentage up to 100, a weight such as 2w, or [memory=8192,vcores=4]",
            )),
        }
    }
}

fn amount<'a>(pair: &'a str, node: &Node) -> Parsed<(&'a str, i64)> {
    let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
    if value.trim().ends_with(['%', 'w']) {
        let cause =
            format!("`{}`: a percentage or weight for one resource is not supported", node.key);
        return Err(node.problem(cause).fix("give one for the whole queue, or absolute amounts"));
    }
    resource(name.trim(), value.trim(), node)
}

/// An amount under YARN's name for it, as the engine counts it.
pub(super) fn resource<'a>(name: &'a str, value: &str, node: &Node) -> Parsed<(&'a str, i64)> {
    let name = match name {
        "memory" | "memory-mb" => Resources::MEMORY,
        "vcores" => Resources::CPU,
        "yarn.io/gpu" => Resources::GPU,
        other => other,
    };
    let in_megabytes = name == Resources::MEMORY && value.ends_with(|c: char| c.is_ascii_digit());
    let value = if in_megabytes { &format!("{value}Mi") } else { value };
    let amount =
        parse_quantity(name, value).map_err(|invalid| invalid.at(node.line, &quoted(&node.key)))?;
    Ok((name, amount))
}
