//! What the events so far add up to, and the limits that each book can check by itself.

pub(crate) mod accounts;
pub(crate) mod app;
pub(crate) mod claimed;
pub(crate) mod devices;
pub(crate) mod gang;
pub(crate) mod guarantee;
pub(crate) mod ledger;
pub(crate) mod nodes;
pub(crate) mod queues;

use foldhash::HashMap;
use longshore_engine::Name;

/// A table this small is not worth reallocating.
const CAPACITY_KEPT: usize = 256;

/// Removes an entry, and shrinks a map that is mostly empty so that memory follows what is live.
pub(crate) fn forget<T>(map: &mut HashMap<Name, T>, name: &str) -> Option<T> {
    let removed = map.remove(name);
    if map.capacity() > CAPACITY_KEPT.max(map.len() * 8) {
        map.shrink_to(map.len() * 2);
    }
    removed
}
