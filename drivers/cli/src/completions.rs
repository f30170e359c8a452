//! `longshore completions`.

use clap_complete::Shell;

use crate::exit::{Fault, Finding};
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  longshore completions bash > ~/.local/share/bash-completion/completions/longshore
  longshore completions zsh > \"${fpath[1]}/_longshore\"
  longshore completions fish > ~/.config/fish/completions/longshore.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(Args { shell }: Args, mut command: clap::Command) -> Result<Finding, Fault> {
    // Into memory, because the generator panics when a write fails.
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim_end()).map_err(Fault::new)?;
    Ok(Finding::Passed)
}
