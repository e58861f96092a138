//! Properties and selectors as STOMP carries them.
//!
//! Every header is a string, which ActiveMQ reads as the type of the literal that it is compared
//! with. So `price > 100` never takes `"120.5"`. Each selector is tried on the run's own messages,
//! and is sent in the nearest form that takes the same ones as the original.

use indexmap::IndexMap;

use super::frame::{Frame, sendable};
use crate::selector::syntax::Expr;
use crate::selector::{Compiled, Dialect, Schema, Selector, Slot, Value};

/// Headers that STOMP or ActiveMQ would act on, or overwrite.
const RESERVED: [&str; 14] = [
    "ack",
    "browser",
    "destination",
    "expires",
    "persistent",
    "priority",
    "receipt",
    "redelivered",
    "scheduledJobId",
    "subscription",
    "timestamp",
    "transaction",
    "transformation",
    "type",
];
/// ActiveMQ refuses a header line of over 10 KiB, and an escape can double a character.
const LONGEST_SELECTOR: usize = 5000;

pub(in crate::live) struct Headers<'a> {
    schema: &'a Schema,
    /// For each slot.
    carriers: Vec<Carrier>,
    /// By the source of the original.
    selectors: IndexMap<&'a str, Rendering>,
}

enum Carrier {
    /// A property, perhaps under another name.
    Property(String),
    /// The STOMP header that sets a JMS header.
    Header(&'static str),
    /// Sent with every message, and of the right type in the broker.
    Typed,
    /// The broker sets it, and not as the scenario does.
    None,
}

struct Rendering {
    original: Compiled,
    /// What it reads.
    slots: Vec<Slot>,
    /// The forms that have agreed with the original so far, the nearest first.
    forms: Vec<Form>,
}

struct Form {
    text: String,
    has_decimals: bool,
    on_strings: Compiled,
}

impl<'a> Headers<'a> {
    pub fn new(schema: &'a Schema, selectors: impl Iterator<Item = &'a Selector>) -> Self {
        let carriers = (0..schema.len()).map(|slot| carrier(schema.name(Slot(slot)), slot));
        let mut headers = Self { schema, carriers: carriers.collect(), selectors: IndexMap::new() };
        for selector in selectors {
            if !headers.selectors.contains_key(selector.source()) {
                let forms = [false, true].into_iter().filter_map(|d| headers.form(selector, d));
                let slots = selector.identifiers().filter_map(|name| schema.slot(name)).collect();
                let rendering =
                    Rendering { original: selector.compile(schema), slots, forms: forms.collect() };
                headers.selectors.insert(selector.source(), rendering);
            }
        }
        headers
    }

    /// Rules out the forms that would treat this message otherwise than the scenario does.
    pub fn try_on(&mut self, row: &[Value]) {
        let as_sent = |(carrier, value): (&Carrier, &Value)| match carrier {
            Carrier::Typed => value.clone(),
            _ => text(value).map_or(Value::Null, |text| Value::Text(text.into())),
        };
        let strings: Vec<_> = self.carriers.iter().zip(row).map(as_sent).collect();
        // Against a small literal the broker reads a string as an `int`, which these do not fit.
        let is_long = |value: &Value| matches!(*value, Value::Long(n) if i32::try_from(n).is_err());
        for Rendering { original, slots, forms } in self.selectors.values_mut() {
            let wanted = original.matches(row);
            let needs_decimals = slots.iter().any(|slot| is_long(&row[slot.0]));
            forms.retain(|form| {
                form.on_strings.matches(&strings) == wanted
                    && (form.has_decimals || !needs_decimals)
            });
        }
    }

    /// What to subscribe with.
    pub fn selector(&self, selector: &Selector) -> String {
        let (nth, _, rendering) = self.selectors.get_full(selector.source()).expect("it was given");
        let marked = || format!("{} = 'yes'", mark(nth));
        rendering.forms.first().map_or_else(marked, |form| form.text.clone())
    }

    pub(super) fn add_to(&self, mut frame: Frame, row: &[Value]) -> Frame {
        for (carrier, value) in self.carriers.iter().zip(row) {
            frame = match carrier {
                Carrier::Property(name) => frame.with_some(name, text(value)),
                Carrier::Header(name) => frame.with_some(name, text(value)),
                Carrier::Typed | Carrier::None => frame,
            };
        }
        let renderings = self.selectors.values().enumerate();
        let marks = renderings.filter(|(_, one)| one.forms.is_empty() && one.original.matches(row));
        marks.fold(frame, |frame, (nth, _)| frame.with(&mark(nth), "yes"))
    }

    /// Says how the selectors were changed.
    pub fn notes(&self) -> Vec<String> {
        let note = |(nth, (source, rendering)): (usize, (_, &Rendering))| match rendering
            .forms
            .first()
        {
            Some(form) if !form.has_decimals => None,
            Some(form) => Some(format!(
                "Headers travel as strings, on which `{source}` would take other messages. It is sent as `{}`, \
                 which takes the same.",
                form.text
            )),
            None => Some(format!(
                "Headers travel as strings, on which `{source}` cannot keep its meaning. The producer evaluates \
                 it, and the broker selects on `{} = 'yes'`.",
                mark(nth)
            )),
        };
        let mut notes: Vec<_> = self.selectors.iter().enumerate().filter_map(note).collect();
        if notes.len() > 4 {
            let rest = notes.split_off(3).len();
            notes.push(format!("{rest} more selectors are changed likewise."));
        }
        for (slot, carrier) in self.carriers.iter().enumerate() {
            let name = self.schema.name(Slot(slot));
            if let Carrier::Property(sent) = carrier
                && sent != name
            {
                notes.push(format!(
                    "STOMP cannot carry a property named `{name}`, so it travels as `{sent}`."
                ));
            }
        }
        notes
    }

