//! The scenario's file: reading it again, writing it, and the other files that its text may name.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::data::{decode_file, read_bytes};
use crate::scenario::{Confinement, ScenarioFile};
use crate::{Error, Result};

/// The whole text goes to the server with each edit.
pub(super) const MAX_TEXT_BYTES: usize = 1 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The file as it was last read or written.
pub(super) struct FileOnDisk {
    path: PathBuf,
    bytes: Vec<u8>,
    /// With line feeds alone, as a browser has it.
    text: String,
    has_crlf: bool,
    confinement: Confinement,
}

impl FileOnDisk {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = Self {
            path: path.to_owned(),
            bytes: Vec::new(),
            text: String::new(),
            has_crlf: false,
            confinement: Confinement { folder: PathBuf::new(), trusted: Vec::new() },
        };
        file.read_again()?;
        file.confinement.folder = folder_of(path).map_err(|cause| {
            Error::failure(format!("cannot locate {}: {cause}", path.display()))
        })?;
        Ok(file)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether saving will change its encoding.
    pub fn is_utf8(&self) -> bool {
        str::from_utf8(&self.bytes).is_ok() && !self.bytes.contains(&0)
    }

    /// `text` as if it stood in this file.
    pub fn parse(&self, text: &str) -> Result<ScenarioFile> {
        Ok(ScenarioFile::from_toml(text, &self.path)?.confined(self.confinement.clone()))
    }

    /// Gives the text that the file had before, if it has changed.
    pub fn read_again(&mut self) -> Result<Option<String>> {
        let bytes = self.read()?;
        if bytes == self.bytes {
            return Ok(None);
        }
        let decoded = decode_file(&self.path, &bytes, None)?;
        let text = decoded.replace("\r\n", "\n").replace('\r', "\n");
        self.trust_what_is_added(&text);
        self.has_crlf = decoded.contains("\r\n");
        self.bytes = bytes;
        Ok(Some(std::mem::replace(&mut self.text, text)))
    }

    fn read(&self) -> Result<Vec<u8>> {
        let advice = "the workbench takes no larger scenario; the other commands do";
        read_bytes(&self.path, MAX_TEXT_BYTES as u64, advice)
    }

    /// A file is trusted once an editor has named it. What the page has saved was there before, and
    /// so never is.
    fn trust_what_is_added(&mut self, text: &str) {
        let named = |text| self.parse(text).map(|file| file.inputs()).unwrap_or_default();
        let earlier = named(&self.text);
        let mut added = named(text);
        added.retain(|path| !earlier.contains(path));
        self.confinement.trusted.extend(added);
    }

    /// Writes `text` in UTF-8, with the file's line ends and byte order mark. It does not write over
    /// anything but what it has read.
    pub fn write(&mut self, text: &str) -> Result<()> {
        if self.path.exists() && self.read()? != self.bytes {
            return Err(Error::failure("the file has changed on disk, and is left as it is"));
        }
        let had_mark = self.bytes.starts_with(BYTE_ORDER_MARK.as_bytes());
        let mark = if had_mark { BYTE_ORDER_MARK } else { "" };
        let lines = if self.has_crlf { &text.replace('\n', "\r\n") } else { text };
        let bytes = format!("{mark}{lines}").into_bytes();
        replace(&self.path, &bytes).map_err(|cause| {
            Error::failure(format!("cannot save {}: {cause}", self.path.display()))
        })?;
        self.bytes = bytes;
        self.text = text.to_owned();
        Ok(())
    }
}

/// The folder to which the paths in the file at `path` are relative, without links.
fn folder_of(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(path)?.with_file_name("").canonicalize()
}

/// Replaces the file whole or not at all. A link to it stays a link, and its permissions hold.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = match path.canonicalize() {
        Ok(target) => target,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return fs::write(path, bytes),
        Err(cause) => return Err(cause),
    };
    let permissions = OpenOptions::new().write(true).open(&target)?.metadata()?.permissions();
    let mut new = NamedTempFile::new_in(folder_of(&target)?)?;
    new.write_all(bytes)?;
    new.as_file().set_permissions(permissions)?;
    new.as_file().sync_all()?;
    new.persist(target)?;
    Ok(())
}
