//! Joins a core to its watches and its executor, on a thread of their own. A core stands by, leads
//! once, and is replaced when it has lost the Lease or failed its audit.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use longshore_engine::{Error, Time};
use tokio::select;
use tokio::sync::watch::Receiver;
use tokio::time::sleep_until;

use super::executor::Executor;
use super::sources::Sources;
use crate::api::{Api, Fence};
use crate::core::{Core, Kept, Setup};

/// A pause after each step lets a burst gather into batches, which cost far less for each pod.
const STEP_PAUSE: Duration = Duration::from_millis(2);
/// Batches that one step takes in, so that a flood of changes does not hold up binds.
const INPUTS_PER_STEP: usize = 64;
const DRAIN_WITHIN: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) enum Order {
    StandBy,
    /// A shadow's fence never opens.
    Lead(Fence),
    Stop,
}

pub(crate) async fn run(api: Api, setup: Setup, mut orders: Receiver<Order>) -> Result<(), Error> {
    let mut kept = Kept::default();
    loop {
        // A recording begins with lists, so its standby cannot be warm.
        let begins = |order: &Order| !(setup.options.record && matches!(order, Order::StandBy));
        if orders.wait_for(begins).await.map_or(true, |order| matches!(*order, Order::Stop)) {
            return Ok(());
        }
        let unix_time = Time::ZERO + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut core = Core::new(setup.clone(), kept, Instant::now(), unix_time)?;
        term(&mut core, &api, &setup, &mut orders).await?;
        kept = core.end();
    }
}

async fn term(
    core: &mut Core,
    api: &Api,
    setup: &Setup,
    orders: &mut Receiver<Order>,
) -> Result<(), Error> {
    let mut sources = Sources::new(api.clone(), setup.monitor.clone(), &setup.namespace);
    let mut executor = Executor::new(api.clone(), Arc::clone(&setup.options));
    let (mut leads, mut stop_by, mut now) = (false, None, Instant::now());
    orders.mark_changed();
    loop {
        let wake_at = [executor.wake_at(core, now), stop_by]
            .into_iter()
            .flatten()
            .fold(core.wake_at(), Instant::min);
        let (mut input, mut finished) = (None, None);
        select! {
            biased;
            changed = orders.changed(), if stop_by.is_none() => match changed.map_or(Order::Stop, |()| orders.borrow().clone()) {
                Order::Stop => {
                    stop_by = Some(Instant::now() + DRAIN_WITHIN);
                    core.stop_deciding();
                }
                _ if leads => return Ok(()),
                Order::StandBy => {}
                Order::Lead(fence) => {
                    (leads, executor.api) = (true, api.behind(fence));
                    sources.catch_up();
                }
            },
            next = executor.next_finished() => finished = Some(next),
            next = sources.next() => input = next,
            () = sleep_until(wake_at.into()) => {}
        }
        now = Instant::now();
        core.advance(now, leads && (setup.options.shadow || executor.api.may_write()));
        executor.conclude(finished, core, now);
        let inputs = input.into_iter().chain(std::iter::from_fn(|| sources.try_next()));
        inputs.take(INPUTS_PER_STEP).for_each(|input| core.take_in(input));
        core.step(sources.progress())?;
        if core.must_rebuild() {
            return Ok(());
        }
        if core.has_queues() {
            sources.proceed();
        }
        executor.start(core, now);
        if stop_by.is_some_and(|by| by <= now || !(core.binds_wait() || executor.is_binding())) {
            return Ok(());
        }
        std::thread::sleep(STEP_PAUSE.saturating_sub(now.elapsed()));
    }
}
