//! `[[resource]]`: something with a number of slots that consumers share, such as a database.

use super::trouble::{SLOWDOWN, Troubles};
use crate::scenario::declare::table;
use crate::scenario::field::Fields;
use crate::scenario::shape::Shape::{List, Table, Whole};
use crate::scenario::shape::{NAME, Section};

pub(in crate::scenario) static RESOURCE: Section =
    Section::new("[[resource]]", &[NAME, RESOURCE_KEYS]).requiring(&["name", "slots"]);

pub(in crate::scenario) static RESOURCE_OVERRIDE: Section =
    Section::new("[design.resource.NAME]", &[RESOURCE_KEYS]);

table! {
    #[derive(Clone, Debug)]
    pub(crate) struct Resource {
        pub name: String = fields.name()?.to_owned(),
        pub troubles: Troubles = fields.or("slow", Troubles::default(), Troubles::slow)?,
    }

    pub(in crate::scenario) fn read(fields: Fields);

    static RESOURCE_KEYS = {
        /// How many services can use it at once. The others wait, first come, first served.
        slots: Whole => u32 = or(1, |field| field.positive_count());
        /// Spans in which every service that uses it takes longer.
        slow: List(&Table(&SLOWDOWN));
    }
}
