//! A file of JSON Lines that grows while the scheduler runs, and never replaces an earlier one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

pub struct Journal {
    path: PathBuf,
    file: File,
    /// The bytes that it may still take.
    room: u64,
}

impl Journal {
    /// Leaves the log of an earlier run as it is, which may show why that run ended.
    /// `limit` is for the file together with those that were moved aside.
    pub fn open(path: &Path, limit: u64) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(path)?;
        let earlier: u64 =
            numbered(path).map_while(|name| fs::metadata(name).ok()).map(|old| old.len()).sum();
        let now = file.metadata()?;
        let room = if now.is_file() { limit.saturating_sub(earlier + now.len()) } else { u64::MAX };
        Ok(Self { path: path.into(), file, room })
    }

    /// Moves what is there to the first free name of `FILE.1`, `FILE.2` and so on.
    pub fn start_anew(&mut self) -> io::Result<()> {
        // A pipe, a device or a link such as /dev/stdout is not ours to move.
        if fs::symlink_metadata(&self.path).is_ok_and(|old| old.is_file() && old.len() > 0) {
            let free = numbered(&self.path).find(|name| !name.exists()).expect("numbers go on");
            fs::rename(&self.path, free)?;
            self.file = File::create(&self.path)?;
        }
        Ok(())
    }

    /// All the lines or none, so that what is there stays whole.
    pub fn append(&mut self, lines: &[impl Serialize]) -> io::Result<()> {
        let mut text = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut text, line)?;
            text.push(b'\n');
        }
        let is_full =
            || io::Error::other("it has reached --file-limit; move its files away, and restart");
        self.room = self.room.checked_sub(text.len() as u64).ok_or_else(is_full)?;
        self.file.write_all(&text)
    }
}

fn numbered(path: &Path) -> impl Iterator<Item = PathBuf> {
    (1..).map(|n: u64| path.with_added_extension(n.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_start_gets_a_file_and_together_they_keep_to_the_limit() {
        let directory = tempfile::tempdir().unwrap();
        let path = |name| directory.path().join(name);
        fs::write(path("log.jsonl"), "0\n").unwrap();
        let mut log = Journal::open(&path("log.jsonl"), 7).unwrap();
        for engine in [1, 2] {
            log.start_anew().unwrap();
            log.append(&[engine]).unwrap();
        }
        assert!(
            log.append(&[3]).is_err()
                && Journal::open(&path("log.jsonl"), 7).unwrap().append(&[3]).is_err()
        );
        let names = ["log.jsonl.1", "log.jsonl.2", "log.jsonl"];
        assert_eq!(
            names.map(|name| fs::read_to_string(path(name)).unwrap()),
            ["0\n", "1\n", "2\n"]
        );
    }
}
