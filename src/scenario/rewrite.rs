//! Writes changed keys back into a scenario's text, whose comments and layout stay.

use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, Value};

use super::file::ScenarioFile;
use crate::{Error, Result};

/// `text`, changed as little as it takes to state `wanted`.
pub(crate) fn rewrite(text: &str, wanted: &ScenarioFile) -> Result<String> {
    let read = |text: &str| ScenarioFile::from_toml(text, wanted.path()).map(|file| file.to_toml());
    let cannot = || Error::failure("this change cannot be written into the text; type it there");
    let old = read(text)?;
    let new = wanted.to_toml();
    let mut document: DocumentMut = text.parse().map_err(|_| cannot())?;
    update_table(document.as_table_mut(), &old, &new, Style::Lines);
    let mut rewritten = document.to_string();
    if !text.ends_with('\n') && rewritten.ends_with('\n') {
        rewritten.pop();
    }
    if read(&rewritten).is_ok_and(|found| found == new) { Ok(rewritten) } else { Err(cannot()) }
}

/// How a table is written, and so how a key is added to it.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Lines,
    Inline,
}

fn update_table(table: &mut dyn TableLike, old: &toml::Table, new: &toml::Table, style: Style) {
    for key in old.keys().filter(|&key| !new.contains_key(key)) {
        table.remove(key);
    }
    for (key, value) in new {
        if let (Some(item), Some(old_value)) = (table.get_mut(key), old.get(key)) {
            update_item(item, old_value, value);
        } else if style == Style::Lines {
            table.insert(key, on_lines(value));
        } else {
            table.insert(key, Item::Value(inline(value)));
        }
    }
}

fn update_item(item: &mut Item, old: &toml::Value, new: &toml::Value) {
    use toml::Value::{Array, Table};
    match (item, old, new) {
        _ if old == new => {}
        (Item::Value(value), ..) => update_value(value, old, new),
        (Item::Table(table), Table(old), Table(new)) => update_table(table, old, new, Style::Lines),
        (Item::ArrayOfTables(tables), Array(old), Array(new)) if new.len() >= old.len() => {
            update_members(tables, old, new);
        }
        (item, ..) => *item = on_lines(new),
    }
}

fn update_members(tables: &mut ArrayOfTables, old: &[toml::Value], new: &[toml::Value]) {
    let empty = toml::Table::new();
    for (index, member) in new.iter().enumerate() {
        if index == tables.len() {
            tables.push(Table::new());
        }
        let old_member = old.get(index).and_then(toml::Value::as_table).unwrap_or(&empty);
        if let (Some(table), Some(member)) = (tables.get_mut(index), member.as_table()) {
            update_table(table, old_member, member, Style::Lines);
        }
    }
}

fn update_value(value: &mut Value, old: &toml::Value, new: &toml::Value) {
    use toml::Value::{Array, Table};
    match (value, old, new) {
        _ if old == new => {}
        (Value::InlineTable(table), Table(old), Table(new)) => {
            update_table(table, old, new, Style::Inline);
            if !old.keys().eq(new.keys()) && !table.to_string().contains('\n') {
                // The space before the closing brace belongs to the value that was last.
                table.fmt();
            }
        }
        (Value::Array(items), Array(old), Array(new)) if new.len() >= old.len() => {
            for (index, item) in items.iter_mut().enumerate() {
                update_value(item, &old[index], &new[index]);
            }
            items.extend(new[old.len()..].iter().map(inline));
        }
        (value, ..) => {
            let decor = value.decor().clone();
            *value = inline(new);
            *value.decor_mut() = decor;
        }
    }
}

/// A new value as people write it: `[[design]]` for named tables, and `consumer.a.count = 2` for a lone key.
fn on_lines(value: &toml::Value) -> Item {
    match value {
        toml::Value::Array(members) if members.first().is_some_and(is_named) => {
            let mut tables = ArrayOfTables::new();
            update_members(&mut tables, &[], members);
            Item::ArrayOfTables(tables)
        }
        toml::Value::Table(entries) if entries.len() == 1 => {
            let mut table = Table::new();
            table.set_dotted(true);
            update_table(&mut table, &toml::Table::new(), entries, Style::Lines);
            Item::Table(table)
        }
        _ => Item::Value(inline(value)),
    }
}

