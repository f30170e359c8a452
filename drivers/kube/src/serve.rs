//! A process's life: stand by, lead, and start again from the cluster whenever in doubt.

use std::pin::{Pin, pin};
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::select;
use tokio::sync::watch;
use tracing::{info, warn};

use crate::api::{Api, Fence};
use crate::lease::{Elector, Holder};
use crate::monitor::{Monitor, Observer};
use crate::options::Options;
use crate::reviewer::Reviewer;
use crate::scheduler::{self, Memory, Surroundings};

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
    options: Options,
    monitor: Monitor,
    observer: Arc<dyn Observer>,
    shutdown: impl Future<Output = ()>,
) -> Result<(), Error> {
    let api = Api::connect(options.kubeconfig.as_deref()).await;
    let api = api.map_err(|error| Error::Credentials(error.to_string()))?;
    let namespace = options.namespace.as_deref().unwrap_or(api.default_namespace()).into();
    monitor.board().reviewer = Some(Reviewer::new(&api, &namespace));
    let mut around = Surroundings { api, options: Arc::new(options), namespace, monitor, observer };
    let (mut shutdown, mut memory) = (pin!(shutdown), Memory::default());
    if around.options.shadow {
        // Its fence never opens.
        return term(around, memory, shutdown, std::future::pending()).await.map(drop);
    }

    let mut elector = Elector::new(&around.api, &around.namespace, &around.options);
    loop {
        let fence = select! {
            fence = stand_by(&mut elector, &around.monitor) => fence,
            () = &mut shutdown => return Ok(()),
        };
        info!(identity = around.options.identity, "leading");
        around.api = around.api.behind(fence.clone());
        let ended = term(around.clone(), memory, shutdown.as_mut(), elector.hold(&fence)).await;
        fence.close();
        match ended {
            Ok(Some(kept)) => memory = kept,
            Ok(None) | Err(_) => {
                elector.resign().await;
                return ended.map(drop);
            }
        }
    }
}

async fn stand_by(elector: &mut Elector, monitor: &Monitor) -> Fence {
    let mut last = None::<Holder>;
    let fence = elector.win(|attempt| {
        if let Ok(holder) = &attempt {
            monitor.board().relay_key.clone_from(&holder.relay_key);
        }
        let status = &mut monitor.board().status;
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
    monitor.board().relay_key = Some(elector.relay_key.clone());
    let status = &mut monitor.board().status;
    (status.standby, status.leader_url) = (false, None);
    fence
}

/// Runs the scheduler on a thread of its own, where a long round delays no renewal of the Lease.
/// Returns what the next term should know, or `None` at shutdown.
async fn term(
    around: Surroundings,
    memory: Memory,
    shutdown: Pin<&mut impl Future<Output = ()>>,
    holding: impl Future<Output = ()>,
) -> Result<Option<Memory>, Error> {
    let (stop, stopped) = watch::channel(false);
    let mut thread = tokio::task::spawn_blocking(move || {
        Handle::current().block_on(scheduler::run(around, memory, stopped))
    });
    let (mut shutdown, mut holding) = (Some(shutdown), pin!(holding));
    let mut is_lost = false;
    let joined = loop {
        select! {
            joined = &mut thread => break joined,
            Some(()) = futures::future::OptionFuture::from(shutdown.as_mut()) => shutdown = None,
            () = &mut holding, if !is_lost => {
                warn!("lost the lease");
                is_lost = true;
            }
        }
        stop.send_replace(true);
    };
    let memory = joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))?;
    Ok(shutdown.map(|_| memory))
}
