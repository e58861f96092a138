//! Tidy CSV files, in which no name can be taken for a formula.

use serde_json::{Map, Value};

use crate::metrics::DesignResult;
use crate::text::{key_path, visible};

pub(crate) struct Csv {
    writer: csv::Writer<Vec<u8>>,
}

pub(crate) enum Field<'a> {
    Text(&'a str),
    Number(Option<f64>),
    Whole(i64),
}

impl Csv {
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        let mut csv = Self { writer: csv::Writer::from_writer(Vec::new()) };
        csv.row(headings.into_iter().map(Field::Text));
        csv
    }

    pub fn row<'a>(&mut self, fields: impl IntoIterator<Item = Field<'a>>) {
        let record = Vec::from_iter(fields.into_iter().map(Field::into_text));
        self.writer.write_record(record).expect("every row has a field for each heading");
    }

    pub fn finish(self) -> Vec<u8> {
        self.writer.into_inner().expect("writing to memory cannot fail")
    }
}

impl Field<'_> {
    fn into_text(self) -> String {
        match self {
            Self::Text(text) => inert(text),
            Self::Number(Some(number)) => number.to_string(),
            Self::Number(None) => String::new(),
            Self::Whole(whole) => whole.to_string(),
        }
    }
}

/// A spreadsheet shows as text what begins with an apostrophe.
fn inert(text: &str) -> String {
    let text = visible(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text }
}

/// One number of a design's result.
pub(crate) struct Figure {
    /// `design`, `producer`, `consumer` or `destination`.
    scope: &'static str,
    name: String,
    metric: String,
    value: Option<f64>,
    interval: Option<[f64; 2]>,
}

impl Figure {
    pub const HEADINGS: [&str; 6] = ["scope", "name", "metric", "value", "low", "high"];

    /// A figure that is worked out from a design's result.
    pub fn of_design(metric: &str, value: f64) -> Self {
        Self {
            scope: "design",
            name: String::new(),
            metric: metric.to_owned(),
            value: Some(value),
            interval: None,
        }
    }

    /// Every number that the JSON has for `design`, except those in its lists.
    pub fn all(design: &DesignResult) -> Vec<Self> {
        let json = serde_json::to_value(design).expect("results have only strings as keys");
        let Value::Object(mut json) = json else { unreachable!("a design is a struct") };
        json.shift_remove("intervals");

        let mut of_parts = Vec::new();
        for scope in ["producer", "consumer", "destination"] {
            let Some(Value::Object(parts)) = json.shift_remove(&format!("{scope}s")) else {
                continue;
            };
            for (name, part) in &parts {
                let Value::Object(part) = part else { continue };
                let path = format!("{scope}s.{}.", key_path::join([name]));
                for (metric, value) in numbers(part) {
                    let interval = design.intervals.get(&format!("{path}{metric}")).copied();
                    of_parts.push(Self { scope, name: name.clone(), metric, value, interval });
                }
            }
        }

        let mut figures = Vec::new();
        for (metric, value) in numbers(&json) {
            let interval = design.intervals.get(&metric).copied();
            figures.push(Self { scope: "design", name: String::new(), metric, value, interval });
        }
        figures.extend(of_parts);
        figures
    }

    pub fn fields(&self) -> [Field<'_>; 6] {
        [
            Field::Text(self.scope),
            Field::Text(&self.name),
            Field::Text(&self.metric),
            Field::Number(self.value),
            Field::Number(self.interval.map(|[low, _]| low)),
            Field::Number(self.interval.map(|[_, high]| high)),
        ]
    }
}

/// The numbers in `object`, by dotted path. True is 1, and null has a row without a value.
fn numbers(object: &Map<String, Value>) -> Vec<(String, Option<f64>)> {
    let mut found = Vec::new();
    for (key, value) in object {
        match value {
            Value::Null | Value::Number(_) => found.push((key.clone(), value.as_f64())),
            Value::Bool(yes) => found.push((key.clone(), Some(f64::from(*yes)))),
            Value::Object(inner) => {
                for (path, number) in numbers(inner) {
                    found.push((format!("{key}.{path}"), number));
                }
            }
            Value::String(_) | Value::Array(_) => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_a_formula_and_a_negative_number_stays_a_number() {
        let mut csv = Csv::new(["name", "value"]);
        for name in ["=1+1", " @x", "\t-2", "a,\"b\"", "退款"] {
            csv.row([Field::Text(name), Field::Number(Some(-1.5))]);
        }
        let expected =
            "name,value\n'=1+1,-1.5\n' @x,-1.5\n\\t-2,-1.5\n\"a,\"\"b\"\"\",-1.5\n退款,-1.5\n";
        assert_eq!(String::from_utf8(csv.finish()).unwrap(), expected);
    }
}
