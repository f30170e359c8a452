//! Checks, before anything is read or written, that the files on the command line do not clash.

use std::path::{Path, PathBuf};

use super::Args;
use crate::exit::Fault;

pub fn check(args: &Args) -> Result<(), Fault> {
    let (stdin, named) =
        (Path::new("-"), || args.inputs.iter().chain(&args.queues).chain(&args.token_file));
    if named().filter(|path| *path == stdin).count() > 1 {
        return Err(Fault::new("standard input is named twice, and can be read only once"));
    }
    if args.queues.len() > 2 {
        let fault = Fault::new(format_args!("--queues is given {} times", args.queues.len()));
        return Err(fault.with_fix("give it once, or twice to compare two configurations"));
    }
    let outputs = [("--events", "event log", &args.events), ("--report", "report", &args.report)];
    let mut taken: Vec<_> =
        named().filter_map(|path| place(path)).map(|it| (it, "this input")).collect();
    for (flag, what, path) in outputs {
        let Some(path) = path else { continue };
        if path == stdin {
            let fault = Fault::new(format_args!("{flag}: standard output is for the summary"));
            return Err(fault.with_fix("name a file"));
        }
        let Some(place) = place(path) else { continue };
        if let Some((_, other)) = taken.iter().find(|(taken, _)| *taken == place) {
            let fault = Fault::in_file(path, format_args!("the {what} would overwrite {other}"));
            return Err(fault.with_fix(&format!("give {flag} another file")));
        }
        taken.push((place, "the event log"));
    }
    Ok(())
}

/// Where a file is, or would be made. Devices and pipes can be shared, and have none.
fn place(path: &Path) -> Option<PathBuf> {
    if path.exists() {
        return path.canonicalize().ok().filter(|path| path.is_file());
    }
    let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
    Some(folder.join(path.file_name()?))
}
