//! Broker settings in layers: a profile, what it extends, and the scenario's own keys on top.

use std::path::Path;

use indexmap::IndexMap;

use super::field::{Field, Fields};
use super::shape::{Key, Shape};
use super::suggest::{folded, suggestion};
use super::tree::{Node, Origin};
use super::{Assumption, Basis, keys, read, read_text};
use crate::Result;

const DEFAULT: &str = "activemq";
/// Longer chains of `extends` are circles.
const MAX_ANCESTORS: usize = 8;

pub(super) const BUILT_IN: [(&str, &str); 4] = [
    ("activemq", include_str!("profiles/activemq.toml")),
    ("artemis", include_str!("profiles/artemis.toml")),
    ("ibm-mq", include_str!("profiles/ibm-mq.toml")),
    ("ideal", include_str!("profiles/ideal.toml")),
];

/// The proper name and the text of the built-in profile that `name` stands for.
pub(super) fn built_in(name: &str) -> Option<(&'static str, &'static str)> {
    BUILT_IN.into_iter().find(|(known, _)| folded(known) == folded(name))
}

/// Settings by their path below `[broker]`, such as `cost.receive`.
#[derive(Clone, Debug, Default)]
pub(super) struct Profile {
    pub name: String,
    pub caveat: Option<String>,
    settings: IndexMap<String, Setting>,
}

#[derive(Clone, Debug)]
struct Setting {
    node: Node,
    shape: Shape,
    basis: Basis,
    note: String,
}

impl Profile {
    /// The profile that `choice` names: a built-in one, or a file relative to `folder`.
    pub fn load(choice: Option<Field>, folder: &Path) -> Result<Self> {
        Self::load_within(choice, folder, MAX_ANCESTORS)
    }

    fn load_within(choice: Option<Field>, folder: &Path, ancestors: usize) -> Result<Self> {
        let name = choice.map_or(Ok(DEFAULT), Field::name)?;
        match (built_in(name), choice) {
            (Some((name, text)), _) => {
                let root = Node::parse_document(&Origin::new(format!("profile {name}"), text))?;
                Self::default().extended(name, &root)
            }
            (None, Some(choice)) if ancestors == 0 => {
                Err(choice.error("these profiles extend one another in a circle"))
            }
            (None, Some(choice)) => Self::load_file(choice, &folder.join(name), ancestors),
            (None, None) => unreachable!("the default profile is built in"),
        }
    }

    fn load_file(choice: Field, path: &Path, ancestors: usize) -> Result<Self> {
        let name = choice.text()?;
        if path.extension().is_none() && !path.is_file() {
            return Err(choice
                .error(format!("there is no profile named `{name}`"))
                .help(suggestion(name, BUILT_IN.map(|(known, _)| known)))
                .help("a profile of your own is a file, such as \"my-broker.toml\""));
        }
        let text = read_text(path).map_err(|error| choice.error(error.message()))?;
        let root = Node::parse_document(&Origin::new(path.display(), &text))?;
        let extends = root.get("extends").map(|node| Field { key: "extends", node });
        let folder = path.parent().unwrap_or(Path::new(""));
        Self::load_within(extends, folder, ancestors - 1)?.extended(name, &root)
    }

    fn extended(mut self, name: &str, root: &Node) -> Result<Self> {
        let fields = read::document(root, &keys::PROFILE)?;
        self.name = name.to_owned();
        if let Some(caveat) = fields.optional("caveat", Field::text)? {
            self.caveat = Some(caveat.to_owned()).filter(|caveat| !caveat.is_empty());
        }
        let keys = keys::BROKER_WIDE.iter().chain(keys::PER_DESTINATION);
        self.lay(fields, keys, "", Basis::Assumed, &format!("from {name}"))?;
        Ok(self)
    }

    /// Lays what the scenario says of `keys` over the settings so far.
    pub fn overlay(&mut self, fields: Fields, keys: &'static [Key]) -> Result<()> {
        self.lay(fields, keys.iter(), "", Basis::Scenario, "set in the scenario")
    }

    fn lay(
        &mut self,
        fields: Fields,
        keys: impl Iterator<Item = &'static Key>,
        prefix: &str,
        basis: Basis,
        note: &str,
    ) -> Result<()> {
        for key in keys {
            let Some(mut field) = fields.get(key.name) else { continue };
            let (mut basis, mut note) = (basis, note);
            if basis != Basis::Scenario && field.node.get("value").is_some() {
                let marked = field.fields(&keys::MARKED)?;
                field.node = marked.required("value")?.node;
                basis = marked.or("basis", basis, Field::word)?;
                note = marked.or("note", note, Field::text)?;
            }
            let path = format!("{prefix}{}", key.name);
            if let Shape::Table(section) = key.shape {
                self.lay(field.fields(section)?, section.keys(), &(path + "."), basis, note)?;
            } else {
                let setting = Setting {
                    node: field.node.clone(),
                    shape: key.shape,
                    basis,
                    note: note.to_owned(),
                };
                self.settings.insert(path, setting);
            }
        }
        Ok(())
    }

    pub fn get(&self, path: &str) -> Option<Field<'_>> {
        self.settings.get_key_value(path).map(|(key, setting)| Field { key, node: &setting.node })
    }

    pub fn field(&self, path: &str) -> Field<'_> {
        self.get(path).expect("every built-in profile has every key")
    }

    pub fn assumptions(&self) -> Vec<Assumption> {
        let assumption = |(key, setting): (&String, &Setting)| Assumption {
            key: key.clone(),
            value: usual_spelling(&setting.node, setting.shape),
            basis: setting.basis,
            note: setting.note.clone(),
        };
        self.settings.iter().map(assumption).collect()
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
        Shape::Word(words)
            if let Some(word) = words.iter().find(|it| folded(it) == folded(text)) =>
        {
            (*word).to_owned()
        }
        _ => text.to_lowercase(),
    }
}
