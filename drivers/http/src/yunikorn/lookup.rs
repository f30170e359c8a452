//! What a path names.

use longshore_engine::QueueConfig;
use serde::Deserialize;

use crate::cluster::Queues;
use crate::reply::Failure;

/// An engine runs one partition of one cluster.
pub(super) const PARTITION: &str = "default";
pub(super) const CLUSTER: &str = "longshore";

const BAD_QUEUE_NAME: &str = "invalid queue name, max 64 characters consisting of alphanumeric \
                              characters and '-', '_', '#', '@', '/', ':' allowed";

/// The variable parts of any path below a partition.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Target {
    partition: String,
    queue: Option<String>,
    pub state: Option<String>,
    pub name: String,
}

impl Target {
    pub fn check_partition(&self) -> Result<(), Failure> {
        let is_ours = self.partition.eq_ignore_ascii_case(PARTITION);
        is_ours.then_some(()).ok_or_else(|| Failure::not_found("Partition not found"))
    }

    pub fn has_queue(&self) -> bool {
        self.queue.is_some()
    }

    /// The place of its queue, or of the root if it names none.
    pub fn find_queue(&self, queues: &Queues) -> Result<usize, Failure> {
        let path = self.queue.as_deref().unwrap_or("root");
        if !path.split('.').all(QueueConfig::is_valid_name) {
            return Err(Failure::bad_request(BAD_QUEUE_NAME));
        }
        queues
            .place(&path.to_ascii_lowercase())
            .ok_or_else(|| Failure::not_found("Queue not found"))
    }
}
