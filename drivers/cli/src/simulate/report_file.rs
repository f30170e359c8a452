//! Where the page goes.

use std::io::{self, Write};
use std::path::Path;

use crate::exit::Fault;
use crate::output::OutputFile;

pub struct ReportFile<'a> {
    named: &'a Path,
    file: OutputFile,
}

impl<'a> ReportFile<'a> {
    /// Finds out before a long run whether the report can be written.
    pub fn prepare(named: &'a Path) -> Result<Self, Fault> {
        let file = OutputFile::create(named).map_err(|error| unwritable(named, error))?;
        Ok(Self { named, file })
    }

    pub fn write(mut self, page: &str) -> Result<(), Fault> {
        let written = self.file.write_all(page.as_bytes()).and_then(|()| self.file.finish());
        written.map_err(|error| unwritable(self.named, error))
    }
}

fn unwritable(path: &Path, error: io::Error) -> Fault {
    Fault::in_file(path, format_args!("cannot write the report: {error}"))
}
