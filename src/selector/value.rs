//! Property values, and the layout that lets a selector read one without a name look-up.

use indexmap::IndexSet;
use smol_str::SmolStr;

/// The value of a header or property.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Value {
    /// The message does not have it.
    #[default]
    Null,
    Bool(bool),
    Long(i64),
    Double(f64),
    Text(SmolStr),
}

/// Where a header or property stands in a message's row of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot(pub usize);

/// The names in a row. A message is a `&[Value]` with one value for each.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schema {
    names: IndexSet<String>,
}

impl Schema {
    /// The slot of `name`, which is added if it is new.
    pub fn add(&mut self, name: &str) -> Slot {
        Slot(self.names.insert_full(name.to_owned()).0)
    }

    pub fn slot(&self, name: &str) -> Option<Slot> {
        self.names.get_index_of(name).map(Slot)
    }

    pub fn name(&self, slot: Slot) -> &str {
        &self.names[slot.0]
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }
}