fn is_named(value: &toml::Value) -> bool {
    value.get("name").is_some()
}

fn inline(value: &toml::Value) -> Value {
    value.to_string().parse().expect("a value is printed as TOML")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::scenario::difference;
    use crate::text::key_path::split_assignment;

    const TEXT: &str = r#"# Heading.
duration   = '10s'   # aligned

[[producer]]
name = "p"
rate = "5/s"

# The slow one.
[[consumer]]
name = "c"
service = { lognormal = { mean = "5ms", sd = "3ms" } } # measured

[[design]]
name = "one"
layout = "split"
by = ["n"]
[design.consumer.c]
count = 2 # for now

# The end.
"#;

    fn after(text: &str, assignment: &str) -> String {
        let mut file = ScenarioFile::from_toml(text, "a.toml").unwrap();
        let (key, value) = split_assignment(assignment).unwrap();
        file.set(key, value).unwrap();
        rewrite(text, &file).unwrap()
    }

    #[test]
    fn only_what_changes_is_written_anew() {
        let cases = [
            ("duration=20s", "'10s'", "\"20s\""),
            ("consumer.c.service.lognormal.sd=1ms", "3ms", "1ms"),
            ("design.one.consumer.c.count=3", "count = 2", "count = 3"),
            ("producer.p.ttl=1s", "5/s\"\n", "5/s\"\nttl = \"1s\"\n"),
            ("design.one.broker.page_size=9", "[\"n\"]\n", "[\"n\"]\nbroker.page_size = 9\n"),
            ("design.one.layout=single", "\"split\"\nby = [\"n\"]", "\"single\""),
            ("design.two={name='two'}", "for now\n", "for now\n\n[[design]]\nname = \"two\"\n"),
        ];
        for (assignment, old, new) in cases {
            assert_eq!(after(TEXT, assignment), TEXT.replace(old, new), "{assignment}");
        }
    }

    const TEXTS: [&str; 4] = [
        TEXT,
        include_str!("../../scenarios/orders.toml"),
        include_str!("../../scenarios/pipeline.toml"),
        include_str!("../../tests/data/every-table.toml"),
    ];
    const ASSIGNMENTS: [&str; 12] = [
        "traffic=2",
        "broker.cost.ack=1us",
        "broker.down=[['1s', '2s']]",
        "consumer.*.service.exponential=2ms",
        "consumer.*.offline=[]",
        "producer.*.schedule=[{ at = '0s', rate = '1/s' }]",
        "producer.*.properties.\"a b\".choice={ x = 1, y = 2 }",
        "design.*.layout=single",
        "design.*.consumer.*.count=3",
        "design.*.consumer.*.prefetch=1",
        "design.*.destination=[{ name = 'q', page_size = 3 }]",
        "design.new={ name = 'new', broker = { cores = 1, page_size = 2 } }",
    ];

    proptest! {
        /// `rewrite` itself reads its text back, so that it gives one at all is the test.
        #[test]
        fn any_series_of_changes_can_be_written_and_found_again(
            original in select(&TEXTS),
            assignments in prop::collection::vec(select(&ASSIGNMENTS), 1..6),
        ) {
            let mut text = original.to_owned();
            for assignment in assignments {
                text = after(&text, assignment);
            }
            prop_assert_eq!(text.lines().next(), original.lines().next());
            let [old, new] = [original, &text].map(crate::testing::file);
            prop_assert!(difference(&old, &new).is_some(), "{}", text);
        }
    }

    #[test]
    fn a_text_without_a_final_line_break_gains_none() {
        assert_eq!(after("seed = 1", "seed=2"), "seed = 2");
    }

    #[test]
    fn inline_tables_stay_inline() {
        let text = "consumer = [{ name = 'a' }, { name = 'b' }] # two\n";
        let expected = "consumer = [{ name = 'a', count = 2 }, { name = 'b' }] # two\n";
        assert_eq!(after(text, "consumer.a.count=2"), expected);
    }
}
