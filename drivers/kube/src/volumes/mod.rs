//! Gets a placed pod's claims their volumes, which must happen before the pod is bound.
//!
//! A claim that takes an existing volume is written into that volume's `claimRef`. Any other is
//! annotated with the pod's node, for its provisioner. The cluster's volume controller does the
//! rest. Nothing is undone after a failure, since that controller may be at work: the next
//! placement starts from the objects as they are.

mod claim;

use std::time::Duration;

use longshore_engine::Name;
use longshore_formats::VolumePlan;
use tokio::time::{Instant, sleep};

use self::claim::{Binding, Failure};
use crate::api::Api;

/// A look follows after a quarter of the time waited so far, within these bounds. So a quick
/// volume is seen quickly, and a slow one costs few requests.
const PAUSE_MIN: Duration = Duration::from_millis(25);
const PAUSE_MAX: Duration = Duration::from_secs(5);

/// Why a pod must be placed again.
#[derive(Debug, thiserror::Error)]
#[error("the claim `{claim}` {failure}")]
pub(crate) struct VolumeError {
    claim: Name,
    failure: Failure,
}

/// Returns once every claim is bound to a volume that the node can reach. Dropping the future
/// stops it between any two requests.
pub(crate) async fn bind(
    api: &Api,
    plan: &VolumePlan,
    timeout: Duration,
) -> Result<(), VolumeError> {
    let each = plan.claims.iter().map(|claim| follow(Binding::new(api, plan, claim), timeout));
    futures::future::try_join_all(each.collect::<Vec<_>>()).await.map(drop)
}

async fn follow(mut binding: Binding<'_>, timeout: Duration) -> Result<(), VolumeError> {
    let (start, mut last_error) = (Instant::now(), None);
    let until_bound = async {
        loop {
            match binding.advance().await {
                Ok(true) => return Ok(()),
                Ok(false) => last_error = None,
                Err(Failure::Request(error)) if may_pass(&error) => last_error = Some(error),
                Err(failure) => return Err(failure),
            }
            sleep((start.elapsed() / 4).clamp(PAUSE_MIN, PAUSE_MAX)).await;
        }
    };
    let failure = match tokio::time::timeout(timeout, until_bound).await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(failure)) => failure,
        Err(_) => last_error.map_or(Failure::Late(timeout), Failure::Request),
    };
    Err(VolumeError { claim: binding.claim.name.clone(), failure })
}

/// A conflict, a busy server or no answer. Each look starts by reading, so none does harm.
fn may_pass(error: &kube::Error) -> bool {
    match error {
        kube::Error::Api(status) => matches!(status.code, 408 | 409 | 429 | 500..),
        _ => true,
    }
}
