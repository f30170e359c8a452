//! The listener and its connections, on a thread of their own.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;

use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};
use tokio_io_timeout::TimeoutWriter;

use crate::access::{Caller, Gate, Gatekeeper};
use crate::reply::Responder;
use crate::routes;
use crate::token::Token;
use crate::view::View;

/// Further clients wait in the kernel's queue.
const CONNECTIONS_MAX: usize = 256;
/// For a request's line and headers, and for what is buffered of a stream.
const BUFFER_BYTES_MAX: usize = 64 << 10;
/// After a failure to accept, which mostly means that the process is out of files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// How a [`Server`] listens.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The default is `127.0.0.1:9080`. Port 0 takes a free one.
    pub address: SocketAddr,
    /// If there is one, only the probes and the dashboard's files are served without it.
    pub token: Option<Token>,
    /// Without a token, it judges who may read the cluster's state from another machine.
    pub gatekeeper: Option<Arc<dyn Gatekeeper>>,
    /// How long a client may take over a request's head, or its body, or go without reading.
    /// The default is 10 seconds.
    pub client_timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let address = (Ipv4Addr::LOCALHOST, 9080).into();
        Self { address, token: None, gatekeeper: None, client_timeout: Duration::from_secs(10) }
    }
}

/// Serves a [`View`] until it is dropped. It shares no thread or runtime with its caller.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    /// Returns once it listens.
    pub fn start(view: View, options: Options) -> io::Result<Self> {
        let Options { address, token, gatekeeper, client_timeout } = options;
        let listener = std::net::TcpListener::bind(address).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {address}: {error}"))
        })?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        if token.is_none() && gatekeeper.is_none() && !address.ip().is_loopback() {
            tracing::warn!(%address, "there is no token, so whoever reaches this address can read the cluster's state");
        }
        let gate = Gate::new(gatekeeper.filter(|_| token.is_none()));
        let router = routes::all(Responder::new(view, client_timeout), token, &gate);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            TcpListener::from_std(listener)?
        };
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("http".into()).spawn(move || {
            runtime.spawn(accept(listener, router, client_timeout));
            let _ = runtime.block_on(stopped);
            // A request that is being built may be waiting for the very driver that stops us.
            runtime.shutdown_background();
        })?;
        Ok(Self { address, running: Some((stop, thread)) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn accept(listener: TcpListener, router: Router, client_timeout: Duration) {
    let seats = Arc::new(Semaphore::new(CONNECTIONS_MAX));
    let [local, remote] =
        [Caller::Local, Caller::Remote].map(|it| router.clone().layer(Extension(it)));
    let mut protocol = http1::Builder::new();
    protocol
        .timer(TokioTimer::new())
        .header_read_timeout(client_timeout)
        .max_buf_size(BUFFER_BYTES_MAX);
    while let Ok(seat) = Arc::clone(&seats).acquire_owned().await {
        let (stream, router) = match listener.accept().await {
            Ok((stream, peer)) if Caller::at(peer.ip()) == Caller::Local => (stream, &local),
            Ok((stream, _)) => (stream, &remote),
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        // Without it a reply is only slower.
        let _ = stream.set_nodelay(true);
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(client_timeout));
        let stream = TokioIo::new(Box::pin(stream));
        let connection =
            protocol.serve_connection(stream, TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            if let Err(error) = connection.await {
                tracing::debug!(%error, "a connection ended early");
            }
            drop(seat);
        });
    }
}
