//! These benchmarks, as an earlier commit of the project builds them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::workload::Kind;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// An earlier commit's `longshore-bench`.
pub struct Earlier {
    /// Its short hash.
    pub(super) commit: String,
    pub(super) program: PathBuf,
}

impl Earlier {
    /// Checks the commit out beside this program and builds it there, unless that has been done.
    pub fn build(name: &str) -> Result<Self> {
        let resolve = ["rev-parse", "--short", "--verify", "--quiet", "--end-of-options"];
        let commit =
            output(git(Path::new(REPOSITORY)).args(resolve).arg(format!("{name}^{{commit}}")))
                .with_context(|| format!("cannot find the commit {name:?}"))?;
        let folder = env::current_exe()?.with_file_name("against").join(&commit);
        let program =
            folder.join(format!("target/release/longshore-bench{}", env::consts::EXE_SUFFIX));
        if !program.exists() {
            eprintln!("building {commit}");
            fs::create_dir_all(&folder).with_context(|| format!("cannot make {folder:?}"))?;
            let mut checkout = git(Path::new(REPOSITORY));
            // With an index of its own, the checkout leaves the repository as it is.
            checkout.env("GIT_INDEX_FILE", folder.join("index")).arg("--work-tree").arg(&folder);
            output(checkout.args(["read-tree", "--reset", "-u", &commit]))?;
            let build = ["build", "--release", "--package=longshore-bench", "--target-dir=target"];
            output(Command::new("cargo").args(build).current_dir(&folder))?;
        }
        Ok(Self { commit, program })
    }

    /// Whether it had this workload.
    pub(super) fn knows(&self, kind: Kind) -> Result<bool> {
        let help = output(Command::new(&self.program).args(["run", "--help"]))?;
        Ok(help.contains(&format!("- {kind}:")))
    }
}

fn git(repository: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(repository);
    git
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {program:?}"))?;
    ensure!(output.status.success(), "{program:?} ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
