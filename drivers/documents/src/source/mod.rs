//! Where input comes from, and how its bytes become text.

mod syntax;
mod text;
mod unpack;

use std::fs::{self, File};
use std::io::{self, BufRead, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use syntax::{SWF_FIELDS, Syntax, is_json, is_swf_job, swf_fields};
pub use text::Text;

use crate::diagnostic::{Diagnostic, Severity};
use crate::limits::FILE_BYTES_MAX;
use crate::report::{Parsed, Problem};

/// One input. A file is read when it is loaded, piece by piece.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: Arc<str>,
    /// It was found in a directory, so the user may not have meant it as an input.
    pub incidental: bool,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    File(PathBuf),
    StandardInput,
    Bytes(Arc<[u8]>),
    /// What a pipe gave, with the directory that it had.
    Held(Arc<[u8]>, Option<PathBuf>),
}

impl Source {
    /// A file, standard input for `-`, or the entries of a directory in order of name.
    /// Hidden entries are left out, and only the subdirectories that
    /// `kubectl cluster-info dump` makes for namespaces are entered.
    pub fn open(path: &Path) -> Result<Vec<Self>, Diagnostic> {
        if path == Path::new("-") {
            let content = Content::StandardInput;
            return Ok(vec![Self { name: "<stdin>".into(), incidental: false, content }]);
        }
        let source = Self::file(path.to_owned());
        let refuse = |problem: Problem| problem.in_file(&source.name, Severity::Error);
        if !fs::metadata(path).map_err(unreadable).map_err(refuse)?.is_dir() {
            return Ok(vec![source]);
        }
        let mut paths = entries(path).map_err(unreadable).map_err(refuse)?;
        let has = |folder: &Path, name| {
            ["json", "yaml"].iter().any(|end| folder.join(name).with_extension(end).is_file())
        };
        if has(path, "nodes") {
            let namespaces = Vec::from_iter(paths.extract_if(.., |folder| has(folder, "pods")));
            for folder in namespaces {
                // Its own folders hold the pods' logs.
                paths.extend(
                    entries(&folder)
                        .map_err(unreadable)
                        .map_err(refuse)?
                        .into_iter()
                        .filter(|it| it.is_file()),
                );
            }
        }
        if paths.is_empty() {
            return Err(refuse(Problem::new(0, "the directory is empty")));
        }
        Ok(paths.into_iter().map(|path| Self { incidental: true, ..Self::file(path) }).collect())
    }

    /// Input that is already in memory. The name appears in diagnostics. Such input may have come
    /// from anywhere, so it cannot make the loader open a file.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), incidental: false, content: Content::Bytes(bytes.into()) }
    }

    /// The same input, fit to be loaded more than once. A pipe is read into memory for that.
    pub fn repeatable(self) -> Result<Self, Diagnostic> {
        let stream: io::Result<Box<dyn Read>> = match &self.content {
            Content::StandardInput => Ok(Box::new(io::stdin())),
            Content::File(path) if !self.incidental && !path.is_file() => {
                File::open(path).map(|file| Box::new(file) as _)
            }
            _ => return Ok(self),
        };
        let mut bytes = Vec::new();
        let read =
            stream.and_then(|stream| stream.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes));
        read.map_err(|error| unreadable(error).in_file(&self.name, Severity::Error))?;
        Ok(Self { content: Content::Held(bytes.into(), self.directory()), ..self })
    }

    /// The file that it reads, if any.
    pub fn path(&self) -> Option<&Path> {
        match &self.content {
            Content::File(path) => Some(path),
            Content::StandardInput => Some(Path::new("/dev/stdin")),
            Content::Bytes(_) | Content::Held(..) => None,
        }
    }

    /// What diagnostics call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Hands `read` the content for a format that this crate does not know: unpacked, in UTF-8 and
    /// with `\n` to end each line. Nothing is kept, so it may be of any length.
    ///
    /// Returns what `read` made of it, unless the content itself was damaged.
    pub fn read_text<T>(self, read: impl FnOnce(&mut dyn BufRead) -> T) -> Result<T, Diagnostic> {
        let file = self.name.clone();
        let value = self.text_up_to(u64::MAX).and_then(|mut text| {
            let value = read(&mut text);
            text.finish(Ok(value))
        });
        value.map_err(|problem| problem.in_file(&file, Severity::Error))
    }

    pub fn file(path: PathBuf) -> Self {
        let name = path.display().to_string().into();
        Self { name, incidental: false, content: Content::File(path) }
    }

    /// What paths inside it are relative to, if it may name files at all.
    pub fn directory(&self) -> Option<PathBuf> {
        match &self.content {
            Content::File(path) => Some(path.parent().map(Path::to_owned).unwrap_or_default()),
            Content::StandardInput => Some(PathBuf::new()),
            Content::Bytes(_) => None,
            Content::Held(_, directory) => directory.clone(),
        }
    }

    /// Whether it is a directory, a pipe or a device that merely lies beside the inputs.
    pub fn is_stray(&self) -> bool {
        self.incidental && matches!(&self.content, Content::File(path) if !path.is_file())
    }

    /// Whether it merely lies beside the inputs, under a name that does not promise data.
    pub fn may_be_prose(&self) -> bool {
        let extensions =
            [".yaml", ".yml", ".json", ".jsonl", ".xml", ".csv", ".tsv", ".swf", ".gz"];
        self.incidental && !extensions.iter().any(|end| self.name.to_lowercase().ends_with(end))
    }

    pub fn into_text(self) -> Parsed<Text> {
        self.text_up_to(FILE_BYTES_MAX)
    }

    fn text_up_to(self, bytes_max: u64) -> Parsed<Text> {
        let bytes: Box<dyn Read> = match self.content {
            Content::File(path) => {
                let file = File::open(path).map_err(unreadable)?;
                let length = file.metadata().map_or(0, |found| found.len());
                unpack::check_length(length, bytes_max).map_err(unreadable)?;
                Box::new(file)
            }
            Content::StandardInput => Box::new(io::stdin()),
            Content::Bytes(bytes) | Content::Held(bytes, _) => Box::new(Cursor::new(bytes)),
        };
        unpack::unpacked(bytes, bytes_max).map(Text::new).map_err(unreadable)
    }
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !path.file_name().is_some_and(is_hidden));
    paths.sort();
    Ok(paths)
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn unreadable(error: io::Error) -> Problem {
    Problem::new(0, format!("cannot be read: {error}"))
}
