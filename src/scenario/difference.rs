//! The difference between two scenarios, as arguments of `--set`.

use toml::Value;

use super::change::Change;
use super::file::ScenarioFile;

/// The changes that turn `old` into `new`. `None` if there are none that do, as `--set` removes no
/// key of the top level.
pub(crate) fn difference(old: &ScenarioFile, new: &ScenarioFile) -> Option<Vec<Change>> {
    let old_root = old.to_toml();
    let new_root = new.to_toml();
    let mut changes = Vec::new();
    for (key, value) in &new_root {
        collect(&[key], old_root.get(key), value, &mut changes);
    }
    let changed = old.with(&changes).ok()?;
    (changed.to_toml() == new_root).then_some(changes)
}

/// Goes down into a table while that loses no entry. One that does is set whole.
fn collect(keys: &[&str], old: Option<&Value>, new: &Value, changes: &mut Vec<Change>) {
    if old == Some(new) {
        return;
    }
    let old_entries = old.map(entries).unwrap_or_default();
    let new_entries = entries(new);
    let find = |entries: &[(&str, &Value)], key| entries.iter().position(|entry| entry.0 == key);
    let loses_entry = old_entries.iter().any(|&(key, _)| find(&new_entries, key).is_none());
    let is_new_member = old.is_none() && (new.is_array() || new.get("name").is_some());
    if loses_entry || is_new_member || new_entries.is_empty() {
        changes.push(Change::new(keys.iter().copied(), argument(new)));
        return;
    }
    for (key, value) in new_entries {
        let old_value = find(&old_entries, key).map(|index| old_entries[index].1);
        collect(&[keys, &[key]].concat(), old_value, value, changes);
    }
}

/// What a key path can pick from `value`: a table's keys, or the names of a list's tables.
fn entries(value: &Value) -> Vec<(&str, &Value)> {
    match value {
        Value::Table(table) => table.iter().map(|(key, value)| (key.as_str(), value)).collect(),
        Value::Array(members) => {
            let named = members.iter().map(|member| Some((member.get("name")?.as_str()?, member)));
            named.collect::<Option<_>>().unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

/// Text such as `5ms` needs no quotes, unless it would be read as something else without them.
fn argument(value: &Value) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-./".contains(c);
    match value.as_str() {
        Some(text) if text.chars().all(is_plain) && text.parse::<Value>().is_err() => text.into(),
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::file;

    #[test]
    fn the_changes_are_as_small_as_set_allows() {
        let text = "duration = '1s'\nseed = 2
            [[consumer]]\nname = 'a.b'\ncount = 2\nservice = '1ms'
            [[design]]\nname = 'd'";
        let cases: [(&str, &str, Option<&[&str]>); 6] = [
            ("'1s'", "'1s' # a comment", Some(&[])),
            ("'1ms'", "'2ms'", Some(&["consumer.\"a.b\".service=2ms"])),
            ("'d'", "'d'\nbroker.page_size = 9", Some(&["design.d.broker.page_size=9"])),
            ("'d'", "'d'\n[[design]]\nname = '7'", Some(&["design.7={ name = \"7\" }"])),
            ("count = 2", "", Some(&["consumer.\"a.b\"={ name = \"a.b\", service = \"1ms\" }"])),
            ("seed = 2", "", None),
        ];
        for (old, new, expected) in cases {
            let changes = difference(&file(text), &file(&text.replace(old, new)));
            let arguments = changes.map(|changes| changes.iter().map(Change::to_string).collect());
            let expected = expected.map(|all| all.iter().map(ToString::to_string).collect());
            assert_eq!(arguments as Option<Vec<String>>, expected, "{new}");
        }
    }
}
