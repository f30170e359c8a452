//! Engine values that several formats write in the same way.

mod amounts;
mod constraints;

pub(crate) use amounts::{amount, amounts, quota, resources};
pub(crate) use constraints::{SharedConstraints, constraints, labels, taints};
