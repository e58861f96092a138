//! The names of the headers and properties that a design sets and reads.

use indexmap::IndexSet;

use super::plan::Pace;
use super::slots;
use super::supplied::{self, DESTINATION, supplied};
use crate::data::header;
use crate::data::spelling::folded;
use crate::scenario::{Design, Layout, Values};
use crate::selector::{Schema, Selector};

/// A header that nothing sets or reads has no slot, and so costs nothing.
pub(super) fn schema(design: &Design, paces: &[Pace]) -> Schema {
    let mut schema = Schema::default();
    let mut read = read_by(design);
    for producer in &design.producers {
        for (name, generator) in &producer.properties {
            schema.add(name);
            if let Values::From(original) = &generator.values {
                read.insert(original);
            }
        }
    }
    for trace in paces.iter().filter_map(Pace::trace) {
        for column in &trace.columns {
            schema.add(&column.name);
        }
    }
    for name in read {
        let is_supplied =
            design.producers.iter().any(|producer| supplied(name, design, producer).is_some());
        if is_supplied || header::ALL.contains(&name) {
            schema.add(name);
        }
    }
    schema
}

/// The names in the design's selectors, and those that it is split or judged by.
fn read_by(design: &Design) -> IndexSet<&str> {
    let mut selectors = Vec::new();
    for consumer in &design.consumers {
        for group in &consumer.groups {
            selectors.extend(&group.selector);
        }
    }
    for consumer in &design.consumers {
        selectors.extend(&consumer.fails);
    }
    selectors
        .extend(design.producers.iter().filter_map(|producer| producer.after()?.when.as_ref()));
    if let Layout::Listed(destinations) = &design.layout {
        for destination in destinations {
            selectors.extend(&destination.accepts);
        }
    }
    let mut names: IndexSet<&str> = selectors.into_iter().flat_map(Selector::identifiers).collect();
    if let Layout::Split { by, .. } = &design.layout {
        names.extend(by.iter().map(String::as_str));
    }
    names.extend(design.judged_properties.iter().map(String::as_str));
    names
}

/// A note if the design reads JMSDestination, and has destinations that it cannot tell apart.
pub(super) fn fixed_destination_note(design: &Design) -> Option<String> {
    if supplied::sole_destination(design).is_some() {
        return None;
    }
    let is_supplied = design.producers.iter().any(|producer| {
        !producer.properties.contains_key(DESTINATION)
            && supplied(DESTINATION, design, producer).is_some()
    });
    if !is_supplied || !read_by(design).contains(DESTINATION) {
        return None;
    }
    Some(format!(
        "`{DESTINATION}` is '{}' wherever a message is routed, unless its producer sets it",
        supplied::address(design)
    ))
}

/// A note for each name that the design reads, where the producers set only a look-alike.
pub(super) fn near_misses(design: &Design, schema: &Schema) -> Vec<String> {
    let mut notes = Vec::new();
    for name in read_by(design) {
        if schema.slot(name).is_none()
            && let Some(slot) =
                slots(schema).find(|&slot| folded(schema.name(slot)) == folded(name))
        {
            let near = schema.name(slot);
            notes.push(format!(
                "no message has `{name}`, but some have `{near}`: names must match exactly, as on a real \
                 broker (`columns = {{ {name} = {near:?} }}` renames a trace's column)"
            ));
        }
    }
    notes
}
