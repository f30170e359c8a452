//! Resources as YuniKorn names and counts them: `vcore` in thousandths, and all else whole.

use longshore_engine::Resources;

pub(crate) fn name(resource: &str) -> &str {
    if resource == Resources::CPU { "vcore" } else { resource }
}

/// YuniKorn has no fractions of a GPU, so this may have one.
pub(crate) fn exact(resource: &str, amount: i64) -> f64 {
    amount as f64 / stored_per_unit(resource) as f64
}

/// Rounded up, for clients that read integers.
pub(crate) fn whole(resource: &str, amount: i64) -> i64 {
    let unit = stored_per_unit(resource);
    amount.div_euclid(unit) + i64::from(amount.rem_euclid(unit) > 0)
}

fn stored_per_unit(resource: &str) -> i64 {
    if resource == Resources::CPU { 1 } else { Resources::scale(resource) }
}
