//! What Ctrl-C and SIGTERM do to `simulate`: they remove its drafts and end it, unless it only waits
//! for them.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

static PLAN: Mutex<Plan> = Mutex::new(Plan { is_watched: false, drafts: Vec::new(), waiter: None });

pub struct Plan {
    is_watched: bool,
    pub drafts: Vec<PathBuf>,
    waiter: Option<Sender<()>>,
}

/// No interruption is acted on while this is held.
pub fn plan() -> io::Result<MutexGuard<'static, Plan>> {
    let mut plan = PLAN.lock().unwrap_or_else(PoisonError::into_inner);
    if !std::mem::replace(&mut plan.is_watched, true) {
        #[cfg(unix)]
        watch()?;
    }
    Ok(plan)
}

/// From now on an interruption is sent here, and does not end the process.
pub fn expect() -> io::Result<Receiver<()>> {
    let (sender, receiver) = mpsc::channel();
    plan()?.waiter = Some(sender);
    Ok(receiver)
}

#[cfg(unix)]
fn watch() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let watch = move || {
        for signal in signals.forever() {
            let mut plan = PLAN.lock().unwrap_or_else(PoisonError::into_inner);
            if plan.waiter.take().is_none_or(|waiter| waiter.send(()).is_err()) {
                plan.drafts.iter().for_each(|draft| drop(fs::remove_file(draft)));
                // Dying of the signal tells a shell to stop its script too.
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(watch).map(drop)
}
