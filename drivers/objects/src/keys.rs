//! The labels and annotations that YuniKorn defined.

macro_rules! keys {
    ($($(#[$doc:meta])* $name:ident = $key:literal;)*) => {
        $($(#[$doc])* pub const $name: &str = concat!("yunikorn.apache.org/", $key);)*
    };
}

keys! {
    /// What all but one start with.
    PREFIX = "";
    /// A pod's app.
    APP_ID = "app-id";
    /// The queue that it asks for.
    QUEUE = "queue";
    /// Who submitted it, as JSON.
    USER_INFO = "user.info";
    /// With `false`, on a pod or its PriorityClass, it is evicted late.
    ALLOW_PREEMPTION = "allow-preemption";
    /// The task group whose place it takes.
    TASK_GROUP = "task-group-name";
    /// Its gang, as JSON.
    TASK_GROUPS = "task-groups";
    /// That gang's style and timeout.
    PARAMETERS = "schedulingPolicyParameters";
    /// The queue below which a namespace gets its own.
    PARENT_QUEUE = "parentqueue";
    /// The maximum of that queue, as JSON.
    QUOTA = "namespace.quota";
    /// Its most cores, where it has no [`QUOTA`].
    MAX_CPU = "namespace.max.cpu";
    /// Its most memory, likewise.
    MAX_MEMORY = "namespace.max.memory";
    /// Its guarantee, as JSON.
    GUARANTEED = "namespace.guaranteed";
    /// The most apps that run in it.
    MAX_APPS = "namespace.maxApps";
}

/// Marks a pod that stands in for a member of a gang.
pub const PLACEHOLDER: &str = "internal.yunikorn.apache.org/placeholder";
