//! A file of JSON Lines that grows while the scheduler runs, and never replaces an earlier one.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

pub struct Journal {
    path: PathBuf,
    file: BufWriter<File>,
}

impl Journal {
    /// Leaves the log of an earlier run as it is, which may show why that run ended.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(path)?;
        Ok(Self { path: path.into(), file: BufWriter::new(file) })
    }

    /// Moves what is there to the first free name of `FILE.1`, `FILE.2` and so on.
    pub fn start_anew(&mut self) -> io::Result<()> {
        // A pipe, a device or a link such as /dev/stdout is not ours to move.
        if fs::symlink_metadata(&self.path).is_ok_and(|old| old.is_file() && old.len() > 0) {
            let mut names = (1..).map(|n: u64| self.path.with_added_extension(n.to_string()));
            fs::rename(&self.path, names.find(|name| !name.exists()).expect("numbers go on"))?;
            *self = Self::open(&self.path)?;
        }
        Ok(())
    }

    pub fn append(&mut self, lines: &[impl Serialize]) -> io::Result<()> {
        for line in lines {
            serde_json::to_writer(&mut self.file, line)?;
            self.file.write_all(b"\n")?;
        }
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_start_gets_a_file_and_no_earlier_one_is_lost() {
        let directory = tempfile::tempdir().unwrap();
        let path = |name| directory.path().join(name);
        fs::write(path("log.jsonl"), "0\n").unwrap();
        let mut log = Journal::open(&path("log.jsonl")).unwrap();
        for engine in [1, 2] {
            log.start_anew().unwrap();
            log.append(&[engine]).unwrap();
        }
        let names = ["log.jsonl.1", "log.jsonl.2", "log.jsonl"];
        assert_eq!(
            names.map(|name| fs::read_to_string(path(name)).unwrap()),
            ["0\n", "1\n", "2\n"]
        );
    }
}
