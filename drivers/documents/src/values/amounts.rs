//! Maps from resource names to quantities.

use longshore_engine::{Quota, Resources};

use crate::limits::RESOURCE_NAMES_MAX;
use crate::report::{Parsed, quoted};
use crate::scalar::{canonical_resource, parse_name, parse_quantity};
use crate::tree::Node;

pub fn resources(map: &Node) -> Parsed<Resources> {
    amounts(map)?.iter().map(amount).collect()
}

pub fn quota(map: &Node) -> Parsed<Quota> {
    amounts(map)?.iter().map(amount).collect()
}

/// The entries, once it is known that no two name one resource.
pub fn amounts(map: &Node) -> Parsed<&[Node]> {
    let entries = map.entries()?;
    if entries.len() > RESOURCE_NAMES_MAX {
        let cause = format!("{} names over {RESOURCE_NAMES_MAX} resources", quoted(&map.key));
        return Err(map.problem(cause));
    }
    if map.has("vcore") && map.has("cpu") {
        let cause =
            format!("{} has both `cpu` and `vcore`, which are one resource", quoted(&map.key));
        return Err(map.problem(cause).fix("keep one of them"));
    }
    Ok(entries)
}

/// One entry, under the engine's name for its resource.
pub fn amount(entry: &Node) -> Parsed<(&str, i64)> {
    parse_name(&entry.key).map_err(|invalid| invalid.at(entry.line, "a resource's name"))?;
    let amount = entry.parse(|text| parse_quantity(&entry.key, text))?;
    Ok((canonical_resource(&entry.key), amount))
}
