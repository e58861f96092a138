//! Which destinations a design has: its `layout`, or its `[[design.destination]]` tables.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::coherence;
use crate::Result;
use crate::scenario::field::{Field, Fields, Named};
use crate::scenario::layers::Layers;
use crate::scenario::tables::broker::{DestinationSettings, PER_DESTINATION};
use crate::scenario::tables::consumer::Consumer;
use crate::scenario::tables::design::{
    Assign, DESTINATION, Kind, Layout, LayoutWord, ListedDestination, SPLITTING, VIRTUAL_TOPIC,
};
use crate::scenario::tables::generator::constant;
use crate::scenario::tables::producer::Producer;
use crate::scenario::tables::selector::selector;
use crate::selector::reason::Point;
use crate::selector::{Dialect, Value};

/// The parts of a design that its layout refers to.
pub(super) struct LayoutContext<'a> {
    pub layers: &'a Layers,
    pub dialect: Dialect,
    pub kind: Kind,
    pub producers: &'a [Producer],
    /// The enabled consumers.
    pub consumers: &'a [Consumer],
    /// Every consumer of the scenario, enabled or not.
    pub consumer_tables: &'a Named<'a>,
}

pub(super) fn read(design: Fields, context: &LayoutContext) -> Result<Layout> {
    // `layout` and `destination` exclude each other.
    design.rival()?;
    let word = design.or("layout", LayoutWord::Single, Field::word)?;
    if word != LayoutWord::Split {
        design.group_only_with("`layout = \"split\"`", SPLITTING)?;
    }
    if word != LayoutWord::VirtualTopic {
        design.group_only_with("`layout = \"virtual-topic\"`", VIRTUAL_TOPIC)?;
    }
    if let Some(destinations) = design.get("destination") {
        return listed(destinations, context);
    }
    match word {
        LayoutWord::Single => Ok(Layout::Single),
        LayoutWord::PerConsumer => Ok(Layout::PerConsumer),
        LayoutWord::Split => split(design, context.producers),
        LayoutWord::VirtualTopic => Ok(Layout::VirtualTopic {
            selector_aware: design.or("selector_aware", false, Field::flag)?,
        }),
    }
}

fn split(design: Fields, producers: &[Producer]) -> Result<Layout> {
    let field = design.required("by")?;
    let mut by = IndexSet::new();
    for property in field.one_or_more()? {
        let name = property.name()?;
        coherence::check_property(property, producers)?;
        if !by.insert(name.to_owned()) {
            return Err(property.error(format!("`by` names `{name}` twice")));
        }
    }
    if by.is_empty() {
        return Err(field.must_be("a list of at least one property"));
    }
    if !design.has("buckets") {
        design.only_with("`buckets`", &["assign"])?;
    }
    let mut apart = design.or("apart", Vec::new(), |field| values_apart(field, by.len()))?;
    let mut buckets = design.limit("buckets", Field::positive_count)?;
    if !apart.is_empty() && !design.has("buckets") {
        buckets = Some(1);
    } else if buckets.is_none() {
        // Every value has a destination of its own anyway.
        apart.clear();
    }
    let assign = design.or("assign", Assign::Turn, Field::word)?;
    Ok(Layout::Split { by: by.into_iter().collect(), buckets, assign, apart })
}

fn values_apart(field: Field, properties: usize) -> Result<Vec<Value>> {
    let mut seen = HashSet::new();
    let mut values = Vec::new();
    for item in field.list()? {
        let value = constant(item)?;
        if !seen.insert(Point::new(value.clone())) {
            return Err(item.error(format!("`apart` has the value {value} twice")));
        }
        values.push(value);
    }
    if properties > 1 && !values.is_empty() {
        return Err(field.error("`apart` needs a split by one property"));
    }
    Ok(values)
}

fn listed(field: Field, context: &LayoutContext) -> Result<Layout> {
    let tables = field.named_tables(&DESTINATION)?;
    if tables.is_empty() {
        return Err(field.must_be("a list of at least one table"));
    }
    if !context.consumers.is_empty() && !tables.values().any(|table| table.has("consumers")) {
        let error = tables[0].error("no destination of this design has `consumers`");
        return Err(error.help("name the consumers that read each one: consumers = [\"NAME\"]"));
    }
    let readers = Readers::new(context);
    let mut destinations = Vec::new();
    for (name, fields) in tables {
        let mut layers = context.layers.clone();
        layers.add_scenario(fields, PER_DESTINATION)?;
        destinations.push(ListedDestination {
            name: name.to_owned(),
            kind: fields.or("kind", context.kind, Field::word)?,
            accepts: fields.or("accepts", None, |field| selector(field, context.dialect))?,
            consumers: fields.or("consumers", Vec::new(), |names| readers.named(names))?,
            settings: DestinationSettings::read(layers.settings())?,
        });
    }
    Ok(Layout::Listed(destinations))
}

/// Finds a design's consumers by the names of their tables.
struct Readers<'a> {
    tables: &'a Named<'a>,
    /// A table has several consumers where groups are set apart, and none where it is disabled.
    indices: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Readers<'a> {
    fn new(context: &LayoutContext<'a>) -> Self {
        let mut indices: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, consumer) in context.consumers.iter().enumerate() {
            indices.entry(&consumer.table).or_default().push(index);
        }
        Self { tables: context.consumer_tables, indices }
    }

    /// The indices of the consumers in `names`, in file order, which is the order of subscribing.
    fn named(&self, names: Field) -> Result<Vec<usize>> {
        let mut readers = Vec::new();
        for field in names.one_or_more()? {
            let name = field.text()?;
            if !self.tables.contains_key(name) {
                let known = self.tables.keys().copied();
                return Err(field.node.origin.unknown_name("consumer", name, known));
            }
            readers.extend(self.indices.get(name).into_iter().flatten());
        }
        readers.sort_unstable();
        readers.dedup();
        Ok(readers)
    }
}
