//! The names that a design sets and reads.

use indexmap::IndexSet;

use super::header;
use super::spelling::folded;
use super::trace::Trace;
use crate::scenario::{Design, Layout};
use crate::selector::{Schema, Slot};

/// A header that nothing sets or reads has no slot, and so costs nothing.
pub(super) fn schema<'a>(design: &Design, traces: impl Iterator<Item = &'a Trace>) -> Schema {
    let generated = design.producers.iter().flat_map(|producer| producer.properties.keys());
    let recorded = traces.flat_map(|trace| &trace.columns).map(|column| column.name.as_str());
    let headers = read_by(design).into_iter().filter(|name| header::ALL.contains(name));
    let mut schema = Schema::default();
    generated.for_each(|name| _ = schema.add(name));
    recorded.for_each(|name| _ = schema.add(name));
    headers.for_each(|name| _ = schema.add(name));
    schema
}

/// The names in the design's selectors, and those that it splits by.
fn read_by(design: &Design) -> IndexSet<&str> {
    let (by, destinations) = match &design.layout {
        Layout::Split { by, .. } => (&by[..], &[][..]),
        Layout::Listed(destinations) => (&[][..], &destinations[..]),
        Layout::Single | Layout::PerConsumer => (&[][..], &[][..]),
    };
    let groups = design.consumers.iter().flat_map(|consumer| &consumer.groups);
    (groups.map(|group| &group.selector))
        .chain(design.consumers.iter().map(|consumer| &consumer.fails))
        .chain(destinations.iter().map(|destination| &destination.accepts))
        .flatten()
        .flat_map(|selector| selector.identifiers())
        .chain(by.iter().map(String::as_str))
        .collect()
}

/// A note for each name that the design reads, where the producers set only a look-alike.
pub(super) fn near_misses(design: &Design, schema: &Schema) -> Vec<String> {
    let set = || (0..schema.len()).map(|slot| schema.name(Slot(slot)));
    let near_miss = |name: &str| {
        let near = set().find(|near| folded(near) == folded(name))?;
        Some(format!(
            "no message has `{name}`, but some have `{near}`: names must match exactly, as on a real \
             broker (`columns = {{ {name} = {near:?} }}` renames a trace's column)"
        ))
    };
    read_by(design)
        .into_iter()
        .filter(|name| schema.slot(name).is_none())
        .filter_map(near_miss)
        .collect()
}
