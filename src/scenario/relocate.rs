//! The paths in a scenario, which are relative to its folder.

use toml::{Table, Value};

use super::profiles;

/// Visits the path of every trace, metrics export and profile file, in a scenario or one of its designs.
pub(super) fn visit_paths(table: &mut Table, visit: &mut dyn FnMut(&mut String)) {
    for (key, value) in table {
        if key == "broker"
            && let Some(Value::String(name)) = value.get_mut("profile")
            && profiles::built_in(name).is_none()
        {
            visit(name);
        }
        for member in members(value) {
            let file = if member.contains_key("counts") { "counts" } else { "trace" };
            match (key.as_str(), member.get_mut(file)) {
                ("producer", Some(Value::String(path))) => visit(path),
                ("design", _) => visit_paths(member, visit),
                _ => {}
            }
        }
    }
}

/// The tables in an array, or under their names in a table.
fn members(value: &mut Value) -> Vec<&mut Table> {
    match value {
        Value::Array(items) => items.iter_mut().filter_map(Value::as_table_mut).collect(),
        Value::Table(table) => table.iter_mut().filter_map(|(_, it)| it.as_table_mut()).collect(),
        _ => Vec::new(),
    }
}
