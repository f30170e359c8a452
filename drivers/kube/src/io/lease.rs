//! Leader election by a Lease, with the rules of client-go. No clock is compared with another
//! machine's: a Lease has expired when this process has seen it unchanged for its duration.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use tokio::time::{sleep, timeout, timeout_at};
use tracing::warn;

use crate::api::{Api, Fence};
use crate::failure::Failure;
use crate::options::Options;

/// Where standby replicas find the leader's API.
const URL: &str = "longshore.io/url";
/// What they show there. Only those who may read the Lease know it.
const RELAY_KEY: &str = "longshore.io/relay-key";

/// Who has the Lease, if not this instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Holder {
    pub identity: String,
    pub url: Option<String>,
    pub relay_key: Option<String>,
}

pub(crate) struct Elector {
    api: Api,
    collection: String,
    name: String,
    identity: String,
    url: Option<String>,
    pub relay_key: String,
    duration: Duration,
    /// The version that was last read, and when it first was.
    seen: Option<(Option<String>, Instant)>,
}

impl Elector {
    pub fn new(api: &Api, namespace: &str, options: &Options) -> Self {
        Self {
            api: api.behind(Fence::always_open()),
            collection: format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"),
            name: options.lease_name.clone(),
            identity: options.identity.clone(),
            url: options.advertise.clone(),
            relay_key: format!("{:032x}", rand::random::<u128>()),
            duration: options.lease_duration,
            seen: None,
        }
    }

    /// Waits until this instance has the Lease. `report` hears of each attempt that fails.
    pub async fn win(&mut self, mut report: impl FnMut(Result<Holder, Failure>)) -> Fence {
        loop {
            let until = self.safe_until();
            match timeout_at(until.into(), self.claim()).await {
                Ok(Ok(None)) => {
                    let fence = Fence::closed(self.duration / 3);
                    fence.open_until(until);
                    return fence;
                }
                Ok(Ok(Some(holder))) => report(Ok(holder)),
                // Another replica was quicker.
                Ok(Err(failure)) if failure.code() == Some(409) => {}
                Ok(Err(failure)) => report(Err(failure)),
                Err(elapsed) => report(Err(Failure::Unanswered(elapsed.to_string()))),
            }
            sleep(self.period()).await;
        }
    }

    /// Renews the Lease and keeps the fence open, until that fails for too long or another has it.
    pub async fn hold(&mut self, fence: &Fence) {
        loop {
            sleep(self.period()).await;
            let until = self.safe_until();
            let claimed = timeout(self.duration / 3, self.claim()).await;
            // Once it has closed, another leader may have come and gone.
            if !fence.is_open() {
                return;
            }
            match claimed {
                Ok(Ok(None)) => fence.open_until(until),
                Ok(Ok(Some(_))) => return fence.close(),
                Ok(Err(error)) => warn!(%error, "cannot renew the lease"),
                Err(error) => warn!(%error, "cannot renew the lease"),
            }
        }
    }

    /// Lets a standby take over without waiting. If this fails, the Lease expires.
    pub async fn resign(&self) {
        let resigning = async {
            let mut lease: Lease = self.api.get(&self.path()).await?;
            let holder = &mut lease.spec.get_or_insert_default().holder_identity;
            match holder.take_if(|holder| *holder == self.identity) {
                Some(_) => self.api.put(&self.path(), &lease).await,
                None => Ok(()),
            }
        };
        if !matches!(timeout(Duration::from_secs(2), resigning).await, Ok(Ok(()))) {
            warn!("cannot give up the lease, so it will expire");
        }
    }

    fn path(&self) -> String {
        format!("{}/{}", self.collection, self.name)
    }

    fn period(&self) -> Duration {
        (self.duration / 6).min(Duration::from_secs(2))
    }

    /// The last third of a Lease is left for requests in flight to land.
    fn safe_until(&self) -> Instant {
        Instant::now() + self.duration * 2 / 3
    }

    /// Takes or renews the Lease, or returns who has it.
    async fn claim(&mut self) -> Result<Option<Holder>, Failure> {
        let mut lease = match self.api.get::<Lease>(&self.path()).await {
            Err(failure) if failure.code() == Some(404) => {
                let mut lease = Lease::default();
                lease.metadata.name = Some(self.name.clone());
                self.sign(&mut lease);
                return self.api.post(&self.collection, &lease).await.map(|()| None);
            }
            read => read?,
        };
        let version = &lease.metadata.resource_version;
        self.seen.take_if(|(seen, _)| seen != version);
        let (_, since) = self.seen.get_or_insert_with(|| (version.clone(), Instant::now()));
        if let Some(holder) = other_holder(&lease, &self.identity, since.elapsed()) {
            return Ok(Some(holder));
        }
        self.sign(&mut lease);
        self.api.put(&self.path(), &lease).await.map(|()| None)
    }

    fn sign(&self, lease: &mut Lease) {
        let now = Some(MicroTime(Timestamp::now()));
        let spec = lease.spec.get_or_insert_default();
        if spec.holder_identity.replace(self.identity.clone()).as_ref() != Some(&self.identity) {
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions =
                Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = Some(self.duration.as_secs_f64().ceil() as i32);
        let annotations = lease.metadata.annotations.get_or_insert_default();
        annotations.insert(RELAY_KEY.into(), self.relay_key.clone());
        match &self.url {
            Some(url) => annotations.insert(URL.into(), url.clone()),
            None => annotations.remove(URL),
        };
    }
}

fn other_holder(lease: &Lease, own: &str, unchanged_for: Duration) -> Option<Holder> {
    let spec = lease.spec.as_ref()?;
    let identity = spec.holder_identity.clone().filter(|name| !name.is_empty() && name != own)?;
    let duration = Duration::from_secs(spec.lease_duration_seconds?.try_into().ok()?);
    let [url, relay_key] =
        [URL, RELAY_KEY].map(|key| lease.metadata.annotations.as_ref()?.get(key).cloned());
    (unchanged_for < duration).then_some(Holder { identity, url, relay_key })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn holder(named: &str, unchanged_seconds: u64) -> Option<Holder> {
        let lease = json!({
            "metadata": {"annotations": {URL: "http://b:9080"}},
            "spec": {"holderIdentity": named, "leaseDurationSeconds": 15},
        });
        let lease = serde_json::from_value(lease).unwrap();
        other_holder(&lease, "a", Duration::from_secs(unchanged_seconds))
    }

    #[test]
    fn anothers_lease_holds_until_it_has_been_unchanged_for_its_duration() {
        let other =
            Holder { identity: "b".into(), url: Some("http://b:9080".into()), relay_key: None };
        assert_eq!([holder("b", 14), holder("b", 15)], [Some(other), None]);
    }

    #[test]
    fn a_lease_that_is_ours_or_was_given_up_can_be_taken_at_once() {
        assert_eq!([holder("a", 0), holder("", 0)], [None, None]);
    }
}