    fn form(&self, selector: &Selector, has_decimals: bool) -> Option<Form> {
        let mut syntax = match selector.syntax() {
            // ActiveMQ adds that prefix to every selector that comes by STOMP.
            Expr::ConvertStrings(inner) => (**inner).clone(),
            other => other.clone(),
        };
        self.adapt(&mut syntax, has_decimals)?;
        let text = sendable(&syntax.to_string());
        let received = format!("convert_string_expressions:{text}");
        let received = Selector::parse(&received, Dialect::ActiveMq).ok()?;
        let mut schema = Schema::default();
        for (slot, carrier) in self.carriers.iter().enumerate() {
            match carrier {
                Carrier::Property(name) => schema.add(name),
                _ => schema.add(self.schema.name(Slot(slot))),
            };
        }
        let on_strings = received.compile(&schema);
        (text.len() <= LONGEST_SELECTOR).then_some(Form { text, has_decimals, on_strings })
    }

    /// `None` if it cannot be evaluated on strings at all.
    fn adapt(&self, expr: &mut Expr, has_decimals: bool) -> Option<()> {
        let mut adapt = |part: &mut Expr| self.adapt(part, has_decimals);
        match expr {
            Expr::Literal(value @ Value::Long(_)) if has_decimals => {
                *value = Value::Double(value.as_f64()?)
            }
            Expr::Literal(_) => {}
            Expr::Identifier(name) | Expr::In { identifier: name, .. } => {
                match self.schema.slot(name).map(|slot| &self.carriers[slot.0]) {
                    Some(Carrier::Property(sent)) => *name = sent.into(),
                    Some(Carrier::Header(_) | Carrier::Typed) => {}
                    None if !name.starts_with("JMS") && !name.starts_with("brokersim_") => {}
                    Some(Carrier::None) | None => return None,
                }
            }
            // The broker throws an exception at arithmetic on a string.
            Expr::Negate(_) | Expr::Arithmetic { .. } | Expr::ConvertStrings(_) => return None,
            Expr::Compare { left, right, .. } => adapt(left).and(adapt(right))?,
            Expr::Between { operand, low, high, .. } => {
                adapt(operand).and(adapt(low)).and(adapt(high))?
            }
            Expr::Like { operand, .. } | Expr::IsNull { operand, .. } | Expr::Not(operand) => {
                adapt(operand)?
            }
            Expr::And(terms) | Expr::Or(terms) => terms.iter_mut().try_for_each(&mut adapt)?,
        }
        Some(())
    }
}

fn carrier(name: &str, slot: usize) -> Carrier {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
        && !["JMS", "AMQ_", "brokersim_"].iter().any(|prefix| name.starts_with(prefix))
        && !RESERVED.contains(&name);
    match name {
        "JMSType" => Carrier::Header("type"),
        "JMSCorrelationID" => Carrier::Header("correlation-id"),
        "JMSPriority" | "JMSDeliveryMode" => Carrier::Typed,
        "JMSMessageID" | "JMSTimestamp" => Carrier::None,
        _ if is_plain || name == "JMSXGroupID" => Carrier::Property(name.to_owned()),
        _ => Carrier::Property(format!("brokersim_p{slot}")),
    }
}

/// The header that a message has if the `nth` selector takes it.
fn mark(nth: usize) -> String {
    format!("brokersim_s{nth}")
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Long(number) => Some(number.to_string()),
        Value::Double(number) => Some(format!("{number:?}")),
        Value::Text(text) => Some(sendable(text)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_is_sent_in_the_nearest_form_that_takes_the_same_messages() {
        let cases = [
            ("a > 5", "a", Value::Long(7), "a > 5"),
            ("a LIKE 'x%'", "a", Value::Text("xy".into()), "a LIKE 'x%'"),
            ("a = TRUE", "a", Value::Bool(true), "a = TRUE"),
            ("a > 5", "a", Value::Double(7.5), "a > 5.0"),
            ("a > 5", "a", Value::Long(1 << 40), "a > 5.0"),
            ("a = 7", "a", Value::Text("7".into()), "brokersim_s0 = 'yes'"),
            ("a * 2 > 5", "a", Value::Long(7), "brokersim_s0 = 'yes'"),
            ("a", "a", Value::Bool(true), "brokersim_s0 = 'yes'"),
            ("type = 'x'", "type", Value::Text("x".into()), "brokersim_p0 = 'x'"),
            ("JMSPriority > 5", "JMSPriority", Value::Long(7), "JMSPriority > 5"),
            ("JMSTimestamp > 5", "JMSTimestamp", Value::Long(7), "brokersim_s0 = 'yes'"),
        ];
        for (source, name, value, sent) in cases {
            let selector = Selector::parse(source, Dialect::ActiveMq).unwrap();
            let mut schema = Schema::default();
            schema.add(name);
            let mut headers = Headers::new(&schema, [&selector].into_iter());
            headers.try_on(std::slice::from_ref(&value));
            assert_eq!(headers.selector(&selector), sent, "{source} on {value}");
            assert_eq!(headers.notes().is_empty(), source == sent, "{source} on {value}");
        }
    }
}
