//! `longshore serve`: joins the Kubernetes driver to the HTTP server, the event log and signals.

mod args;
mod driver;
mod event_sinks;
mod journal;

use std::io;
use std::sync::Arc;

use longshore_http::{Server, Token, View};
use longshore_kube::Monitor;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{Level, info};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub use self::args::Args;
use self::args::LogFormat;
use self::driver::Scheduler;
use self::event_sinks::EventSinks;
use self::journal::Journal;
use crate::exit::{Fault, Finding};

/// These only move bytes and decode watches. The scheduler has a thread of its own.
const NETWORK_THREADS: usize = 2;

pub fn run(args: Args) -> Result<Finding, Fault> {
    // The allocator asks for huge pages, which speed up a simulation. Here the API server sets the
    // pace, and they would only double the memory of a small cluster.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);

    let mut serving = longshore_http::Options::default();
    serving.address = args.listen;
    if let Some(path) = &args.token_file {
        serving.token = Some(Token::read(path).map_err(|error| Fault::in_file(path, error))?);
    }
    let monitor = Monitor::default();
    let scheduler = Arc::new(Scheduler { monitor: monitor.clone(), is_shadow: args.shadow });
    serving.gatekeeper = Some(scheduler.clone());
    let view = View::new(scheduler);
    let server = Server::start(view.clone(), serving).map_err(|error| {
        Fault::new(format_args!("cannot listen on {}: {error}", args.listen))
            .with_fix("choose another address with --listen")
    })?;
    let open =
        |path| Journal::open(path, args.file_limit).map_err(|error| Fault::in_file(path, error));
    let log = args.events.as_deref().map(open).transpose()?;
    let recording = args.record.as_deref().map(open).transpose()?;
    let event_sinks = Arc::new(EventSinks::new(view, log, recording));

    start_logging(args.log_format, args.log_level);
    let options = args.into_options(server.address());
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(NETWORK_THREADS)
        .enable_all()
        .build()
        .map_err(Fault::new)?;
    let served = runtime.block_on(async {
        let shutdown = termination().map_err(Fault::new)?;
        info!(address = %server.address(), version = env!("CARGO_PKG_VERSION"), "listening");
        longshore_kube::serve(options, monitor, event_sinks, shutdown).await.map_err(|error| {
            match error {
                longshore_kube::Error::Credentials(_) => {
                    Fault::new(error).with_fix("name a kubeconfig with --kubeconfig")
                }
                _ => Fault::new(error),
            }
        })
    });
    runtime.shutdown_background();
    served.inspect(|()| info!("stopped")).map(|()| Finding::Passed)
}

fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

fn start_logging(format: LogFormat, level: Level) {
    // The client calls each 404 and 409 an error, and the driver reports those that matter.
    let filter = Targets::new().with_target("longshore", level);
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    let lines = lines.with_ansi(false).log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}
