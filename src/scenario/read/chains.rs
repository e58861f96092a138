//! Ties each producer with `after` to its consumer, and each consumer to the resource that it uses.

use super::coherence::{keeps_failing_at_once, may_be_set, suggest_property};
use crate::Result;
use crate::scenario::field::{Fields, Named};
use crate::scenario::tables::after::Trigger;
use crate::scenario::tables::consumer::Consumer;
use crate::scenario::tables::producer::{Producer, Source};
use crate::scenario::tables::session::Ack;

/// Refuses the value of `key` unless it is the name of one of the `tables`, each of which is a `noun`.
pub(super) fn check_reference(fields: Fields, key: &str, noun: &str, tables: &Named) -> Result<()> {
    let Some(field) = fields.get(key) else { return Ok(()) };
    let name = field.name()?;
    if tables.contains_key(name) {
        return Ok(());
    }
    Err(field.node.origin.unknown_name(noun, name, tables.keys().copied()))
}

/// Refuses a `when` that reads a property which nobody sets, as chains would end there unnoticed.
pub(super) fn check_when(producer: &Producer, fields: Fields, all: &[Producer]) -> Result<()> {
    let Some(when) = producer.after().and_then(|after| after.when.as_ref()) else { return Ok(()) };
    for name in when.identifiers() {
        if !may_be_set(name, all) {
            let error =
                fields.required("when")?.error(format!("no producer sets the property `{name}`"));
            return Err(error.help(suggest_property(name, all)));
        }
    }
    Ok(())
}

/// `producer`, which was read from `fields`, with what follows from its consumer. `None` if the
/// design leaves that consumer out, so that it has nothing to send.
pub(super) fn link(
    mut producer: Producer,
    fields: Fields,
    consumers: &[Consumer],
) -> Result<Option<Producer>> {
    let Source::After(after) = &mut producer.source else { return Ok(Some(producer)) };
    let mut own = consumers.iter().filter(|consumer| consumer.table == after.consumer);
    let Some(consumer) = own.clone().next() else { return Ok(None) };
    let is_transacted = consumer.ack == Ack::Transacted;
    match fields.get("in_transaction") {
        None => after.in_transaction = is_transacted,
        Some(field) if after.in_transaction && !is_transacted => {
            let cause = format!("`{}` has no transaction to send in", consumer.table);
            return Err(field.error(cause).help("give it `ack = \"transacted\"`"));
        }
        Some(_) => {}
    }
    let retries_at_once =
        after.on == Trigger::Failure && after.at_most.is_none() && producer.delay.is_zero();
    if retries_at_once && own.any(keeps_failing_at_once) {
        let cause = format!("`{}` would retry for ever without time passing", producer.name);
        let help = "set `at_most` or `delay`, or give its consumer a `service` time";
        return Err(fields.required("on")?.error(cause).help(help));
    }
    Ok(Some(producer))
}
