//! A scenario as written, which can still be changed before it is checked.

use std::path::{Path, PathBuf};

use super::axis::{self, Axis};
use super::change::Change;
use super::folder::{Confinement, Folder};
use super::merge::merged;
use super::shape::Shape;
use super::tables::limits::Limits;
use super::tables::producer::PRODUCER;
use super::tables::top_level::{self, Scenario};
use super::tree::{Data, Node, Origin, Table};
use super::{edit, read, relocate};
use crate::data::read_text;
use crate::text::{key_path, suggestion};
use crate::{Error, Result};

/// A scenario file that is valid TOML. Change it with [`set`](Self::set), then
/// [`check`](Self::check) it.
#[derive(Clone, Debug)]
pub struct ScenarioFile {
    root: Node,
    path: PathBuf,
    confinement: Option<Confinement>,
}

impl ScenarioFile {
    /// Reads the file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_toml(&read_text(path.as_ref())?, path)
    }

    /// Parses `text` as if it were the file at `path`, which errors name and to which the paths
    /// of traces and profiles are relative.
    pub fn from_toml(text: &str, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let origin = Origin::new(path.display(), text.trim_start_matches('\u{feff}'));
        Ok(Self { root: Node::parse_document(&origin)?, path, confinement: None })
    }

    /// Another scenario, which `table` states, as if it were this file.
    pub(crate) fn with_table(&self, table: toml::Table) -> Self {
        self.with_root(Node::from_toml(table.into(), &Origin::new(self.path.display(), "")))
    }

    fn with_root(&self, root: Node) -> Self {
        Self { root, path: self.path.clone(), confinement: self.confinement.clone() }
    }

    /// Has it, and every variant of it, read only the files that `confinement` allows.
    pub(crate) fn confined(self, confinement: Confinement) -> Self {
        Self { confinement: Some(confinement), ..self }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The scenario with every change applied.
    pub(crate) fn to_toml(&self) -> toml::Table {
        self.root.to_toml_table()
    }

    /// As [`Self::to_toml`], for a file in another folder: traces and profile files have absolute
    /// paths.
    pub(crate) fn to_portable_toml(&self) -> Result<toml::Table> {
        let path = std::path::absolute(&self.path).map_err(|cause| {
            Error::failure(format!("cannot locate {}: {cause}", self.path.display()))
        })?;
        let mut table = self.to_toml();
        let folder = path.parent().unwrap_or(&path);
        for named in relocate::paths(&mut table) {
            *named = folder.join(&*named).display().to_string();
        }
        Ok(table)
    }

    /// The file itself, and those that it names.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let mut inputs = vec![self.path.clone()];
        for named in relocate::paths(&mut self.to_toml()) {
            inputs.push(folder.join(named));
        }
        inputs
    }

    /// Whether `design` has a value of its own for the top-level `key_path`.
    pub(crate) fn overrides(&self, design: &str, key_path: &str) -> bool {
        let Some(design) = self.root.member("design", design) else { return false };
        let keys = key_path::split(key_path).unwrap_or_default();
        keys.len() > 1 && design.get_path(&keys).is_some()
    }

    /// Sets the key at `key_path`, such as `producer.shop.rate`, to `value`: TOML, or else bare
    /// text such as `5k/s`. In place of a name, `*` stands for each. A path that names nothing is an
    /// error, and changes nothing.
    pub fn set(&mut self, key_path: &str, value: &str) -> Result<()> {
        let mut root = self.root.clone();
        edit::set_argument(&mut root, key_path, value)?;
        self.root = root;
        Ok(())
    }

    /// A copy with each of `changes` applied in turn.
    pub(crate) fn with(&self, changes: &[Change]) -> Result<Self> {
        let mut changed = self.clone();
        for change in changes {
            edit::set_argument(&mut changed.root, &change.path(), &change.value)?;
        }
        Ok(changed)
    }

    /// A copy without the other designs, so that checking it costs the same however many there are.
    pub(crate) fn with_only_designs(&self, names: &[&str]) -> Self {
        let mut root = Table::new();
        for (key, node) in self.root.entries() {
            if key != "design" || node.items().is_empty() {
                root.insert(key.clone(), node.clone());
                continue;
            }
            let mut kept = Vec::new();
            for design in node.items() {
                if design.name().is_some_and(|name| names.contains(&name)) {
                    kept.push(design.clone());
                }
            }
            root.insert(key.clone(), Node::new(Data::List(kept), &node.origin));
        }
        self.with_root(Node::new(Data::Table(root), &self.root.origin))
    }

    /// The changes that make `change` take effect in `design`, whose overrides would hide a
    /// top-level key.
    pub(crate) fn for_design(&self, design: &str, change: &Change) -> Vec<Change> {
        edit::for_design(&self.root, design, change)
    }

    /// The table of a producer, with what `design` changes in it.
    pub(crate) fn producer_table(&self, design: &str, name: &str) -> Option<toml::Table> {
        let table = self.root.member("producer", name)?;
        let design = self.root.member("design", design);
        Some(match design.and_then(|design| design.get("producer")?.get(name)) {
            Some(overrides) => merged(table, overrides, Shape::Table(&PRODUCER)).to_toml_table(),
            None => table.to_toml_table(),
        })
    }

    pub(crate) fn set_value(&mut self, key_path: &str, value: &toml::Value) -> Result<()> {
        self.set(key_path, &value.to_string())
    }

    /// The axes of `[sweep]`, in file order.
    pub(crate) fn sweep_axes(&self) -> Result<Vec<Axis>> {
        axis::of_sweep(&self.root)
    }

    /// The axis of `--vary KEY=A,B,C` or `--vary KEY=FROM..TO[:STEPS][:log]`.
    pub(crate) fn parse_axis(&self, argument: &str) -> Result<Axis> {
        axis::of_argument(&self.root, argument)
    }

    /// Checks every key, and applies the profile and each design's overrides.
    pub fn check(&self) -> Result<Scenario> {
        let scenario = self.check_without_sweep()?;
        self.sweep_axes()?;
        Ok(scenario)
    }

    /// As [`Self::check`], for the points of a sweep, which would each build every axis again.
    pub(crate) fn check_without_sweep(&self) -> Result<Scenario> {
        read::scenario(&self.root, &self.path, Folder::of(&self.path, self.confinement.as_ref()))
    }

    pub(crate) fn limits(&self) -> Result<Limits> {
        top_level::limits(&self.root)
    }
}

impl Scenario {
    /// Reads and checks the file at `path`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        ScenarioFile::open(path)?.check()
    }

    /// Keeps only the designs with these names, in file order. No names at all keeps every design.
    pub fn retain_designs(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        let known: Vec<&str> = self.designs.iter().map(|design| design.name.as_str()).collect();
        for name in &names {
            if !known.contains(name) {
                let error = Error::bad_input(format!("there is no design named `{name}`"));
                return Err(error.help(suggestion(name, known)));
            }
        }
        self.designs.retain(|design| names.contains(&design.name.as_str()));
        Ok(())
    }
}
