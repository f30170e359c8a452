//! Engine values that several formats write in the same way.

mod amounts;
mod constraints;
mod shared;

pub use amounts::{amount, amounts, quota, resources};
pub use constraints::{
    PREFERRED, REQUIRED, constraints, label_selector, labels, node_terms, taints, toleration,
    weight,
};
pub use shared::Shared;
