//! Placeholder pods, in the form that YuniKorn makes and adopts.

use longshore_formats::PlaceholderSettings;
use longshore_objects::{Pod, keys};
use serde_json::{Map, Value, json};

const FROM_GROUP: [&str; 4] =
    ["nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"];
const LABEL_BYTES_MAX: usize = 63;

/// What the placeholders of one task group are made from.
pub(crate) struct Blueprint<'a> {
    pub app: &'a str,
    pub group: &'a str,
    /// The pod that defined the gang.
    pub origin: &'a Pod,
    /// Deleting this pod collects them.
    pub owner: &'a Pod,
    pub settings: &'a PlaceholderSettings,
}

impl Blueprint<'_> {
    /// The pod, without a name. `None` if the origin has no such group.
    pub fn pod(&self) -> Option<Value> {
        let Self { app, group: group_name, origin, owner, settings } = self;
        let text = origin.gang_text()?;
        let mut group = text.group(group_name)?;
        let mut map = |field| match group.remove(field) {
            Some(Value::Object(map)) => map,
            _ => Map::new(),
        };
        let (mut labels, mut annotations, size) =
            (map("labels"), map("annotations"), map("minResource"));

        for (key, value) in
            [(keys::APP_ID, *app), (keys::QUEUE, origin.queue().map_or("", |name| name))]
        {
            labels.remove(key);
            let home = if is_label_value(value) { &mut labels } else { &mut annotations };
            home.insert(key.into(), value.into());
        }
        annotations.insert(keys::PLACEHOLDER.into(), "true".into());
        annotations.insert(keys::TASK_GROUP.into(), json!(group_name));
        annotations.insert(keys::TASK_GROUPS.into(), json!(text.task_groups));
        let parameters = text.parameters.iter();
        annotations.extend(parameters.map(|all| (keys::PARAMETERS.into(), json!(all))));
        // The scheduler may be trusted with this annotation where the gang's author is not.
        annotations.remove(keys::USER_INFO);

        let id = |id: u32| (id != 0).then_some(id);
        let secrets = origin.pull_secrets().iter().map(|name| json!({"name": name}));
        let mut spec = json!({
            "schedulerName": origin.scheduler_name,
            "priorityClassName": origin.priority_class(),
            "imagePullSecrets": secrets.collect::<Vec<_>>(),
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": false,
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": id(settings.user),
                "runAsGroup": id(settings.group),
                "fsGroup": id(settings.fs_group),
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [{
                "name": "pause",
                "image": settings.image,
                "imagePullPolicy": "IfNotPresent",
                "resources": {"requests": size, "limits": size},
                "securityContext": {
                    "privileged": false,
                    "allowPrivilegeEscalation": false,
                    "readOnlyRootFilesystem": true,
                    "capabilities": {"drop": ["ALL"]},
                },
            }],
        });
        for field in FROM_GROUP {
            spec[field] = group.remove(field).unwrap_or_default();
        }
        let owner = json!({
            "apiVersion": "v1", "kind": "Pod", "name": owner.name, "uid": owner.uid,
            "controller": false, "blockOwnerDeletion": true,
        });
        let metadata =
            json!({"labels": labels, "annotations": annotations, "ownerReferences": [owner]});
        Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
    }
}

/// A new name each time. What a pod's name cannot hold becomes a hyphen.
pub(crate) fn placeholder_name(app: &str, group: &str) -> String {
    const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
    let part = |text: &str, most| -> String {
        let safe = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
        text.chars().take(most).map(safe).collect()
    };
    let random = (0..10).map(|_| char::from(ALPHABET[rand::random_range(0..ALPHABET.len())]));
    format!("tg-{}-{}-{}", part(app, 28), part(group, 20), random.collect::<String>())
}

fn is_label_value(text: &str) -> bool {
    text.len() <= LABEL_BYTES_MAX
        && text.trim_matches(['-', '_', '.']) == text
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

#[cfg(test)]
mod tests {
    use longshore_objects::{PodContext, PodReader};

    use super::*;
    use longshore_formats::ServeSettings;

    fn placeholder(app: &str) -> Value {
        let groups = json!([{"name": "w", "minMember": 2, "minResource": {"cpu": 2},
            "nodeSelector": {"pool": "gpu"},
            "annotations": {"note": "kept", "yunikorn.apache.org/user.info": "{}"}}]);
        let origin = json!({
            "metadata": {"name": "driver", "namespace": "ml", "uid": "u",
                "annotations": {"yunikorn.apache.org/task-groups": groups.to_string()}},
            "spec": {"schedulerName": "yunikorn", "containers": [], "nodeSelector": {"own": "x"}},
        });
        let (origin, _) = &PodReader::default().read(&origin.to_string()).unwrap();
        let settings = &ServeSettings::default().placeholder;
        let mut pod = Blueprint { app, group: "w", origin, owner: origin, settings }.pod().unwrap();
        pod["metadata"]["name"] = json!("tg-1");
        pod
    }

    #[test]
    fn a_placeholder_reads_back_as_one_of_its_app_and_group() {
        for app in ["train", "an id that is no label"] {
            let (pod, _) = PodReader::default().read(&placeholder(app).to_string()).unwrap();
            let mut context = PodContext::default();
            assert!(pod.placeholder && pod.scheduler_name == "yunikorn");
            assert_eq!((&*context.app_id(&pod), &**pod.task_group().unwrap()), (app, "w"));
            assert_eq!(context.foreign(&pod).request.to_string(), "cpu=2, pods=1");
        }
    }

    #[test]
    fn a_placeholder_has_its_groups_fields_but_no_forged_user() {
        let pod = placeholder("train");
        assert_eq!(pod["spec"]["nodeSelector"], json!({"pool": "gpu"}));
        assert_eq!(pod["metadata"]["annotations"]["note"], "kept");
        assert!(pod["metadata"]["annotations"].get("yunikorn.apache.org/user.info").is_none());
    }

    #[test]
    fn any_app_and_group_give_a_valid_name() {
        let name = placeholder_name(&"Spark_App.é".repeat(9), &"W".repeat(40));
        assert!(name.starts_with("tg-spark-app--spark") && name.len() == 63, "{name}");
    }
}
