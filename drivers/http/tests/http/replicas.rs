use longshore_engine::Config;
use longshore_http::{Role, Token};

use crate::events::stream;
use crate::metrics::scrape;
use crate::sample;
use crate::support::Site;

fn stand_by(site: &Site, leader: Option<String>) {
    let mut status = site.script.status.lock().unwrap();
    (status.role, status.leader) = (Role::Standby, leader);
}

#[test]
fn a_standby_gives_the_leaders_answers_and_its_own_metrics() {
    let (leader, standby) = (sample::site(), Site::new());
    stand_by(&standby, Some(leader.url("")));
    for route in [
        "/api/v1/explain?name=app-pending",
        "/ws/v1/partition/default/nodes",
        "/api/v1/app?id=none",
    ] {
        let [ours, theirs] = [&standby, &leader].map(|site| site.get(route));
        assert_eq!((ours.status, ours.body), (theirs.status, theirs.body));
    }
    assert_eq!(stream(&standby, "count=1").next().unwrap().unwrap()["objectID"], "app-completed");
    assert_eq!([&standby, &leader].map(|site| scrape(site)["longshore_leader"]), [0.0, 1.0]);
}

#[test]
fn the_clients_token_goes_on_to_the_leader() {
    let guarded = || Site::with(Config::default(), |options| options.token = Token::new("t").ok());
    let (leader, standby) = (guarded(), guarded());
    stand_by(&standby, Some(leader.url("")));
    assert_eq!(standby.get("/api/v1/overview").status, 401);
    let reply = standby.send("GET", "/api/v1/overview", &[("authorization", "Bearer t")], b"");
    assert_eq!(reply.json()["status"]["role"], "leader");
}

#[test]
fn a_standby_without_a_leader_says_so_and_never_goes_in_circles() {
    let (one, other) = (Site::new(), Site::new());
    let unknown = (503, "this replica stands by, and no leader is known".to_owned());
    stand_by(&one, None);
    assert_eq!(one.failure("/api/v1/apps"), unknown);
    stand_by(&one, Some(other.url("")));
    stand_by(&other, Some(one.url("")));
    assert_eq!(one.failure("/api/v1/apps"), unknown);
    stand_by(&one, Some("replica-7".to_owned()));
    assert!(one.failure("/api/v1/apps").1.ends_with("at replica-7: that is no http:// URL"));
}
