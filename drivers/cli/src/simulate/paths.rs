//! Checks that no output takes the place of another, or of anything that the run reads.

use std::path::{Path, PathBuf};

use super::Args;
use crate::exit::Fault;

/// What the command line alone shows.
pub fn check(args: &Args) -> Result<(), Fault> {
    let named = args.inputs.iter().chain(&args.queues).chain(&args.token_file);
    if named.clone().filter(|path| *path == Path::new("-")).count() > 1 {
        return Err(Fault::new("standard input is named twice, and can be read only once"));
    }
    for (flag, times) in
        [("--queues", args.queues.len()), ("--node-policy", args.node_policy.len())]
    {
        if times > 2 {
            let fault = Fault::new(format_args!("{flag} is given {times} times"));
            return Err(fault.with_fix("give it once, or twice to compare"));
        }
    }
    spare(args, named.map(PathBuf::as_path))
}

pub fn spare<'a>(args: &Args, inputs: impl Iterator<Item = &'a Path>) -> Result<(), Fault> {
    let outputs = [("--events", "event log", &args.events), ("--report", "report", &args.report)];
    let mut taken: Vec<_> = inputs.filter_map(place).map(|it| (it, "this input")).collect();
    for (flag, what, path) in outputs {
        let Some(path) = path else { continue };
        if path == Path::new("-") {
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
