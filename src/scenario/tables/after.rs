//! A producer's `after`: it sends as a consumer ends the service of a message.

use super::selector::selector;
use crate::Result;
use crate::scenario::declare::{table, words};
use crate::scenario::field::{Field, Fields};
use crate::scenario::shape::Shape::{Flag, Limit, Number, Text, Whole, Word};
use crate::scenario::shape::Worded;
use crate::selector::{Dialect, Selector};

/// The keys of other producers that mean nothing for one with `after`, each with what to do instead.
const REFUSED: [(&str, &str); 6] = [
    ("arrivals", "it sends when its consumer ends a service"),
    ("traffic", "`burst` and `share` say how much it sends for each message"),
    ("backlog", "give the backlog to a producer of its own"),
    ("connections", "each instance of its consumer sends by itself"),
    ("batch", "in a transaction, it commits with the `batch` of its consumer"),
    ("reply", "count the wait for a reply in the `service` of its consumer"),
];

table! {
    #[derive(Clone, Debug)]
    pub(crate) struct After {
        /// The name of the consumer's table.
        pub consumer: String = fields.required("after")?.name()?.to_owned(),
        pub inherits_priority: bool = fields.get("priority").is_some_and(is_inherit),
    }

    fn read(fields: Fields, dialect: Dialect);

    pub(in crate::scenario) static AFTER = {
        /// With `after`: a selector for the messages in hand that make it send. Default: all.
        when: Text => Option<Selector> = or(None, |field| selector(field, dialect));
        /// With `after`: the share of those that make it send. Default: 1.
        share: Number => f64 = or(1.0, Field::share);
        // The default is set once the consumer is known.
        /// With `after`: it sends in the consumer's transaction. Default: true if there is one.
        in_transaction: Flag => bool = or(false, Field::flag);
        /// With `after`: "failure" is a retry by hand, sent in place of failing. Default: success.
        on: Word(Trigger::WORDS) => Trigger = or(Trigger::Success, Field::word);
        /// With `on = "failure"`: the retries in one chain, after which a failure stands.
        at_most: Limit(&Whole) => Option<u32> = limit(Field::count);
    }
}

/// How the service has to end for the producer to send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trigger {
    Success,
    Failure,
}

words!(Trigger { "success" => Success, "failure" => Failure });

pub(super) fn after(fields: Fields, dialect: Dialect) -> Result<After> {
    for (key, help) in REFUSED {
        if let Some(field) = fields.get(key) {
            return Err(field.key_error(format!("`{key}` does not apply with `after`")).help(help));
        }
    }
    let after = After::read(fields, dialect)?;
    if after.on == Trigger::Success {
        fields.only_with("`on = \"failure\"`", &["at_most"])?;
    }
    Ok(after)
}

pub(super) fn is_inherit(priority: Field) -> bool {
    priority.is_word("inherit")
}
