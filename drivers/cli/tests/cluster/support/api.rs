//! A blocking client of the API server, in plain JSON. It shares no code with the scheduler's.

use std::fmt::Write;
use std::io::{BufRead, BufReader};
use std::time::Duration;

use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

#[derive(Clone)]
pub struct Api {
    pub agent: Agent,
    pub server: String,
    headers: Vec<(&'static str, String)>,
}

/// Why a request failed. The status is 0 if there was no answer.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
}

pub type Reply = Result<Value, Refusal>;

impl Api {
    pub fn new(server: String, authority: &str, token: &str) -> Self {
        let roots = RootCerts::from([Certificate::from_pem(authority.as_bytes()).unwrap()]);
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .proxy(None)
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(60)))
            .max_idle_connections(128)
            .max_idle_connections_per_host(128);
        let headers = vec![("authorization", format!("Bearer {token}"))];
        Self { agent: config.build().into(), server, headers }
    }

    /// The API server adds the group `system:authenticated`.
    pub fn as_user(&self, user: &str, groups: &[&str]) -> Self {
        let mut api = self.clone();
        api.headers.push(("impersonate-user", user.into()));
        api.headers.extend(groups.iter().map(|&group| ("impersonate-group", group.into())));
        api
    }

    /// A `PATCH` is a JSON merge patch.
    pub fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Reply {
        let mut response = self.open(method, path, body)?;
        let text = response.body_mut().with_config().read_to_vec().map_err(unanswered)?;
        let value = serde_json::from_slice(&text)
            .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&text)));
        if response.status().is_success() {
            return Ok(value);
        }
        let message = value["message"].as_str().map_or_else(|| value.to_string(), String::from);
        Err(Refusal { status: response.status().as_u16(), message })
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.must("GET", path, None)
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path)["items"].take()).unwrap()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Value {
        self.must("POST", path, Some(body))
    }

    #[track_caller]
    pub fn patch(&self, path: &str, patch: &Value) -> Value {
        self.must("PATCH", path, Some(patch))
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Value {
        self.must("DELETE", path, None)
    }

    pub fn try_create(&self, object: &Value) -> Reply {
        self.call("POST", &collection_of(object), Some(object))
    }

    /// The events of a watch, until it ends for any reason.
    pub fn watch(&self, path: &str, since: u64) -> impl Iterator<Item = Value> + use<> {
        let response = self.open("GET", &format!("{path}?watch=1&resourceVersion={since}"), None);
        let reader = response.map(|response| BufReader::new(response.into_body().into_reader()));
        let lines = reader.into_iter().flat_map(BufRead::lines);
        lines.map_while(|line| serde_json::from_str(&line.ok()?).ok())
    }

    #[track_caller]
    fn must(&self, method: &str, path: &str, body: Option<&Value>) -> Value {
        match self.call(method, path, body) {
            Ok(value) => value,
            Err(Refusal { status, message }) => panic!("{method} {path}: {status} {message}"),
        }
    }

    fn open(
        &self,
        verb: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response<Body>, Refusal> {
        let kind = if verb == "PATCH" { "merge-patch+json" } else { "json" };
        let mut request = Request::builder().method(verb).uri(format!("{}{path}", self.server));
        request = request.header("content-type", format!("application/{kind}"));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        match body {
            Some(body) => self.agent.run(request.body(body.to_string()).unwrap()),
            None => self.agent.run(request.body(()).unwrap()),
        }
        .map_err(unanswered)
    }
}

fn unanswered(error: ureq::Error) -> Refusal {
    Refusal { status: 0, message: error.to_string() }
}

/// Where objects of this one's kind live. A namespaced one must name its namespace.
pub fn collection_of(object: &Value) -> String {
    let version = object["apiVersion"].as_str().expect("an apiVersion");
    let kind = object["kind"].as_str().expect("a kind").to_lowercase();
    let mut path = format!("/{}/{version}", if version == "v1" { "api" } else { "apis" });
    if let Some(namespace) = object["metadata"]["namespace"].as_str() {
        write!(path, "/namespaces/{namespace}").unwrap();
    }
    match kind.strip_suffix('y') {
        Some(stem) => format!("{path}/{stem}ies"),
        None if kind.ends_with('s') => format!("{path}/{kind}es"),
        None => format!("{path}/{kind}s"),
    }
}

pub fn path_of(object: &Value) -> String {
    format!("{}/{}", collection_of(object), object["metadata"]["name"].as_str().expect("a name"))
}

/// etcd's revision of an object or a list.
pub fn version_of(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].as_str().and_then(|it| it.parse().ok()).unwrap_or(0)
}
