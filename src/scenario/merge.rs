//! Lays a design's overrides over a table, and removes the keys that a new value contradicts.

use std::ptr;

use super::field::Field;
use super::shape::{Key, Section, Shape};
use super::tables::counts::COUNTS;
use super::tables::design::{SPLITTING, VIRTUAL_TOPIC};
use super::tables::generator::GENERATOR;
use super::tables::producer::PACING;
use super::tables::trace::TRACE;
use super::tree::{Data, Node, Table};

/// `base` with `overrides` laid over it: tables merge key by key, and all else is replaced.
pub(super) fn merged(base: &Node, overrides: &Node, shape: Shape) -> Node {
    let merges = overrides.is_table() && matches!(shape, Shape::Table(_) | Shape::Map(_));
    let mut table = match base.as_table() {
        Some(table) if merges => table.clone(),
        _ => return overrides.clone(),
    };
    if let Shape::Table(section) = shape {
        for (key, value) in overrides.entries() {
            remove_contradicted(&mut table, section, key, value);
        }
    }
    for (key, value) in overrides.entries() {
        let value = match table.get(key) {
            Some(old) => merged(old, value, shape_under(shape, key)),
            None => value.clone(),
        };
        table.insert(key.clone(), value);
    }
    Node::new(Data::Table(table), &base.origin)
}

fn shape_under(table: Shape, key: &str) -> Shape {
    match table {
        Shape::Table(section) if let Some(declared) = section.key(key) => declared.shape,
        Shape::Map(&shape) => shape,
        _ => Shape::Any,
    }
}

/// Removes what setting `key` to `value` would contradict: a `schedule`, say, for a `rate`.
pub(super) fn remove_contradicted(table: &mut Table, section: &Section, key: &str, value: &Node) {
    if !section.rivals.contains(&key) {
        return;
    }
    for &rival in section.rivals {
        if rival != key {
            table.shift_remove(rival);
        }
    }
    // These keys apply only with one of the rivals.
    let dependants: &[&[Key]] = match key {
        "rate" | "schedule" => &[TRACE, COUNTS],
        "counts" if !table.contains_key(key) => &[TRACE],
        "trace" => &[PACING, COUNTS],
        "outstanding" => &[TRACE, PACING, COUNTS],
        "layout" if Field::plain(key, value).is_word("split") => &[VIRTUAL_TOPIC],
        "layout" if Field::plain(key, value).is_word("virtual-topic") => &[SPLITTING],
        "layout" | "destination" => &[SPLITTING, VIRTUAL_TOPIC],
        _ => &[],
    };
    for dependant in dependants.iter().copied().flatten() {
        table.shift_remove(dependant.name);
    }
    if ptr::eq(section, &GENERATOR) && key != "choice" {
        table.shift_remove("weights");
    }
}
