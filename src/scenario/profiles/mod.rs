//! Loads a profile, built in or from a file, on top of the profiles that it extends.

use std::path::Path;
use std::sync::OnceLock;

use super::declare::keys;
use super::field::Field;
use super::folder::Folder;
use super::lacks::Lacks;
use super::layers::Layers;
use super::shape::Section;
use super::shape::Shape::{List, Text, Whole};
use super::tables::broker::{BROKER_WIDE, PER_DESTINATION};
use super::tables::top_level::document;
use super::tree::{Node, Origin};
use crate::Result;
use crate::data::read_text;
use crate::text::{folded, suggestion};

/// The note on a figure that a built-in profile inherits from the default one.
const INHERITED: &str = "as for ActiveMQ Classic";
/// A longer chain of `extends` is taken to be a cycle.
const MAX_ANCESTORS: usize = 8;

/// The first is the default.
pub(super) static BUILT_IN: [BuiltIn; 4] = [
    BuiltIn::new("activemq", include_str!("activemq.toml")),
    BuiltIn::new("artemis", include_str!("artemis.toml")),
    BuiltIn::new("ibm-mq", include_str!("ibm-mq.toml")),
    BuiltIn::new("ideal", include_str!("ideal.toml")),
];

pub(super) static PROFILE: Section = Section::new(
    "a profile",
    &[
        keys! {
            /// The version of the profile format: 1.
            format: Whole;
            /// The profile that supplies the keys left out. Default: activemq.
            extends: Text;
            /// What a reader must know before trusting results under this profile.
            caveat: Text;
            /// The keys, or `KEY=VALUE`, for which the broker and its clients have nothing.
            lacks: List(&Text);
        },
        BROKER_WIDE,
        PER_DESTINATION,
    ],
);

/// A profile that is compiled in. It is parsed once, as every trial of a search checks a scenario.
pub(super) struct BuiltIn {
    pub name: &'static str,
    text: &'static str,
    parsed: OnceLock<Layers>,
}

impl BuiltIn {
    const fn new(name: &'static str, text: &'static str) -> Self {
        Self { name, text, parsed: OnceLock::new() }
    }

    fn default_profile() -> &'static Self {
        &BUILT_IN[0]
    }

    fn find(name: &str) -> Option<&'static Self> {
        BUILT_IN.iter().find(|profile| folded(profile.name) == folded(name))
    }

    fn layers(&self) -> Layers {
        self.parsed.get_or_init(|| self.parse().expect("a built-in profile is valid")).clone()
    }

    fn parse(&self) -> Result<Layers> {
        let root = Node::parse_document(&Origin::new(format!("profile {}", self.name), self.text))?;
        let mut inherited = Layers::default();
        if let Some(parent) = root.get("extends") {
            debug_assert_eq!(parent.as_text(), Some(Self::default_profile().name));
            inherited = Self::default_profile().layers();
            // What was measured on one broker is only assumed of another.
            inherited.assume_all(INHERITED);
        }
        extend(inherited, self.name, &root)
    }
}

pub(super) fn is_built_in(name: &str) -> bool {
    BuiltIn::find(name).is_some()
}

/// The profile that `choice` names: a built-in one, or a file relative to `folder`.
pub(super) fn load(choice: Option<Field>, folder: Folder) -> Result<Layers> {
    load_within(choice, folder, MAX_ANCESTORS)
}

/// As [`load`], where at most `ancestors` more files may be read.
fn load_within(choice: Option<Field>, folder: Folder, ancestors: usize) -> Result<Layers> {
    let Some(choice) = choice else { return Ok(BuiltIn::default_profile().layers()) };
    let name = choice.name()?;
    if let Some(built_in) = BuiltIn::find(name) {
        return Ok(built_in.layers());
    }
    if ancestors == 0 {
        return Err(choice.error("these profiles extend one another in a circle"));
    }
    let path = folder.file(choice);
    if Path::new(name).extension().is_none() && !path.as_deref().is_ok_and(Path::is_file) {
        return Err(choice
            .error(format!("there is no profile named `{name}`"))
            .help(suggestion(name, BUILT_IN.iter().map(|profile| profile.name)))
            .help("a profile of your own is a file, such as \"my-broker.toml\""));
    }
    let path = path?;
    let text = read_text(&path).map_err(|error| choice.error(error.message()))?;
    let root = Node::parse_document(&Origin::new(path.display(), &text))?;
    let parent = root.get("extends").map(|node| Field::plain("extends", node));
    let inherited = load_within(parent, folder.of_named(&path), ancestors - 1)?;
    extend(inherited, name, &root)
}

/// `layers` with the profile `name`, whose file is `root`, on top.
fn extend(mut layers: Layers, name: &str, root: &Node) -> Result<Layers> {
    let fields = document(root, &PROFILE)?;
    layers.profile = name.to_owned();
    match fields.optional("caveat", Field::text)? {
        Some("") => layers.caveat = None,
        Some(caveat) => layers.caveat = Some(caveat.to_owned()),
        None => {}
    }
    if let Some(lacks) = fields.get("lacks") {
        layers.lacks = Lacks::read(lacks)?;
    }
    layers.add_profile(name, fields, BROKER_WIDE)?;
    layers.add_profile(name, fields, PER_DESTINATION)?;
    Ok(layers)
}
