//! The generators of `[producer.properties]`.

use indexmap::IndexMap;

use crate::Result;
use crate::scenario::declare::keys;
use crate::scenario::field::{Field, Fields};
use crate::scenario::shape::Section;
use crate::scenario::shape::Shape::{Constant, Either, List, Map, Number, Table, Text, Whole};
use crate::scenario::tree::Data;
use crate::selector::Value;

pub(in crate::scenario) static GENERATOR: Section = Section::new(
    "a generator",
    &[keys! {
        /// Values to draw, or texts with weights.
        choice: Either(&List(&Constant), &Map(&Number));
        /// Values taken in turn.
        cycle: List(&Constant);
        /// Whole numbers in [LOW, HIGH], both ends included.
        range: List(&Whole);
        /// Numbers in [LOW, HIGH].
        uniform: List(&Number);
        /// Normally distributed numbers.
        normal: Table(&NORMAL);
        /// Whole numbers from 1 to n, the low ones most often.
        zipf: Table(&ZIPF);
        /// Whole numbers counting up from this one.
        sequence: Whole;
        /// The value of this other property of the message.
        from: Text;
        /// A weight for each value in the list `choice`.
        weights: List(&Number);
        /// The share of messages without the property. Default: 0.
        missing: Number;
    }],
)
.with_rivals(&["choice", "cycle", "range", "uniform", "normal", "zipf", "sequence", "from"]);

static NORMAL: Section = Section::new(
    "`normal`",
    &[keys! {
        /// The mean.
        mean: Number;
        /// The standard deviation.
        sd: Number;
    }],
)
.requiring(&["mean", "sd"]);

static ZIPF: Section = Section::new(
    "`zipf`",
    &[keys! {
        /// The highest value.
        n: Whole;
        /// Value k has weight 1 / k^exponent. Default: 1.
        exponent: Number;
    }],
)
.requiring(&["n"]);

#[derive(Clone, Debug)]
pub(crate) struct Generator {
    pub values: Values,
    /// The share of messages without the property.
    pub missing: f64,
}

#[derive(Clone, Debug)]
pub(crate) enum Values {
    Constant(Value),
    /// Weights are finite, not negative, and not all zero.
    Choice(Vec<(Value, f64)>),
    Cycle(Vec<Value>),
    /// Both ends included.
    Range {
        low: i64,
        high: i64,
    },
    Uniform {
        low: f64,
        high: f64,
    },
    Normal {
        mean: f64,
        sd: f64,
    },
    Zipf {
        n: u64,
        exponent: f64,
    },
    Sequence {
        first: i64,
    },
    /// A copy of this property. It is never `missing` on its own account, nor part of a circle.
    From(String),
}

const MAX_ZIPF: u64 = 1_000_000_000;
/// A longer chain of `from` is taken to be a circle.
const MAX_CHAIN: usize = 32;
/// Small enough that the sum of all weights stays finite.
const MAX_WEIGHT: f64 = 1e15;

/// `[producer.properties]`.
pub(super) fn properties(table: Field) -> Result<IndexMap<String, Generator>> {
    let mut properties = IndexMap::new();
    for entry in table.entries()? {
        properties.insert(entry.key.to_owned(), generator(entry)?);
    }
    for entry in table.entries()? {
        if copied_by(entry.key, &properties).is_some() {
            let original = original(entry, &properties)?;
            properties[entry.key].values = Values::From(original);
        }
    }
    Ok(properties)
}

/// The property that `name` is a copy of, if it is one.
fn copied_by<'p>(name: &str, properties: &'p IndexMap<String, Generator>) -> Option<&'p str> {
    match &properties.get(name)?.values {
        Values::From(source) => Some(source),
        _ => None,
    }
}

/// Follows a chain of `from` to the property that is no copy.
fn original(copy: Field, properties: &IndexMap<String, Generator>) -> Result<String> {
    let mut name = copy.key;
    for _ in 0..=MAX_CHAIN {
        match copied_by(name, properties) {
            Some(source) => name = source,
            None => return Ok(name.to_owned()),
        }
    }
    let message =
        format!("`from` leads `{}` in a circle, or through over {MAX_CHAIN} copies", copy.key);
    Err(copy.error(message).help("name a property that has a generator of its own"))
}

