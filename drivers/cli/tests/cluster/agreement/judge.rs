//! kube-scheduler, with an extender that notes the nodes that passed its filters and then refuses
//! them all. So it binds nothing, and no probe bears on another.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::Nodes;
use crate::support::*;

pub struct Judge {
    address: SocketAddr,
    /// By the UID of the pod.
    passed: Arc<Mutex<HashMap<String, Nodes>>>,
}

pub struct Verdict {
    pub nodes: Nodes,
    /// Why the other nodes were refused.
    pub message: String,
}

impl Judge {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let judge = Self { address: listener.local_addr().unwrap(), passed: Arc::default() };
        let passed = Arc::clone(&judge.passed);
        thread::spawn(move || {
            // A request breaks off when kube-scheduler is restarted.
            let requests = listener.incoming().filter_map(|stream| read_request(stream.ok()?).ok());
            for (mut stream, mut request) in requests {
                let uid = request["Pod"]["metadata"]["uid"].as_str().unwrap().to_owned();
                let nodes = serde_json::from_value(request["NodeNames"].take()).unwrap();
                passed.lock().unwrap().entry(uid).or_insert(nodes);
                let head = "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n";
                let _ = write!(stream, "{head}{}", json!({"NodeNames": []}));
            }
        });
        judge
    }

    /// Starts a new kube-scheduler, which lists all objects before it looks at a pod.
    pub fn try_all(&self, cluster: &Cluster, profile: &str, pods: &[Pod]) -> Vec<Verdict> {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": cluster.path("kubeconfig"), "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": false},
            "profiles": [{
                "schedulerName": profile,
                "plugins": {"postFilter": {"disabled": [{"name": "*"}]}},
            }],
            "extenders": [{
                "urlPrefix": format!("http://{}", self.address),
                "filterVerb": "filter",
                "nodeCacheCapable": true,
                "httpTimeout": "2m",
            }],
        });
        cluster
            .start_kube_scheduler(&["--config", &cluster.write("judge.json", &config.to_string())]);
        let verdict = |pod: &Pod| {
            let pod = cluster.await_pod(&pod.name(), "is tried", Pod::is_unschedulable);
            // The extender is not asked about a pod for which no node passed.
            let nodes = self.passed.lock().unwrap().remove(pod.text("/metadata/uid"));
            Verdict { nodes: nodes.unwrap_or_default(), message: pod.why_it_waits().into() }
        };
        pods.iter().map(verdict).collect()
    }
}

fn read_request(stream: TcpStream) -> io::Result<(TcpStream, Value)> {
    let (mut reader, mut length) = (BufReader::new(stream), 0);
    for line in reader.by_ref().lines() {
        match line?.to_lowercase().split_once(": ") {
            Some(("content-length", value)) => length = value.parse().unwrap(),
            None if length > 0 => break,
            _ => {}
        }
    }
    let mut body = vec![0; length];
    reader.read_exact(&mut body)?;
    Ok((reader.into_inner(), serde_json::from_slice(&body)?))
}
