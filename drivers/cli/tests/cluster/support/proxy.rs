//! Stands between one scheduler and the real API server, and spoils the requests that a test picks.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use ureq::http;

use super::api::Api;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    pub body: Value,
}

impl Request {
    /// The name of the pod that this request binds.
    pub fn binds(&self) -> Option<&str> {
        self.path.split('?').next()?.strip_suffix("/binding")?.rsplit('/').next()
    }

    pub fn creates_a_pod(&self) -> bool {
        self.method == "POST" && self.body["kind"] == "Pod"
    }

    pub fn is_watch(&self) -> bool {
        self.path.contains("watch=")
    }
}

#[derive(Clone, Copy)]
pub enum Fate {
    Pass,
    /// The API server never sees it, and the scheduler gets this status.
    Refuse(u16),
    /// The API server carries it out, and the scheduler gets no answer.
    LoseAnswer,
}

type Rule = Box<dyn FnMut(&Request) -> Fate + Send>;

#[derive(Default)]
struct State {
    rule: Option<Rule>,
    requests: Vec<Request>,
    watches: Vec<TcpStream>,
    is_muted: bool,
    /// The watches that were open then never end.
    deaths: u32,
}

pub struct Proxy {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub fn start(api: Api) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (api, state) = (api.clone(), shared.clone());
                // An error closes the connection, as it would without a proxy.
                thread::spawn(move || relay(&api, &state, client));
            }
        });
        Self { url, state }
    }

    pub fn rule(&self, rule: impl FnMut(&Request) -> Fate + Send + 'static) {
        self.state.lock().unwrap().rule = Some(Box::new(rule));
    }

    /// Refuses the requests that `picks` picks, and passes the rest.
    pub fn refuse(&self, status: u16, mut picks: impl FnMut(&Request) -> bool + Send + 'static) {
        self.rule(move |request| if picks(request) { Fate::Refuse(status) } else { Fate::Pass });
    }

    pub fn heal(&self) {
        self.state.lock().unwrap().rule = None;
    }

    /// The requests so far, whatever their fate.
    pub fn requests(&self, wanted: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.state.lock().unwrap().requests.iter().filter(|it| wanted(it)).cloned().collect()
    }

    /// Until they are ended, watches lose every event.
    pub fn mute_watches(&self) {
        self.state.lock().unwrap().is_muted = true;
    }

    /// As when their connections die: the open watches say nothing more, not even that they end.
    pub fn cut_off_watches(&self) {
        self.state.lock().unwrap().deaths += 1;
    }

    pub fn close_watches(&self) {
        self.end_watches("");
    }

    /// Ends every watch with 410 Gone.
    pub fn expire_watches(&self) {
        self.end_watches(&format!("{}\n", json!({"type": "ERROR", "object": failure(410)})));
    }

    fn end_watches(&self, last_words: &str) {
        let mut state = self.state.lock().unwrap();
        state.is_muted = false;
        for mut watch in state.watches.drain(..) {
            let _ = watch.write_all(last_words.as_bytes());
            let _ = watch.shutdown(Shutdown::Both);
        }
    }
}

fn failure(code: u16) -> Value {
    let reason = match code {
        403 => "Forbidden",
        410 => "Expired",
        429 => "TooManyRequests",
        _ => "InternalError",
    };
    json!({
        "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
        "code": code, "reason": reason, "message": "the test refuses this",
    })
}

/// Serves one request. The end of the connection marks the end of the answer.
fn relay(api: &Api, state: &Mutex<State>, mut client: TcpStream) -> io::Result<()> {
    let (request, onward) = read_request(&client, &api.server)?;
    let fate = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());
        state.rule.as_mut().map_or(Fate::Pass, |rule| rule(&request))
    };
    let head = |status: u16| {
        let retry = if status == 429 { "retry-after: 1\r\n" } else { "" };
        format!(
            "HTTP/1.1 {status} \r\ncontent-type: application/json\r\n{retry}connection: close\r\n\r\n"
        )
    };
    if let Fate::Refuse(status) = fate {
        return client.write_all(format!("{}{}", head(status), failure(status)).as_bytes());
    }
    let response = api.agent.run(onward).map_err(io::Error::other)?;
    if let Fate::LoseAnswer = fate {
        return Ok(());
    }
    client.write_all(head(response.status().as_u16()).as_bytes())?;
    let mut body = BufReader::new(response.into_body().into_reader());
    if !request.is_watch() {
        return io::copy(&mut body, &mut client).map(drop);
    }
    state.lock().unwrap().watches.push(client.try_clone()?);
    let born = state.lock().unwrap().deaths;
    for line in body.lines().map_while(Result::ok) {
        // Holding the lock keeps a watch's last words from landing inside an event.
        let state = state.lock().unwrap();
        if !state.is_muted && state.deaths == born {
            client.write_all(format!("{line}\n").as_bytes())?;
        }
    }
    if state.lock().unwrap().deaths == born { client.shutdown(Shutdown::Both) } else { Ok(()) }
}

/// The request as rules see it, and as it goes on to `server` with the scheduler's own token.
fn read_request(client: &TcpStream, server: &str) -> io::Result<(Request, http::Request<Vec<u8>>)> {
    let mut reader = BufReader::new(client);
    let mut lines = (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let mut words = first.split(' ').map(String::from);
    let (method, path) = (words.next().unwrap(), words.next().unwrap());
    let mut onward = http::Request::builder().method(&*method).uri(format!("{server}{path}"));
    let mut body = Vec::new();
    for line in lines {
        let (name, value) = line.split_once(": ").unwrap();
        match &*name.to_lowercase() {
            "content-length" => body.resize(value.parse().unwrap(), 0),
            "accept" | "authorization" | "content-type" => onward = onward.header(name, value),
            _ => {}
        }
    }
    reader.read_exact(&mut body)?;
    let request = Request { method, path, body: serde_json::from_slice(&body).unwrap_or_default() };
    Ok((request, onward.body(body).unwrap()))
}
