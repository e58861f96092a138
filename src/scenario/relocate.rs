//! Makes the paths in a scenario absolute, so that it can be written to another folder.

use std::path::Path;

use toml::{Table, Value};

use super::profiles;

/// Joins the path of every trace, metrics export and profile file to `folder`, in a scenario or one of its designs.
pub(super) fn anchor_paths(table: &mut Table, folder: &Path) {
    let anchor = |path: &mut String| *path = folder.join(&*path).display().to_string();
    for (key, value) in table {
        if key == "broker"
            && let Some(Value::String(name)) = value.get_mut("profile")
            && profiles::built_in(name).is_none()
        {
            anchor(name);
        }
        for member in members(value) {
            let file = if member.contains_key("counts") { "counts" } else { "trace" };
            match (key.as_str(), member.get_mut(file)) {
                ("producer", Some(Value::String(path))) => anchor(path),
                ("design", _) => anchor_paths(member, folder),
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
