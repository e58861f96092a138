//! Broker settings in layers: a profile, what it extends, and the scenario's own keys on top.

use std::sync::Arc;

use indexmap::IndexMap;

use super::declare::{keys, words};
use super::field::{Field, Fields};
use super::lacks::Lacks;
use super::shape::{Key, Section, Shape, Worded};
use super::tables::broker::BrokerSettings;
use super::tree::Node;
use crate::Result;
use crate::text::folded;

pub(super) static MARKED: Section = Section::new(
    "a figure of a profile",
    &[keys! {
        /// The setting.
        value: Shape::Any;
        /// How it is known. Default: assumed.
        basis: Shape::Word(Basis::WORDS);
        /// Where it comes from.
        note: Shape::Text;
    }],
)
.requiring(&["value"]);

/// One broker setting as a report lists it.
#[derive(Clone, Debug)]
pub(crate) struct Assumption {
    /// The path below `[broker]`, such as `cost.receive`.
    pub key: String,
    pub value: String,
    pub basis: Basis,
    pub note: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis {
    Measured,
    Documented,
    Assumed,
    /// The scenario sets it.
    Scenario,
}

words!(Basis { "measured" => Measured, "documented" => Documented, "assumed" => Assumed });

/// The top value of each setting, by its path below `[broker]`, such as `cost.receive`.
#[derive(Clone, Debug, Default)]
pub(super) struct Layers {
    /// The name of the profile.
    pub profile: String,
    pub caveat: Option<String>,
    pub lacks: Lacks,
    settings: IndexMap<String, Setting>,
}

#[derive(Clone, Debug)]
struct Setting {
    node: Node,
    shape: Shape,
    provenance: Provenance,
}

/// How the value of a setting is known, and where it comes from.
#[derive(Clone, Debug)]
struct Provenance {
    basis: Basis,
    /// Shared, because a profile is copied for every design of every trial.
    note: Arc<str>,
}

impl Layers {
    /// Puts the scenario's own values of `keys` on top, but for those that the broker lacks.
    pub fn add_scenario(&mut self, fields: Fields, keys: &[Key]) -> Result<()> {
        let provenance = Provenance { basis: Basis::Scenario, note: "set in the scenario".into() };
        let mut given = keys.iter().filter_map(|key| fields.get(key.name));
        if given.any(|field| self.lacks.ignores(field)) {
            // A mistake is refused even in a value that is then ignored.
            let mut heeding = Self { lacks: Lacks::default(), ..self.clone() };
            heeding.add(fields, keys, "", &provenance)?;
            BrokerSettings::read(heeding.settings())?;
        }
        self.add(fields, keys, "", &provenance)
    }

    /// Puts the values of `keys` in the profile `name` on top. They count as assumed unless the
    /// profile marks them otherwise.
    pub fn add_profile(&mut self, name: &str, fields: Fields, keys: &[Key]) -> Result<()> {
        let provenance = Provenance { basis: Basis::Assumed, note: format!("from {name}").into() };
        self.add(fields, keys, "", &provenance)
    }

    /// Sets each of `keys` that `fields` has, under its path, which begins with `prefix`.
    fn add(
        &mut self,
        fields: Fields,
        keys: &[Key],
        prefix: &str,
        usual: &Provenance,
    ) -> Result<()> {
        for key in keys {
            let Some(mut field) = fields.get(key.name) else { continue };
            if usual.basis == Basis::Scenario && self.lacks.ignores(field) {
                continue;
            }
            let mut provenance = usual.clone();
            // Only a profile can write `{ value, basis, note }` in place of a value.
            if usual.basis != Basis::Scenario && field.node.get("value").is_some() {
                let marked = field.fields(&MARKED)?;
                field.node = marked.required("value")?.node;
                provenance.basis = marked.or("basis", usual.basis, Field::word)?;
                provenance.note = marked.or("note", &*usual.note, Field::text)?.into();
            }
            let path = format!("{prefix}{}", key.name);
            if let Shape::Table(section) = key.shape {
                let table = field.fields(section)?;
                for group in section.keys {
                    self.add(table, group, &format!("{path}."), &provenance)?;
                }
            } else {
                let setting = Setting { node: field.node.clone(), shape: key.shape, provenance };
                self.settings.insert(path, setting);
            }
        }
        Ok(())
    }

    /// Marks every setting so far as assumed, for this reason.
    pub fn assume_all(&mut self, note: &str) {
        let provenance = Provenance { basis: Basis::Assumed, note: note.into() };
        for setting in self.settings.values_mut() {
            setting.provenance = provenance.clone();
        }
    }

    pub fn settings(&self) -> Settings<'_> {
        Settings { layers: self, prefix: "" }
    }

    pub fn assumptions(&self) -> Vec<Assumption> {
        let mut assumptions = Vec::new();
        for (key, setting) in &self.settings {
            assumptions.push(Assumption {
                key: key.clone(),
                value: usual_spelling(&setting.node, setting.shape),
                basis: setting.provenance.basis,
                note: setting.provenance.note.to_string(),
            });
        }
        assumptions
    }
}

/// One table of the layers, read as [`Fields`] is. The profile supplies the defaults.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub layers: &'a Layers,
    /// Empty, or the table's path and a dot.
    prefix: &'a str,
}

impl<'a> Settings<'a> {
    fn get(self, key: &str) -> Option<Field<'a>> {
        let (path, setting) =
            self.layers.settings.get_key_value(&format!("{}{key}", self.prefix))?;
        Some(Field::plain(path, &setting.node))
    }

    /// A user's profile always extends a built-in one, and each of those has every such key.
    fn required(self, key: &str) -> Field<'a> {
        match self.get(key) {
            Some(field) => field,
            None => panic!("profile {} lacks `{}{key}`", self.layers.profile, self.prefix),
        }
    }

    pub fn value<T>(self, key: &str, read: impl FnOnce(Field<'a>) -> Result<T>) -> Result<T> {
        read(self.required(key))
    }

    /// `None` for `"unlimited"`.
    pub fn limit<T>(
        self,
        key: &str,
        read: impl FnOnce(Field<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.required(key).limit(read)
    }

    /// Reads a key that a profile may leave out.
    pub fn or<T>(
        self,
        key: &str,
        default: T,
        read: impl FnOnce(Field<'a>) -> Result<T>,
    ) -> Result<T> {
        self.get(key).map_or(Ok(default), read)
    }

    pub fn table<T>(self, key: &str, read: impl FnOnce(Settings) -> Result<T>) -> Result<T> {
        read(Settings { layers: self.layers, prefix: &format!("{}{key}.", self.prefix) })
    }
}

/// One spelling for each value, so that a report can tell whether two designs differ.
fn usual_spelling(node: &Node, shape: Shape) -> String {
    let Some(text) = node.as_text() else { return node.to_toml().to_string() };
    match shape {
        Shape::Limit(inner) | Shape::Either(inner, _) => usual_spelling(node, *inner),
        Shape::Figure(quantity) if let Some(figure) = quantity.parse(text) => {
            quantity.format(figure)
        }
        Shape::Word(words) => match words.iter().find(|word| folded(word) == folded(text)) {
            Some(word) => (*word).to_owned(),
            None => text.to_lowercase(),
        },
        _ => text.to_lowercase(),
    }
}
