//! Output files, which appear whole or not at all.
//!
//! Each is written as a draft beside its place, and renamed once it is complete.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf, is_separator};

use tempfile::TempPath;

use crate::interruption;

/// Unbuffered. Dropping it, Ctrl-C and SIGTERM leave what was at its path before.
pub struct OutputFile {
    file: File,
    /// The draft and its place. A pipe or a device has none, and is written as it is.
    draft: Option<(TempPath, PathBuf)>,
}

impl OutputFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let earlier = fs::metadata(path).ok();
        if names_a_descriptor(path) || earlier.as_ref().is_some_and(|found| !found.is_file()) {
            return Ok(Self { file: File::options().append(true).open(path)?, draft: None });
        }
        if earlier.is_some() {
            // A rename would replace even a file that is protected from writing.
            File::options().append(true).open(path)?;
        }
        // A link stays, and the file that it points to is replaced.
        let place = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let (file, draft) = draft_beside(&place)?;
        earlier.map_or(Ok(()), |earlier| file.set_permissions(earlier.permissions()))?;
        Ok(Self { file, draft: Some((draft, place)) })
    }

    /// Puts the file in its place.
    pub fn finish(self) -> io::Result<()> {
        let Some((draft, place)) = self.draft else { return Ok(()) };
        // Some file systems report a full disk only now.
        self.file.sync_all()?;
        Ok(draft.persist(place)?)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Such a path may lead to a file that the shell holds open, which must not be replaced.
fn names_a_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start))
}

fn draft_beside(place: &Path) -> io::Result<(File, TempPath)> {
    let name = place.file_name().filter(|_| !place.to_string_lossy().ends_with(is_separator));
    let (Some(directory), Some(name)) = (place.parent(), name) else {
        return Err(ErrorKind::InvalidFilename.into());
    };
    let mut plan = interruption::plan()?;
    let (file, draft) = tempfile::Builder::new()
        .prefix(&format!("{:.48}.", name.to_string_lossy()))
        .suffix(".partial")
        .make_in(directory, |draft| File::create_new(draft))?
        .into_parts();
    plan.drafts.push(draft.to_path_buf());
    Ok((file, draft))
}
