use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use longshore_engine::{
    AppHandle, AppSpec, AskHandle, AskRef, AskSpec, Config, Engine, NodeSpec, Resources, Time,
};
use longshore_formats::{Dialect, Source, read_queues};
use longshore_http::{Driver, Feed, Metric, Obstacle, Options, Server, Status, View};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// When every engine's clock shows zero, in Unix seconds.
pub const ORIGIN: u64 = 1_800_000_000;
pub const HOSTILE: &str = "<script>\"a'\\n&b=#%/\n\u{1b}[31m";
/// Long enough for a loaded machine. No test passes by waiting this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A driver that says what the test tells it to. An ask is named like its pod.
#[derive(Default)]
pub struct Script {
    pub status: Mutex<Status>,
    pub pods: Mutex<BTreeMap<String, AskRef>>,
    pub obstacles: Mutex<Vec<Obstacle>>,
    pub findings: Mutex<Option<Value>>,
}

impl Driver for Script {
    fn status(&self) -> Status {
        self.status.lock().unwrap().clone()
    }

    fn find_pod(&self, name: &str) -> Option<AskRef> {
        self.pods.lock().unwrap().get(name).cloned()
    }

    fn pod_name(&self, ask: &AskRef) -> Option<String> {
        self.find_pod(&ask.ask).map(|_| ask.ask.to_string())
    }

    fn obstacle(&self, name: &str) -> Option<String> {
        self.obstacles().into_iter().find(|found| found.pod == name).map(|found| found.reason)
    }

    fn obstacles(&self) -> Vec<Obstacle> {
        self.obstacles.lock().unwrap().clone()
    }

    fn shadow(&self) -> Option<Value> {
        self.findings.lock().unwrap().clone()
    }

    fn dump(&self) -> Option<Result<Box<RawValue>, String>> {
        self.shadow().map(|findings| Ok(to_raw_value(&findings).unwrap()))
    }

    fn settings(&self) -> BTreeMap<String, String> {
        [("log.level".to_owned(), "ERROR".to_owned())].into()
    }

    fn metrics(&self) -> Vec<Metric> {
        vec![Metric::counter("binds_total", "Binds.", 7.0)]
    }
}

pub struct Site {
    pub script: Arc<Script>,
    pub view: View,
    pub engine: Arc<Engine>,
    pub feed: Feed,
    pub server: Server,
}

pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub body: String,
}

impl Site {
    pub fn new() -> Self {
        Self::with(Config::default(), |_| {})
    }

    pub fn with(config: Config, adjust: impl FnOnce(&mut Options)) -> Self {
        let script = Arc::new(Script::default());
        let view = View::new(Arc::clone(&script) as _);
        let (engine, feed) = start_engine(&view, config);
        let site = Self { script, server: serve(&view, adjust), view, engine, feed };
        site.settle();
        site
    }

    pub fn replace_engine(&mut self) {
        (self.engine, self.feed) = start_engine(&self.view, Config::default());
    }

    pub fn settle(&self) {
        self.engine.schedule();
        self.feed.events(self.engine.take_events());
    }

    pub fn advance_to(&self, seconds: u64) {
        self.engine.advance_to(Time::from_secs(seconds));
        self.settle();
    }

    pub fn node(&self, name: &str, cpu: i64) {
        self.engine.add_node(NodeSpec::new(name, cores(cpu))).unwrap();
    }

    pub fn app(&self, id: &str, queue: &str) -> AppHandle {
        self.engine.add_app(AppSpec::new(id).in_queue(queue)).unwrap()
    }

    /// Submits it and schedules.
    pub fn ask(&self, app: &AppHandle, name: &str, cpu: i64) -> AskHandle {
        let ask = self.engine.add_ask(app, AskSpec::new(name, cores(cpu))).unwrap();
        self.settle();
        ask
    }

    pub fn pod(&self, app: &AppHandle, name: &str, cpu: i64) -> AskHandle {
        let ask = AskRef { app: app.id().clone(), ask: name.into() };
        self.script.pods.lock().unwrap().insert(name.to_owned(), ask);
        self.ask(app, name, cpu)
    }

    pub fn url(&self, target: &str) -> String {
        format!("http://{}{target}", self.server.address())
    }

    pub fn send(&self, method: &str, target: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        let request = ureq::http::Request::builder().method(method).uri(self.url(target));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (head, body) = agent().run(request.body(body).unwrap()).unwrap().into_parts();
        let mut bytes = Vec::new();
        body.into_reader().read_to_end(&mut bytes).unwrap();
        Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: String::from_utf8_lossy(&bytes).into(),
        }
    }

    pub fn get(&self, target: &str) -> Reply {
        self.send("GET", target, &[], b"")
    }

    #[track_caller]
    pub fn json(&self, target: &str) -> Value {
        let reply = self.get(target);
        assert_eq!(reply.status, 200, "{target}: {}", reply.body);
        reply.json()
    }

    /// The status and message of an error.
    pub fn failure(&self, target: &str) -> (u16, String) {
        let reply = self.get(target);
        (reply.status, reply.json()["message"].as_str().unwrap_or_default().to_owned())
    }
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {}", self.body))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}

pub fn serve(view: &View, adjust: impl FnOnce(&mut Options)) -> Server {
    let mut options = Options::default();
    options.address.set_port(0);
    options.client_timeout = PATIENCE;
    adjust(&mut options);
    Server::start(view.clone(), options).unwrap()
}

pub fn start_engine(view: &View, config: Config) -> (Arc<Engine>, Feed) {
    let engine = Arc::new(Engine::builder(config).threads(1).build().unwrap());
    let feed = view.feed(SystemTime::UNIX_EPOCH + Duration::from_secs(ORIGIN));
    feed.set_engine(Arc::clone(&engine));
    (engine, feed)
}

pub fn agent() -> ureq::Agent {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    config.max_redirects(0).timeout_global(Some(PATIENCE)).build().into()
}

pub fn cores(count: i64) -> Resources {
    Resources::new().with("cpu", count * 1000)
}

#[track_caller]
pub fn config(text: &str) -> Config {
    let mut file = read_queues(Source::from_bytes("queues.yaml", text.into()), Dialect::Longshore);
    assert!(!file.has_errors(), "{:?}", file.diagnostics);
    file.partitions.remove(0).1
}

pub fn escaped(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

/// One field of each item of a list.
pub fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Of a log in which so many nodes leave that never came.
pub fn verdict(violations: u64) -> longshore_audit::Verdict {
    let first = r#"{"seq":1,"t":0,"event":"node_added","node":"n","capacity":{}}"#.to_owned();
    let bad =
        (2..).map(|seq| format!(r#"{{"seq":{seq},"t":0,"event":"node_removed","node":"m"}}"#));
    let log = Vec::from_iter([first].into_iter().chain(bad.take(violations as usize))).join("\n");
    (&longshore_audit::replay(log.as_bytes()).unwrap()).into()
}
