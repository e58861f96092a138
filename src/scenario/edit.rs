//! Sets one key of the tree by its path, as `--set` and the axes of a sweep do.

use super::change::Change;
use super::merge::remove_contradicted;
use super::shape::Shape;
use super::tables::design::{DESIGN, default_design};
use super::tables::top_level::{HOMES, SCENARIO};
use super::tree::{Data, Node, Origin, Table};
use crate::Result;
use crate::text::key_path;

/// In place of a name, every producer, consumer, design or destination.
const EVERY: &str = "*";
/// The keys in `design.NAME.consumer.NAME`, the path to a design's override of one client.
const OVERRIDE_DEPTH: usize = 4;

/// Does what `--set PATH=VALUE` does. After an error `root` may be half changed.
pub(super) fn set_argument(root: &mut Node, path: &str, value: &str) -> Result<()> {
    let argument = Origin::new("--set", &format!("{path}={}", value.trim()));
    let value = parse_argument(&argument.tail(path.len() + 1))?;
    set(root, path, &argument.part(0..path.len()), &value)?;
    Ok(())
}

/// The value of a command-line argument: TOML, or else bare text such as `5k/s`.
pub(super) fn parse_argument(origin: &Origin) -> Result<Node> {
    let text = origin.text();
    match Node::parse_value(origin) {
        Err(_) if !text.starts_with(['{', '[']) => Ok(Node::new(Data::Text(text.into()), origin)),
        parsed => parsed,
    }
}

/// Puts `value` at the key path `path`, which was written at `origin`, and returns its shape.
/// After an error `root` may be half changed.
pub(super) fn set(root: &mut Node, path: &str, origin: &Origin, value: &Node) -> Result<Shape> {
    let keys = key_path::split(path)?;
    if keys[0] == "design" && root.get("design").is_none() {
        let designs = Data::List(vec![default_design(origin)]);
        table_of(root, origin)?.insert("design".into(), Node::new(designs, origin));
    }
    let edit = Edit { origin, value };
    let mut shape = Shape::Any;
    for keys in expand_wildcards(root, keys, origin)? {
        shape = edit.apply(root, &keys)?;
    }
    Ok(shape)
}

/// `change` as a change to `design` alone, where designs have such a key, and to each of its
/// destinations that has its own value for it.
pub(super) fn for_design(root: &Node, design: &str, change: &Change) -> Vec<Change> {
    let keys: Vec<&str> = change.keys.iter().map(String::as_str).collect();
    let adds_client =
        matches!(keys[..], [list, name] if is_client(list) && root.member(list, name).is_none());
    if adds_client || keys.first().is_none_or(|&key| key == "name" || DESIGN.key(key).is_none()) {
        return vec![change.clone()];
    }
    let mut changes = vec![Change::new([&["design", design], &keys[..]].concat(), &change.value)];
    let ["broker", key] = keys[..] else { return changes };
    for destination in destinations(root, design) {
        if destination.get(key).is_some()
            && let Some(name) = destination.name()
        {
            changes.push(Change::new(["design", design, "destination", name, key], &change.value));
        }
    }
    changes
}

fn destinations<'n>(root: &'n Node, design: &str) -> &'n [Node] {
    match root.member("design", design) {
        Some(design) => design.members("destination"),
        None => &[],
    }
}

/// The paths that `keys` stands for: one for each name where it has [`EVERY`].
fn expand_wildcards(root: &Node, keys: Vec<String>, origin: &Origin) -> Result<Vec<Vec<String>>> {
    let Some(wildcard) = Wildcard::first_in(&keys, root) else { return Ok(vec![keys]) };
    let mut paths = Vec::new();
    for name in wildcard.names {
        let mut named = keys.clone();
        named[wildcard.position] = name.to_owned();
        paths.extend(expand_wildcards(root, named, origin)?);
    }
    if paths.is_empty() {
        let noun = &keys[wildcard.position - 1];
        return Err(origin.error(format!("there is no {noun} for `*` to stand for")));
    }
    Ok(paths)
}

/// An [`EVERY`] in a key path, and the names that it stands for.
struct Wildcard<'n> {
    position: usize,
    names: Vec<&'n str>,
}

impl<'n> Wildcard<'n> {
    fn first_in(keys: &[String], root: &'n Node) -> Option<Self> {
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        if let [list, EVERY, ..] = keys[..]
            && (is_client(list) || list == "design")
            && let Some(wildcard) = Self::over(root.members(list), 1)
        {
            return Some(wildcard);
        }
        match keys[..] {
            ["design", _, list, EVERY, ..] if is_client(list) => Self::over(root.members(list), 3),
            ["design", name, "destination", EVERY, ..] => Self::over(destinations(root, name), 3),
            _ => None,
        }
    }

    /// `None` if one of `members` is itself named `*`.
    fn over(members: &'n [Node], position: usize) -> Option<Self> {
        let names: Vec<&str> = members.iter().filter_map(Node::name).collect();
        if names.contains(&EVERY) { None } else { Some(Self { position, names }) }
    }
}

fn is_client(key: &str) -> bool {
    matches!(key, "producer" | "consumer" | "resource")
}

/// A value to put into the tree.
struct Edit<'a> {
    /// Where the key path was written.
    origin: &'a Origin,
    value: &'a Node,
}

