//! A process's life: stand by, lead, and start again from the cluster whenever in doubt.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::select;
use tokio::sync::watch;
use tracing::{info, warn};

use crate::api::{Api, Fence};
use crate::capture::Dumper;
use crate::core::Setup;
use crate::io::{self, Elector, Holder, Order};
use crate::monitor::{Monitor, Observer};
use crate::options::Options;
use crate::reviewer::Reviewer;

/// Why [`serve`] could not go on. Trouble with the API server is never a reason.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are no usable credentials.
    #[error("cannot read the cluster's address and credentials: {0}")]
    Credentials(String),
    /// The engine could not be built.
    #[error(transparent)]
    Engine(#[from] longshore_engine::Error),
}

/// Schedules a cluster until `shutdown` completes. Needs a multi-threaded Tokio runtime.
///
/// # Panics
///
/// If the scheduler's thread does. Its state is then unknown, and the process should end.
pub async fn serve(
    mut options: Options,
    monitor: Monitor,
    observer: Arc<dyn Observer>,
    shutdown: impl Future<Output = ()>,
) -> Result<(), Error> {
    let api = Api::connect(options.kubeconfig.as_deref()).await;
    let api = api.map_err(|error| Error::Credentials(error.to_string()))?;
    let namespace = options.namespace.as_deref().unwrap_or(api.default_namespace()).into();
    monitor.published().reviewer = Some(Reviewer::new(&api, &namespace));
    options.placeholder_pods &= !options.shadow;
    let options = Arc::new(options);
    monitor.published().status.standby = !options.shadow;
    monitor.published().dumper = Some(Dumper::new(&api, &options));
    let mut elector = (!options.shadow).then(|| Elector::new(&api, &namespace, &options));
    let setup =
        Setup { options: Arc::clone(&options), namespace, monitor: monitor.clone(), observer };
    let (orders, received) = watch::channel(Order::StandBy);
    // On a thread of its own, a long round delays no renewal of the Lease.
    let mut thread = tokio::task::spawn_blocking(move || {
        Handle::current().block_on(io::run(api, setup, received))
    });
    let joined = {
        let mut electing = pin!(elect(elector.as_mut(), &orders, &monitor, &options.identity));
        let mut stopping = pin!(async {
            shutdown.await;
            orders.send_replace(Order::Stop);
            std::future::pending::<Infallible>().await
        });
        select! {
            joined = &mut thread => joined,
            never = &mut electing => match never {},
            never = &mut stopping => match never {},
        }
    };
    if let Some(elector) = elector {
        elector.resign().await;
    }
    Ok(joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))?)
}

async fn elect(
    elector: Option<&mut Elector>,
    orders: &watch::Sender<Order>,
    monitor: &Monitor,
    identity: &str,
) -> Infallible {
    let order = |new| {
        orders.send_modify(|old| {
            if !matches!(old, Order::Stop) {
                *old = new;
            }
        })
    };
    let Some(elector) = elector else {
        order(Order::Lead(Fence::closed(std::time::Duration::ZERO)));
        return std::future::pending().await;
    };
    loop {
        let fence = stand_by(elector, monitor).await;
        info!(identity, "leading");
        order(Order::Lead(fence.clone()));
        elector.hold(&fence).await;
        fence.close();
        warn!("lost the lease");
        order(Order::StandBy);
    }
}

async fn stand_by(elector: &mut Elector, monitor: &Monitor) -> Fence {
    let mut last = None::<Holder>;
    let fence = elector.win(|attempt| {
        if let Ok(holder) = &attempt {
            monitor.published().relay_key.clone_from(&holder.relay_key);
        }
        let status = &mut monitor.published().status;
        (status.standby, status.unhealthy, status.verdict) = (true, None, None);
        match attempt {
            Ok(holder) => {
                if last.as_ref() != Some(&holder) {
                    info!(leader = holder.identity, "standing by");
                }
                (status.unready, status.leader_url) = (None, holder.url.clone());
                last = Some(holder);
            }
            Err(error) => {
                warn!(%error, "cannot read or take the lease");
                if last.is_none() {
                    status.unready = Some(format!("it cannot read or take the Lease: {error}"));
                }
            }
        }
    });
    let fence = fence.await;
    monitor.published().relay_key = Some(elector.relay_key.clone());
    let status = &mut monitor.published().status;
    (status.standby, status.leader_url) = (false, None);
    status.unready = Some("it is taking over".into());
    fence
}
