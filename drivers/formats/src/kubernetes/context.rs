//! Reads objects one at a time, as a live scheduler gets them.

use longshore_engine::{AppSpec, AskSpec};

use super::cluster::Cluster;
use super::pod::{Pod, has_finished};
use crate::diagnostic::Diagnostic;
use crate::timeline::User;
use crate::tree::read_object;
use crate::values::SharedConstraints;

/// The namespaces and priority classes of a cluster, against which its pods are read.
///
/// [`load`](crate::load) converts pods with the same code.
///
/// ```
/// # use longshore_formats::PodContext;
/// let pod = r#"{"metadata": {"name": "web", "labels": {"applicationId": "shop"}},
///     "spec": {"containers": [{"resources": {"limits": {"cpu": "500m"}}}]}}"#;
/// let submission = PodContext::default().read_pod(pod)?.expect("it is neither gated nor finished");
/// assert_eq!(submission.app.id, "shop");
/// assert_eq!(submission.ask.request.to_string(), "cpu=0.5, pods=1");
/// # Ok::<(), longshore_formats::Diagnostic>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct PodContext(Cluster);

/// What one pod asks of the engine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Submission {
    /// To be submitted first, unless an app with its id is live.
    pub app: AppSpec,
    /// Named like the pod. The caller sets `originator` and `created`, and may rename it.
    pub ask: AskSpec,
    /// It is a placeholder pod. Unless it is bound, its gang already asks for its room.
    pub placeholder: bool,
    /// What was ignored, such as a gang annotation with an error.
    pub warnings: Vec<Diagnostic>,
}

impl PodContext {
    /// Adds or replaces a Namespace, given as JSON. Returns warnings of what was ignored.
    pub fn add_namespace(&mut self, json: &str) -> Result<Vec<Diagnostic>, Diagnostic> {
        let added =
            read_object("Namespace", json, |object, report| self.0.add_namespace(object, report));
        added.map(|((), warnings)| warnings)
    }

    /// Forgets a Namespace.
    pub fn remove_namespace(&mut self, name: &str) {
        self.0.remove_namespace(name);
    }

    /// Adds or replaces a PriorityClass, given as JSON.
    pub fn add_priority_class(&mut self, json: &str) -> Result<(), Diagnostic> {
        read_object("PriorityClass", json, |object, _| self.0.add_priority_class(object)).map(drop)
    }

    /// Forgets a PriorityClass.
    pub fn remove_priority_class(&mut self, name: &str) {
        self.0.remove_priority_class(name);
    }

    /// The ask and app of a Pod, given as JSON, or `None` if it has finished or is gated.
    pub fn read_pod(&self, json: &str) -> Result<Option<Submission>, Diagnostic> {
        let (read, warnings) = read_object("Pod", json, |object, report| {
            if has_finished(object)? {
                return Ok(None);
            }
            let pod = Pod::read(object, object, &mut SharedConstraints::default(), report)?;
            let (app, ask) = (self.0.app(&pod, &User::default()), self.0.ask(&pod, report));
            Ok((!pod.gated).then_some((app, ask, pod.is_placeholder)))
        })?;
        Ok(read.map(|(app, ask, placeholder)| Submission { app, ask, placeholder, warnings }))
    }
}
