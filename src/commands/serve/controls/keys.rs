//! Key paths in a scenario as it is written, where a list of tables is entered by a name.

use toml::{Table, Value};

/// The names of the tables of `[[list]]`.
pub(super) fn names(root: &Table, list: &str) -> Vec<String> {
    let members = root.get(list).and_then(Value::as_array).into_iter().flatten();
    members.filter_map(name_of).map(str::to_owned).collect()
}

pub(super) fn find<'a>(root: &'a Table, keys: &[impl AsRef<str>]) -> Option<&'a Value> {
    let (first, rest) = keys.split_first()?;
    let mut value = root.get(first.as_ref())?;
    for key in rest.iter().map(AsRef::as_ref) {
        value = match value {
            Value::Array(members) => members.iter().find(|member| name_of(member) == Some(key))?,
            _ => value.get(key)?,
        };
    }
    Some(value)
}

/// Removes the value at `keys`, and the tables that this leaves empty.
pub(super) fn remove(table: &mut Table, keys: &[String]) {
    let Some((first, rest)) = keys.split_first() else { return };
    let is_gone = match (table.get_mut(first), rest) {
        (_, []) => true,
        (Some(Value::Table(inner)), _) => {
            remove(inner, rest);
            inner.is_empty()
        }
        (Some(Value::Array(members)), [name, within @ ..]) => {
            let member = members.iter_mut().find(|member| name_of(member) == Some(name));
            if let Some(Value::Table(member)) = member {
                remove(member, within);
            }
            false
        }
        _ => false,
    };
    if is_gone {
        table.retain(|key, _| key != first);
    }
}

fn name_of(member: &Value) -> Option<&str> {
    member.get("name")?.as_str()
}
