//! `--listen`: the dashboard and the REST API, on the state in which a run ends.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::UNIX_EPOCH;

use longshore_http::{Audit, Driver, Feed, Mode, Options, Server, Status, Token, View};
use longshore_sim::Verdict;

use crate::exit::Fault;
use crate::terminal;

pub struct Listener {
    server: Server,
    feed: Feed,
    simulator: Arc<Simulator>,
}

#[derive(Default)]
struct Simulator {
    /// Set when the run has ended.
    audit: OnceLock<Audit>,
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

    /// Until a signal ends the process.
    pub fn serve(self, verdict: &Verdict) -> ! {
        let first = verdict.violations.iter().map(ToString::to_string);
        let audit = Audit::new(verdict.events, verdict.violation_count, first);
        self.simulator.audit.get_or_init(|| audit);
        let address = self.server.address();
        terminal::remark(format_args!("The dashboard is at http://{address}/ until Ctrl-C."));
        loop {
            thread::park();
        }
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
