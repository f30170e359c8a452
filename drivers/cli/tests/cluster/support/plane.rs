//! The processes of a control plane, through the `control-plane` script.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use serde_json::json;
use tempfile::TempDir;

use super::api::Api;

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
pub const MUTATING_POLICIES: &str = "--feature-gates MutatingAdmissionPolicy=true \
                                 --runtime-config admissionregistration.k8s.io/v1beta1=true";
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cluster/control-plane");

/// An empty cluster, which ends when this is dropped or this process dies.
pub struct ControlPlane {
    directory: TempDir,
    guard: Child,
}

impl ControlPlane {
    /// `environment` is for the script, and for the programs that it starts now.
    pub fn start(environment: impl FnOnce(&Self) -> Vec<(&'static str, String)>) -> Self {
        let directory = TempDir::with_prefix("longshore-").unwrap();
        let mut guard = Command::new(SCRIPT);
        // In a group of its own, it survives the Ctrl-C that ends the tests.
        guard.arg("guard").arg(directory.path()).stdin(Stdio::piped()).process_group(0);
        let plane = Self { guard: guard.spawn().unwrap(), directory };
        // The script takes a directory that is not empty only if it bears this mark.
        plane.write(".control-plane", "");
        let environment = environment(&plane);
        output_of(plane.script("up").envs(environment));
        plane
    }

    /// A file that lasts as long as the control plane.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        fs::write(self.path(name), text).unwrap();
        self.path(name).to_str().unwrap().into()
    }

    pub fn server(&self) -> String {
        self.read("server").trim().into()
    }

    /// A client that RBAC does not restrict.
    pub fn admin(&self) -> Api {
        let tokens = self.read("pki/tokens.csv");
        Api::new(self.server(), &self.read("pki/ca.crt"), tokens.split(',').next().unwrap())
    }

    /// Writes a kubeconfig that reaches `server` as a service account, and returns its path.
    pub fn kubeconfig(&self, name: &str, server: &str, namespace: &str, account: &str) -> String {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let granted = self.admin().post(&path, &json!({"spec": {"expirationSeconds": 36_000}}));
        let cluster = json!({"server": server, "certificate-authority": self.path("pki/ca.crt")});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": granted["status"]["token"]}}],
        });
        self.write(&format!("{name}.kubeconfig"), &config.to_string())
    }

    /// A command that runs in the repository, and whose `kubectl` reaches only this cluster.
    pub fn command(&self, program: &str) -> Command {
        let path = env::var_os("PATH").unwrap_or_default();
        let first = env::var_os("KUBE_BIN").map(PathBuf::from);
        let path = env::join_paths(first.into_iter().chain(env::split_paths(&path))).unwrap();
        let mut command = Command::new(program);
        command.current_dir(REPOSITORY).env("PATH", path).stdin(Stdio::null());
        command.env("KUBECONFIG", self.path("kubeconfig")).env("KUBECACHEDIR", self.path("cache"));
        command.envs(
            ["CACHE", "CONFIG", "DATA"]
                .map(|kind| (format!("HELM_{kind}_HOME"), self.path("helm"))),
        );
        command
    }

    #[track_caller]
    pub fn kubectl(&self, line: &str) -> String {
        output_of(self.command("kubectl").args(line.split_whitespace()))
    }

    /// Applies a directory of `drivers/kube/deploy`, but for the Deployment, which nothing could run.
    #[track_caller]
    pub fn install(&self, directory: &str) {
        self.kubectl(&format!(
            "apply --server-side --force-conflicts --validate=false \
             -k drivers/kube/deploy/{directory} -l app.kubernetes.io/component!=scheduler"
        ));
    }

    /// The flags with which that directory's Deployment runs `serve`, but for its address.
    #[track_caller]
    pub fn deployed_flags(&self, directory: &str) -> String {
        let arguments = self.kubectl(&format!(
            "apply --server-side --dry-run=server --validate=false -k drivers/kube/deploy/{directory} \
             -l app.kubernetes.io/component=scheduler \
             -o jsonpath={{.spec.template.spec.containers[0].args[*]}}"
        ));
        arguments.strip_prefix("serve --listen=:9080").expect(&arguments).into()
    }

    pub fn stop(&self, program: &str) {
        output_of(self.script("stop").arg(program));
    }

    /// Kills the API server. etcd keeps its contents.
    pub fn stop_api_server(&self) {
        self.stop("kube-apiserver");
    }

    pub fn start_api_server(&self) {
        output_of(&mut self.script("start-api"));
    }

    /// Starts kube-scheduler as the administrator, and returns its process id.
    pub fn start_kube_scheduler(&self, flags: &[&str]) -> u32 {
        output_of(self.script("scheduler").args(flags));
        self.read("kube-scheduler.pid").split(' ').next().unwrap().parse().unwrap()
    }

    /// Starts kube-scheduler for the pods that name the scheduler `name`.
    pub fn start_kube_scheduler_as(&self, name: &str) {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": self.path("kubeconfig")},
            "profiles": [{"schedulerName": name}],
        });
        self.start_kube_scheduler(&["--config", &self.write("profile.json", &config.to_string())]);
    }

    /// Starts a process that ends with the control plane. It writes to `<name>.log`.
    pub fn spawn(&self, name: &str, command: &mut Command) -> Child {
        let log = fs::File::create(self.path(&format!("{name}.log"))).unwrap();
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        output_of(self.script("adopt").args([name, &child.id().to_string()]));
        child
    }

    fn script(&self, verb: &str) -> Command {
        let mut command = Command::new(SCRIPT);
        command.arg(verb).arg(self.directory.path());
        command
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        // This closes the guard's input, which is its signal.
        let _ = self.guard.wait();
    }
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let (program, arguments) = (command.get_program(), Vec::from_iter(command.get_args()));
    assert!(output.status.success(), "{program:?} {arguments:?} failed:\n{stdout}{stderr}");
    stdout.into_owned()
}
