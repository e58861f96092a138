//! Where the files that a scenario names are looked for, and which of them it may read.

use std::path::{Path, PathBuf};

use super::field::Field;
use crate::Result;

/// The files that a scenario may read when its text does not come from its owner's disk.
#[derive(Clone, Debug)]
pub(crate) struct Confinement {
    /// Every file below this folder, whose own path has no links.
    pub folder: PathBuf,
    /// These files, wherever they are, and the profiles that they extend.
    pub trusted: Vec<PathBuf>,
}

/// The folder to which a file's paths are relative.
#[derive(Clone, Copy)]
pub(super) struct Folder<'a> {
    path: &'a Path,
    confinement: Option<&'a Confinement>,
}

impl Confinement {
    fn trusts(&self, file: &Path) -> bool {
        let Ok(file) = file.canonicalize() else { return false };
        self.trusted.iter().flat_map(|trusted| trusted.canonicalize()).any(|path| path == file)
    }

    /// Links are followed first. A file that does not exist is refused like one that lies outside,
    /// so a refusal does not tell which files there are.
    fn allows(&self, file: &Path) -> bool {
        self.trusts(file) || file.canonicalize().is_ok_and(|file| file.starts_with(&self.folder))
    }
}

impl<'a> Folder<'a> {
    pub fn of(file: &'a Path, confinement: Option<&'a Confinement>) -> Self {
        Self { path: file.parent().unwrap_or(Path::new("")), confinement }
    }

    /// The folder of a `file` that was found from this one.
    pub fn of_named(self, file: &'a Path) -> Self {
        Self::of(file, self.confinement.filter(|confinement| !confinement.trusts(file)))
    }

    /// The path of the file that `field` names.
    pub fn file(self, field: Field) -> Result<PathBuf> {
        let name = field.name()?;
        let path = self.path.join(name);
        if self.confinement.is_some_and(|confinement| !confinement.allows(&path)) {
            return Err(field
                .error(format!("there is no file `{name}` in the scenario's folder"))
                .help(
                    "to use a file that lies elsewhere, name it in the scenario with an editor",
                ));
        }
        Ok(path)
    }
}
