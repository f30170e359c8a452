use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use longshore_engine::Config;
use longshore_http::{Options, Server, Token};
use serde_json::json;

use crate::support::{PATIENCE, Site, eventually};

const GUARDED: [&str; 7] = [
    "/api/v1/overview",
    "/api/v1/openapi.json",
    "/ws/v1/partition/default/queues",
    "/ws/v1/scheduler/healthcheck",
    "/ws/v1/metrics",
    "/metrics",
    "/debug/fullstatedump",
];

fn connect(site: &Site, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(site.server.address()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

/// All that comes until the server hangs up.
fn rest(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&bytes).into()
}

fn impatient() -> Site {
    Site::with(Config::default(), |options| options.client_timeout = Duration::from_secs(1))
}

#[test]
fn it_listens_on_loopback_unless_told_otherwise() {
    assert_eq!(Options::default().address.to_string(), "127.0.0.1:9080");
}

#[test]
fn a_port_that_is_taken_is_named_in_the_error() {
    let (site, mut options) = (Site::new(), Options::default());
    options.address = site.server.address();
    let error = Server::start(site.view.clone(), options).unwrap_err().to_string();
    assert!(error.starts_with(&format!("cannot listen on {}: ", site.server.address())), "{error}");
}

#[test]
fn with_a_token_only_the_probes_answer_without_it() {
    let site = Site::with(Config::default(), |options| options.token = Token::new("s3cret\n").ok());
    for route in GUARDED {
        let status = |value| site.send("GET", route, &[("authorization", value)], b"").status;
        assert_eq!(
            ["Bearer s3cre", "Bearer s3cret2", "Basic s3cret", "s3cret"].map(status),
            [401; 4],
            "{route}"
        );
        assert_eq!(["Bearer s3cret", "bearer s3cret"].map(status), [200; 2], "{route}");
        assert_eq!(site.get(route).header("www-authenticate"), Some("Bearer"));
    }
    assert_eq!(site.get("/ws/v1/events/stream").status, 401);
    assert_eq!(site.send("POST", "/ws/v1/validate-conf", &[], b"").status, 401);
    assert_eq!(["/healthz", "/readyz"].map(|probe| site.get(probe).status), [200; 2]);
}

#[test]
fn a_token_file_must_hold_one_word_which_is_never_shown() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |text: &str| {
        std::fs::write(&file, text).unwrap();
        Token::read(file.path())
            .map(|token| format!("{token:?}"))
            .map_err(|error| error.to_string())
    };
    assert_eq!(read("s3cret\r\n").unwrap(), "Token(..)");
    assert_eq!(read(" \n").unwrap_err(), "the token is empty");
    assert_eq!(read("one\ntwo").unwrap_err(), "the token must be one word of printable ASCII");
    assert_eq!(read(&"x".repeat(9000)).unwrap_err(), "the token is longer than 8 KiB");
}

#[test]
fn no_route_takes_a_method_that_changes_things() {
    let site = Site::new();
    for route in GUARDED {
        let statuses = ["POST", "PUT", "PATCH", "DELETE"]
            .map(|method| site.send(method, route, &[], b"").status);
        assert_eq!(statuses, [405; 4], "{route}");
    }
}

#[test]
fn each_probe_fails_with_its_own_cause() {
    let site = Site::new();
    site.script.status.lock().unwrap().unready = Some("listing\npods".to_owned());
    assert_eq!((site.get("/readyz").status, site.get("/healthz").status), (503, 200));
    assert_eq!(site.get("/readyz").body, "listing\\npods\n");
    site.script.status.lock().unwrap().unhealthy = Some("the audit failed".to_owned());
    assert_eq!(site.get("/healthz").status, 503);
}

#[test]
fn only_large_replies_are_compressed_and_no_other_site_may_read_them() {
    let site = Site::new();
    let ask = |route| {
        site.send("GET", route, &[("accept-encoding", "gzip"), ("origin", "http://localhost")], b"")
    };
    assert_eq!(ask("/metrics").header("content-encoding"), Some("gzip"));
    assert_eq!(ask("/ws/v1/clusters").header("content-encoding"), None);
    assert_eq!(ask("/ws/v1/clusters").header("access-control-allow-origin"), None);
}

#[test]
fn a_body_above_the_limit_is_refused() {
    let body = vec![b'#'; (1 << 20) + 1];
    assert_eq!(Site::new().send("POST", "/ws/v1/validate-conf", &[], &body).status, 413);
}

#[test]
fn a_client_that_never_finishes_its_request_is_dropped() {
    let site = impatient();
    let no_end = connect(&site, "GET /healthz HTTP/1.1\r\nhost: x\r\n");
    let no_body = connect(
        &site,
        "POST /ws/v1/validate-conf HTTP/1.1\r\nhost: x\r\ncontent-length: 9\r\n\r\n",
    );
    assert!(!rest(no_end).contains("200"));
    assert!(rest(no_body).starts_with("HTTP/1.1 408"));
}

#[test]
fn a_client_that_stops_reading_holds_up_nobody_and_is_dropped() {
    let site = impatient();
    // Far more than the kernel buffers.
    *site.script.findings.lock().unwrap() = Some(json!("x".repeat(24 << 20)));
    let mut stalled = connect(&site, "GET /debug/fullstatedump HTTP/1.1\r\nhost: x\r\n\r\n");
    stalled.read_exact(&mut [0]).unwrap();

    site.node("n", 1);
    site.ask(&site.app("etl", "root.a"), "w", 1);
    assert_eq!(site.json("/api/v1/overview")["asks"]["running"], 1);
    // Writing to a connection that the server has closed fails, and takes nothing from it.
    eventually(|| stalled.write_all(b"\r\n").is_err());
    assert!(rest(stalled).len() < 24 << 20);
}
