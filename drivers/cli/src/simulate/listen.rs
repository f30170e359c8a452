//! `--listen`: the dashboard and the REST API, on the state in which a run ends.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use std::time::UNIX_EPOCH;

use longshore_audit::Verdict;
use longshore_http::{Driver, Feed, Mode, Options, Server, Status, Token, View};

use crate::exit::Fault;
use crate::{interruption, terminal};

pub struct Listener {
    server: Server,
    feed: Feed,
    simulator: Arc<Simulator>,
}

#[derive(Default)]
struct Simulator {
    /// Set when the run has ended.
    audit: OnceLock<Verdict>,
}

impl Listener {
    /// Listens from before the run, so that an address in use is found out early.
    pub fn start(address: SocketAddr, token_file: Option<&Path>) -> Result<Self, Fault> {
        let mut options = Options::default();
        options.address = address;
        let read = |path| Token::read(path).map_err(|error| Fault::in_file(path, error));
        options.token = token_file.map(read).transpose()?;
        let simulator = Arc::new(Simulator::default());
        let view = View::new(simulator.clone());
        let server = Server::start(view.clone(), options).map_err(Fault::new)?;
        if token_file.is_none() && !address.ip().is_loopback() {
            terminal::remark(format_args!(
                "warning: whoever reaches {address} can read the results\n  fix: add --token-file"
            ));
        }
        Ok(Self { server, feed: view.feed(UNIX_EPOCH), simulator })
    }

    pub fn feed(&self) -> Feed {
        self.feed.clone()
    }

    /// Until Ctrl-C or SIGTERM.
    pub fn serve(self, verdict: &Verdict) -> Result<(), Fault> {
        self.simulator.audit.get_or_init(|| verdict.clone());
        let interrupted = interruption::expect().map_err(Fault::new)?;
        let address = self.server.address();
        terminal::remark(format_args!("The dashboard is at http://{address}/ until Ctrl-C."));
        interrupted.recv().map_err(Fault::new)
    }
}

impl Driver for Simulator {
    fn status(&self) -> Status {
        let mut status = Status::default();
        status.mode = Mode::Simulation;
        status.audit = self.audit.get().cloned();
        status.unready = status.audit.is_none().then(|| "the simulation is still running".into());
        status
    }
}