/// A node on the way down a key path.
struct Place<'n> {
    node: &'n mut Node,
    shape: Shape,
    /// The key that led here.
    key: &'n str,
}

impl Edit<'_> {
    /// Puts the value at `keys`, which hold no wildcard, and returns the shape declared there.
    fn apply(&self, root: &mut Node, keys: &[String]) -> Result<Shape> {
        let client = self.overridden_client(root, keys)?;
        let mut place = Place { node: root, shape: Shape::Table(&SCENARIO), key: "" };
        for (depth, key) in keys.iter().enumerate() {
            let inherited = match &client {
                Some(client) if depth >= OVERRIDE_DEPTH => {
                    client.get_path(&keys[OVERRIDE_DEPTH..=depth])
                }
                _ => None,
            };
            place = self.descend(place, key, inherited)?;
        }
        *place.node = self.value_as(place.shape);
        Ok(place.shape)
    }

    /// The producer's or consumer's own table, if `keys` lead into a design's override of it.
    fn overridden_client(&self, root: &Node, keys: &[String]) -> Result<Option<Node>> {
        match keys {
            [first, _, list, name, ..] if first == "design" && is_client(list) => {
                let clients = root.members(list);
                Ok(Some(clients[self.position(clients, list, name)?].clone()))
            }
            _ => Ok(None),
        }
    }

    /// The place under `key`, made if need be. Within an override, `inherited` is the client's own
    /// value for that key.
    fn descend<'n>(
        &self,
        parent: Place<'n>,
        key: &'n str,
        inherited: Option<&Node>,
    ) -> Result<Place<'n>> {
        let origin = self.origin;
        let shape = match parent.shape {
            Shape::Named(section) => {
                self.add_if_new(parent.node, key);
                let index = self.position(parent.node.items(), parent.key, key)?;
                let node = item_of(parent.node, index);
                return Ok(Place { node, shape: Shape::Table(section), key });
            }
            Shape::List(&shape) => {
                let index = self.index(&parent, key)?;
                return Ok(Place { node: item_of(parent.node, index), shape, key });
            }
            Shape::Either(&first, &second) => {
                let shape = if parent.node.is_table() { second } else { first };
                return self.descend(Place { shape, ..parent }, key, inherited);
            }
            Shape::Table(section) | Shape::Form(_, section) => {
                let Some(declared) = section.key(key) else {
                    return Err(section.unknown_key(key, origin, &HOMES));
                };
                if matches!(parent.shape, Shape::Form(..)) && !parent.node.is_table() {
                    *parent.node = Node::empty_table(origin);
                }
                remove_contradicted(table_of(parent.node, origin)?, section, key, self.value);
                declared.shape
            }
            Shape::Map(&shape) => shape,
            _ => {
                let message = format!("`{}` is one value, with no `{key}` in it", parent.key);
                return Err(origin.error(message));
            }
        };
        let initial = match (shape, inherited) {
            // An override replaces these whole, so changing a part of one starts from a copy.
            (Shape::Form(..) | Shape::List(_), Some(inherited)) => inherited.clone(),
            _ => Node::empty_table(origin),
        };
        let node = table_of(parent.node, origin)?.entry(key.to_owned()).or_insert(initial);
        Ok(Place { node, shape, key })
    }

    /// A table that states its own `name` is added to a `list` that has none of that name. Any other
    /// unknown name is a mistake.
    fn add_if_new(&self, list: &mut Node, name: &str) {
        if let Data::List(members) = &mut list.data
            && self.value.name() == Some(name)
            && members.iter().all(|member| member.name() != Some(name))
        {
            members.push(self.value.clone());
        }
    }

    /// Where the `noun` with this `name` stands among `members`.
    fn position(&self, members: &[Node], noun: &str, name: &str) -> Result<usize> {
        match members.iter().position(|member| member.name() == Some(name)) {
            Some(position) => Ok(position),
            None => {
                Err(self.origin.unknown_name(noun, name, members.iter().filter_map(Node::name)))
            }
        }
    }

    /// `key` as the number of an item of `list`.
    fn index(&self, list: &Place, key: &str) -> Result<usize> {
        let length = list.node.items().len();
        match key.parse::<usize>() {
            Ok(index) if index < length => Ok(index),
            _ => {
                let error = self.origin.error(format!("`{}` has no item `{key}`", list.key));
                Err(error.help(format!("it is a list of {length}, numbered from 0")))
            }
        }
    }

    /// The value for a key of this `shape`. Where text is wanted, `name=2024` is text.
    fn value_as(&self, shape: Shape) -> Node {
        let mut value = self.value.clone();
        value.key_origin = self.origin.clone();
        if let (Shape::Text, Data::Whole(_) | Data::Number(_) | Data::Flag(_)) =
            (shape, &value.data)
        {
            value.data = Data::Text(value.origin.text().to_owned());
        }
        value
    }
}

fn item_of(list: &mut Node, index: usize) -> &mut Node {
    match &mut list.data {
        Data::List(items) => &mut items[index],
        _ => unreachable!("only a list has items"),
    }
}

fn table_of<'n>(node: &'n mut Node, path: &Origin) -> Result<&'n mut Table> {
    match &mut node.data {
        Data::Table(table) => Ok(table),
        _ => Err(node.origin.error(format!("`{}` needs a table here", path.text()))),
    }
}
