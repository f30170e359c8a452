//! ResourceSlices, and the rules that taint their devices.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use longshore_documents::report::Parsed;
use longshore_documents::scalar::parse_quantity;
use longshore_documents::tree::Node;
use longshore_documents::values::node_terms;
use longshore_engine::{Name, NodeTerm, Taint, TaintEffect};

/// Names a device in the whole cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId {
    /// What publishes it.
    pub driver: Name,
    /// Its pool among that driver's.
    pub pool: Name,
    /// Its name in that pool.
    pub device: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Attribute {
    Int(i64),
    Bool(bool),
    Text(Name),
    Version(semver::Version),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reach {
    Node(Name),
    /// The nodes for which any term holds, or with `None` all.
    Shared(Option<Vec<NodeTerm>>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Device {
    pub id: DeviceId,
    pub reach: Reach,
    /// By `domain/name`.
    pub attributes: BTreeMap<Name, Attribute>,
    /// Likewise, in thousandths.
    pub capacity: BTreeMap<Name, i64>,
    pub is_divisible: bool,
    pub binds_to_node: bool,
    pub taints: Vec<Taint>,
    /// What it uses that is not supported.
    pub feature: Option<&'static str>,
    /// Equal for devices that no selector can tell apart.
    pub likeness: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Slice {
    /// Its driver, and the pool's name.
    pub pool: (Name, Name),
    pub generation: u64,
    pub slices_in_pool: u64,
    pub devices: Vec<Device>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct TaintRule {
    /// The driver, pool and device that it names. `None` selects nothing.
    selector: Option<[Option<Name>; 3]>,
    taint: Option<Taint>,
}

impl DeviceId {
    pub(super) fn name(&self) -> Name {
        format_args!("{}/{}/{}", self.driver, self.pool, self.device).into()
    }
}

impl Slice {
    pub fn read(object: &Node) -> Parsed<Self> {
        let spec = object.need("spec")?;
        let pool = spec.need("pool")?;
        let (driver, name) = (spec.need("driver")?.name()?, pool.need("name")?.name()?);
        let devices =
            spec.maps("devices")?.iter().map(|device| Device::read(device, spec, (&driver, &name)));
        Ok(Self {
            devices: devices.collect::<Parsed<_>>()?,
            generation: pool.optional("generation", Node::big_count)?.unwrap_or(0),
            slices_in_pool: pool.optional("resourceSliceCount", Node::big_count)?.unwrap_or(1),
            pool: (driver, name),
        })
    }
}

impl Device {
    fn read(device: &Node, slice: &Node, (driver, pool): (&Name, &Name)) -> Parsed<Self> {
        let full = |entry: &Node| match entry.key.contains('/') {
            true => Name::from(entry.key.as_str()),
            false => format_args!("{driver}/{}", entry.key).into(),
        };
        let attribute = |entry: &Node| Ok((full(entry), Attribute::read(entry)?));
        let amount = |entry: &Node| {
            Ok((full(entry), entry.need("value")?.parse(|text| parse_quantity("cpu", text))?))
        };
        let attributes: BTreeMap<_, _> =
            device.map("attributes")?.entries()?.iter().map(attribute).collect::<Parsed<_>>()?;
        let capacity: BTreeMap<_, _> =
            device.map("capacity")?.entries()?.iter().map(amount).collect::<Parsed<_>>()?;
        let is_divisible = device.flag("allowMultipleAllocations", false)?;
        let features = [
            (!device.list("consumesCounters")?.is_empty(), "are partitionable"),
            (is_divisible, "have consumable capacity"),
            (!device.list("bindingConditions")?.is_empty(), "have binding conditions"),
        ];
        let taints = device.maps("taints")?.iter().map(taint).collect::<Parsed<Vec<_>>>()?;
        Ok(Self {
            id: DeviceId {
                driver: driver.clone(),
                pool: pool.clone(),
                device: device.need("name")?.name()?,
            },
            reach: Reach::read(if slice.flag("perDeviceNodeSelection", false)? {
                device
            } else {
                slice
            })?,
            likeness: foldhash::quality::FixedState::default().hash_one((
                driver,
                &attributes,
                &capacity,
                is_divisible,
            )),
            attributes,
            capacity,
            is_divisible,
            binds_to_node: device.flag("bindsToNode", false)?,
            taints: taints.into_iter().flatten().collect(),
            feature: features.into_iter().find_map(|(is_used, what)| is_used.then_some(what)),
        })
    }
}

impl Reach {
    fn read(owner: &Node) -> Parsed<Self> {
        match (owner.name_at("nodeName")?, owner.optional("nodeSelector", node_terms)?) {
            (Some(node), _) => Ok(Self::Node(node)),
            (_, terms) if terms.is_some() || owner.flag("allNodes", false)? => {
                Ok(Self::Shared(terms))
            }
            _ => Err(owner.problem("it needs `nodeName`, `nodeSelector` or `allNodes`")),
        }
    }
}

impl Attribute {
    fn read(entry: &Node) -> Parsed<Self> {
        let [value] = entry.entries()? else {
            return Err(
                entry.problem("an attribute has one of `int`, `bool`, `string` and `version`")
            );
        };
        match value.key.as_str() {
            "int" => value.text()?.parse().map(Self::Int).map_err(|error| value.problem(error)),
            "bool" => value.boolean().map(Self::Bool),
            "version" => {
                value.text()?.parse().map(Self::Version).map_err(|error| value.problem(error))
            }
            _ => Ok(Self::Text(entry.need("string")?.text()?.into())),
        }
    }
}

impl TaintRule {
    pub fn read(object: &Node) -> Parsed<Self> {
        let spec = object.need("spec")?;
        let names =
            |it: &Node| Ok([it.name_at("driver")?, it.name_at("pool")?, it.name_at("device")?]);
        Ok(Self {
            selector: spec.optional("deviceSelector", names)?,
            taint: taint(spec.need("taint")?)?,
        })
    }

    pub fn taint_on(&self, id: &DeviceId) -> Option<&Taint> {
        let mut names = self.selector.as_ref()?.iter().zip([&id.driver, &id.pool, &id.device]);
        self.taint
            .as_ref()
            .filter(|_| names.all(|(wanted, own)| wanted.as_ref().is_none_or(|it| it == own)))
    }
}

/// `None` if its effect has no bearing on scheduling.
fn taint(taint: &Node) -> Parsed<Option<Taint>> {
    let effect = match taint.text_at("effect")? {
        "NoSchedule" => TaintEffect::NoSchedule,
        "NoExecute" => TaintEffect::NoExecute,
        _ => return Ok(None),
    };
    Ok(Some(Taint {
        key: taint.need("key")?.name()?,
        value: taint.text_at("value")?.into(),
        effect,
    }))
}
