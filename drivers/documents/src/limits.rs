//! The bounds on input. Each is far above real use, and passing one is an input error.

/// Bytes in one file, after decompression. A dump of 150,000 pods is about 2 GiB.
pub const FILE_BYTES_MAX: u64 = 8 << 30;
/// How many times its own size a gzipped file may unpack to, beyond [`HELD_BYTES_MAX`]. Dumps of
/// near-equal pods reach about 300, and a file built to exhaust its reader about 1,000.
pub const GZIP_RATIO_MAX: u64 = 600;
/// Bytes in what is held whole: a line, an XML file, one YAML or JSON document or list item.
pub const HELD_BYTES_MAX: usize = 64 << 20;
/// Levels of YAML, JSON or XML. The deepest legal queue tree takes about 135.
pub const NESTING_MAX: usize = 160;
/// Values in one document or list item, and in all the anchors of one document.
pub const VALUES_MAX: usize = 4_000_000;
/// Values that anchors and aliases may copy in any file.
pub const ALIAS_ALLOWANCE: usize = 500_000;
/// Further values that they may copy for each one that is written out.
pub const ALIAS_RATIO_MAX: usize = 20;
/// Bytes in a name, an id or a label. Kubernetes stops at 253.
pub const NAME_BYTES_MAX: usize = 1024;
/// Resource names in one request, capacity or quota.
pub const RESOURCE_NAMES_MAX: usize = 1024;
/// Nodes in all inputs together.
pub const NODES_MAX: u32 = 1_000_000;
/// Labels and taints on all the nodes of scenarios, where `count` multiplies them.
pub const NODE_LABELS_MAX: u32 = 20_000_000;
/// Replicas or completions of one controller.
pub const REPLICAS_MAX: u32 = 1_000_000;
/// Asks in all inputs together. A job of a trace counts once, since few exist at a time.
pub const ASKS_MAX: u32 = 10_000_000;
/// Pods and apps that are copied as they are read: those that controllers make all at once, and
/// those of an SLS `job.count`.
pub const COPIES_MAX: u32 = 1_000_000;
/// Steps in all scenarios together.
pub const STEPS_MAX: u32 = 10_000_000;
/// Years in a time or a duration, so that the sum of two fits the engine's clock.
pub const YEARS_MAX: u64 = 290;
/// Errors after which reading stops, and warnings after which the rest are only counted.
pub const DIAGNOSTICS_MAX: usize = 200;