fn generator(field: Field) -> Result<Generator> {
    let generator = match field.node.data {
        Data::Table(_) => {
            let fields = field.fields(&GENERATOR)?;
            Generator { values: values(fields)?, missing: fields.or("missing", 0.0, Field::share)? }
        }
        Data::List(_) => {
            let help =
                "draw from a list with { choice = [...] }, or take turns with { cycle = [...] }";
            return Err(field.must_be("a constant or a generator").help(help));
        }
        _ => Generator { values: Values::Constant(constant(field)?), missing: 0.0 },
    };
    if field.key == "JMSPriority" && !are_priorities(&generator.values) {
        return Err(field
            .error("`JMSPriority` must be a whole number from 0 to 9")
            .help("weigh numbers like this: { choice = [4, 9], weights = [9, 1] }"));
    }
    Ok(generator)
}

pub(in crate::scenario) fn constant(field: Field) -> Result<Value> {
    match &field.node.data {
        Data::Text(text) => Ok(Value::Text(text.into())),
        Data::Whole(whole) => Ok(Value::Long(*whole)),
        Data::Number(_) => field.number().map(Value::Double),
        Data::Flag(flag) => Ok(Value::Bool(*flag)),
        Data::List(_) | Data::Table(_) => Err(field.must_be("text, a number, true or false")),
    }
}

pub(super) fn whole_range(field: Field) -> Result<(i64, i64)> {
    field.bounds(|end| end.whole(i64::MIN..=i64::MAX))
}

fn values(fields: Fields) -> Result<Values> {
    let form = fields.required_rival()?;
    if form.key != "choice" || form.node.is_table() {
        fields.only_with("a list in `choice`", &["weights"])?;
    }
    Ok(match form.key {
        "choice" => Values::Choice(choice(form, fields.get("weights"))?),
        "cycle" => Values::Cycle(form.filled_list(constant)?),
        "range" => {
            let (low, high) = whole_range(form)?;
            Values::Range { low, high }
        }
        "uniform" => match form.bounds(Field::number)? {
            (low, high) if low == high => Values::Constant(Value::Double(low)),
            (low, high) => Values::Uniform { low, high },
        },
        "normal" => {
            let normal = fields.table("normal")?;
            let sd = normal.required("sd")?;
            if sd.number()? < 0.0 {
                return Err(sd.must_be("zero or more"));
            }
            Values::Normal { mean: normal.required("mean")?.number()?, sd: sd.number()? }
        }
        "zipf" => {
            let zipf = fields.table("zipf")?;
            let exponent = zipf.or("exponent", 1.0, |field| field.number_in(0.0..=100.0))?;
            Values::Zipf { n: zipf.required("n")?.whole(1..=MAX_ZIPF)?, exponent }
        }
        "from" => match fields.get("missing") {
            Some(missing) => {
                let error = missing.error("a copy is missing just where its original is");
                return Err(error.help(format!("set `missing` on `{}`", form.name()?)));
            }
            None => Values::From(form.name()?.to_owned()),
        },
        // Half the range, so that counting up cannot overflow.
        _ => Values::Sequence { first: form.whole(i64::MIN..=i64::MAX / 2)? },
    })
}

/// The values of `choice` with their weights: a table of both, or a list with optional `weights`.
fn choice(form: Field, weights: Option<Field>) -> Result<Vec<(Value, f64)>> {
    let mut choices = Vec::new();
    if form.node.is_table() {
        for entry in form.entries()? {
            choices.push((Value::Text(entry.key.into()), weight(entry)?));
        }
    } else {
        let values = form.filled_list(constant)?;
        let count = values.len();
        let weights = match weights {
            Some(field) if field.list()?.len() != count => {
                return Err(field.must_be(format!("a list of {count}, one for each value")));
            }
            Some(field) => field.filled_list(weight)?,
            None => vec![1.0; count],
        };
        choices.extend(values.into_iter().zip(weights));
    }
    if !choices.iter().any(|&(_, weight)| weight.is_normal()) {
        let culprit = weights.unwrap_or(form);
        return Err(culprit.error("`choice` needs a value with a weight above zero"));
    }
    Ok(choices)
}

fn weight(field: Field) -> Result<f64> {
    field.number_in(0.0..=MAX_WEIGHT)
}

fn is_priority(value: &Value) -> bool {
    matches!(value, Value::Long(0..=9))
}

fn are_priorities(values: &Values) -> bool {
    match values {
        Values::Constant(value) => is_priority(value),
        Values::Choice(choices) => choices.iter().all(|(value, _)| is_priority(value)),
        Values::Cycle(values) => values.iter().all(is_priority),
        Values::Range { low, high } => *low >= 0 && *high <= 9,
        Values::Zipf { n, .. } => *n <= 9,
        Values::Uniform { .. }
        | Values::Normal { .. }
        | Values::Sequence { .. }
        | Values::From(_) => false,
    }
}
