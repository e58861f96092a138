//! The scenarios that are too long to keep as files.

use std::fmt::Write;

/// What the selectors of many tenants look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Range,
    Prefix,
    Arithmetic,
}

impl Form {
    pub const ALL: [Self; 3] = [Self::Range, Self::Prefix, Self::Arithmetic];

    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "range selectors",
            Self::Prefix => "prefix selectors",
            Self::Arithmetic => "range selectors with constant arithmetic",
        }
    }
}

fn head(seconds: u32, profile: &str, rate: u32, key: &str) -> String {
    format!(
        "duration = \"{seconds}s\"\nbroker.profile = '{profile}'\n\
         [[producer]]\nname = 'in'\nrate = '{rate}/s'\nproperties.key = {key}\n"
    )
}

/// As `selectors-1000.toml`, with `count` selectors that each take an equal part of the messages.
pub fn selectors(form: Form, count: u32) -> String {
    let numbers = |last| format!("{{ range = [10, {last}] }}");
    let (key, selector) = match form {
        Form::Range => (numbers(10 * count + 9), "key BETWEEN {n}0 AND {n}9"),
        Form::Arithmetic => (numbers(10 * count + 9), "key >= {n} * 10 AND key < ({n} + 1) * 10"),
        Form::Prefix => {
            let texts = Vec::from_iter((1..=count).map(|n| format!("'t{n}-eu'")));
            (format!("{{ choice = [{}] }}", texts.join(", ")), "key LIKE 't{n}-%'")
        }
    };
    head(600, "ideal", 8000, &key)
        + &format!(
            "[[consumer]]\nname = 'tenants'\nselector = \"{selector}\"\n\
             each.n = {{ range = [1, {count}] }}\nservice = {{ exponential = '1ms' }}\n"
        )
}

/// A `[[consumer]]` for each of `count` tenants, which get a message every other second.
pub fn named_consumers(count: u32) -> String {
    let mut text = head(60, "activemq", count / 2, &format!("{{ range = [1, {count}] }}"));
    for n in 1..=count {
        _ = writeln!(
            text,
            "[[consumer]]\nname = 'c{n}'\nselector = 'key = {n}'\nservice = {{ exponential = '10ms' }}"
        );
    }
    text
}
