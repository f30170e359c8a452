//! `longshore check`.

mod tree;

use std::path::PathBuf;

use longshore_formats::{Dialect, Severity, printable, read_queues};
use longshore_report::units;

use crate::exit::{Fault, Finding};
use crate::input;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  longshore check queues.yaml
  longshore check capacity-scheduler.xml
  kubectl get configmap yunikorn-configs -n yunikorn -o yaml | longshore check - --yunikorn";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// queues.yaml, a ConfigMap, its data or Helm values holding one, or capacity-scheduler.xml;
    /// - is standard input
    file: PathBuf,
    /// Also refuse what YuniKorn would refuse or read differently
    #[arg(long)]
    yunikorn: bool,
}

pub fn run(Args { file, yunikorn }: Args) -> Result<Finding, Fault> {
    let source = input::queue_file(&file)?;
    let name = source.name().to_owned();
    let read = read_queues(source, if yunikorn { Dialect::YuniKorn } else { Dialect::Longshore });
    input::report(&read.diagnostics);

    let count = |severity: Severity| {
        let found = read.diagnostics.iter().filter(|found| found.severity == severity);
        units::counted(found.count() as u64, &severity.to_string())
    };
    let warnings = count(Severity::Warning);
    if read.has_errors() {
        return Err(Fault::new(format!(
            "{name} is refused: {}, {warnings}",
            count(Severity::Error)
        )));
    }
    let trees = read.partitions.iter().map(|(name, config)| tree::describe(name, config));
    let trees: String = trees.map(|tree| tree + "\n\n").collect();
    let also = if yunikorn { " here and under YuniKorn" } else { "" };
    terminal::print(format_args!("{trees}{} is valid{also}: {warnings}", printable(&name)))
        .map_err(Fault::new)?;
    Ok(Finding::Passed)
}
