//! The page's controls. Each shows a key as the text has it, and changes that key.

mod keys;
mod spelling;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use self::spelling::Spelling;
use crate::scenario::ScenarioFile;
use crate::text::{key_path, visible};
use crate::{Error, Result};

/// The design of a scenario that states none.
const DEFAULT_DESIGN: &str = "single";
const NO_SPANS: &str = "from-to";

/// Controls that stand together: those of one consumer, or else of a whole section.
#[derive(Serialize)]
pub(super) struct Group {
    section: &'static str,
    title: String,
    controls: Vec<Shown>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown {
    key: String,
    label: String,
    value: String,
    /// What holds while it is empty.
    placeholder: &'static str,
    is_number: bool,
    /// Empty for a control that takes any text.
    choices: Vec<String>,
}

/// A control has been given a value. An empty one removes its key.
#[derive(Debug, Deserialize)]
pub(super) struct Turn {
    /// The only design to change, or none for all.
    pub design: Option<String>,
    pub key: String,
    pub value: String,
}

struct Control {
    section: &'static str,
    title: String,
    keys: Vec<String>,
    label: String,
    placeholder: &'static str,
    spelling: Spelling,
}

pub(super) fn designs(root: &Table) -> Vec<String> {
    let names = keys::names(root, "design");
    if names.is_empty() { vec![DEFAULT_DESIGN.to_owned()] } else { names }
}

/// The controls of `design`, or those that change all designs.
pub(super) fn groups(root: &Table, design: Option<&str>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for control in controls(root, design) {
        let title = visible(&control.title);
        let shown = control.shown(root, design);
        match groups.last_mut() {
            Some(last) if last.section == control.section && last.title == title => {
                last.controls.push(shown);
            }
            _ => groups.push(Group { section: control.section, title, controls: vec![shown] }),
        }
    }
    groups
}

pub(super) fn turn(file: &ScenarioFile, turn: &Turn) -> Result<ScenarioFile> {
    let root = file.to_toml();
    let design = turn.design.as_deref();
    let Some(control) = controls(&root, design).into_iter().find(|found| found.key() == turn.key)
    else {
        return Err(Error::bad_input(format!("there is no control for `{}`", turn.key)));
    };
    let typed = turn.value.trim();
    let mut changed = file.clone();
    for place in control.places(&root, design) {
        // One design is rid of the outages of all only by an empty list of its own.
        let empties_list = control.spelling == Spelling::Spans
            && design.is_some()
            && keys::find(&root, &control.keys).is_some();
        if typed.is_empty() && !empties_list {
            let mut table = changed.to_toml();
            keys::remove(&mut table, &place);
            changed = changed.with_table(table);
        } else {
            let old = keys::find(&root, &place).or(keys::find(&root, &control.keys));
            changed = changed.with(&control.spelling.changes(&place, old, typed)?)?;
        }
    }
    Ok(changed)
}

fn controls(root: &Table, design: Option<&str>) -> Vec<Control> {
    let mut all = traffic_controls(root);
    for name in designs(root).iter().filter(|&name| design.is_none_or(|only| only == name)) {
        all.extend(queue_controls(root, name));
    }
    for name in &keys::names(root, "consumer") {
        all.extend(consumer_controls(root, name));
    }
    all.push(
        Control::new("Broker", &["broker", "page_size"], "page size", Spelling::Text).or("default"),
    );
    all.push(Control::new("Broker", &["broker", "down"], "restart", Spelling::Spans).or(NO_SPANS));
    all
}

fn traffic_controls(root: &Table) -> Vec<Control> {
    let mut all =
        vec![Control::new("Traffic", &["traffic"], "all traffic, times", Spelling::Number).or("1")];
    for name in &keys::names(root, "producer") {
        let rate = ["producer", name, "rate"];
        if keys::find(root, &rate).is_some() {
            all.push(Control::new("Traffic", &rate, &format!("rate of {name}"), Spelling::Text));
        }
    }
    all
}

fn queue_controls(root: &Table, design: &str) -> Vec<Control> {
    let mut all = vec![Control::new("Queues", &["design", design], design, Spelling::Layout)];
    if keys::find(root, &["design", design, "by"]).is_some() {
        let buckets = ["design", design, "buckets"];
        all.push(
            Control::new("Queues", &buckets, "number of queues", Spelling::Number).or("one each"),
        );
    }
    all
}

fn consumer_controls(root: &Table, name: &str) -> Vec<Control> {
    let stated = |key| keys::find(root, &["consumer", name, key]);
    let control = |key, label, spelling| Control {
        title: name.to_owned(),
        ..Control::new("Consumers", &["consumer", name, key], label, spelling)
    };
    let mut all = vec![control("count", "instances", Spelling::Number).or("1")];
    if stated("concurrency").is_some() {
        all.push(control("concurrency", "concurrency", Spelling::Text));
    }
    all.push(control("prefetch", "prefetch", Spelling::Text).or("default"));
    if let Some(label) = spelling::service_label(stated("service")) {
        all.push(control("service", label, Spelling::Service).or("0s"));
    }
    all.push(control("offline", "outage", Spelling::Spans).or(NO_SPANS));
    all
}

impl Control {
    fn new(section: &'static str, keys: &[&str], label: &str, spelling: Spelling) -> Self {
        let keys = keys.iter().map(|&key| key.to_owned()).collect();
        Self {
            section,
            title: String::new(),
            keys,
            label: visible(label),
            placeholder: "",
            spelling,
        }
    }

    /// Gives it the text to show while it is empty.
    fn or(self, placeholder: &'static str) -> Self {
        Self { placeholder, ..self }
    }
    fn key(&self) -> String {
        key_path::join(&self.keys)
    }

    /// Where `design` would have its own value. `None` for a key that designs do not override.
    fn override_in(&self, design: &str) -> Option<Vec<String>> {
        let overridable = matches!(self.keys[0].as_str(), "producer" | "consumer" | "broker");
        overridable.then(|| [&["design".to_owned(), design.to_owned()], &self.keys[..]].concat())
    }

    /// The keys to write, so that the value holds in `design`, or else in every design.
    fn places(&self, root: &Table, design: Option<&str>) -> Vec<Vec<String>> {
        if let Some(own) = design.and_then(|design| self.override_in(design)) {
            return vec![own];
        }
        let mut places = vec![self.keys.clone()];
        for design in designs(root) {
            places.extend(self.override_in(&design).filter(|own| keys::find(root, own).is_some()));
        }
        places
    }

    fn value_in<'a>(&self, root: &'a Table, design: &str) -> Option<&'a Value> {
        let own = self.override_in(design).and_then(|own| keys::find(root, &own));
        own.or(keys::find(root, &self.keys))
    }

    fn shown(&self, root: &Table, design: Option<&str>) -> Shown {
        let names = design.map_or_else(|| designs(root), |only| vec![only.to_owned()]);
        let value = self.value_in(root, &names[0]);
        let differs = names.iter().any(|name| self.value_in(root, name) != value);
        let text = if differs { String::new() } else { self.spelling.text(value) };
        Shown {
            key: self.key(),
            label: self.label.clone(),
            placeholder: if differs { "varies" } else { self.placeholder },
            is_number: self.spelling == Spelling::Number,
            choices: self.spelling.choices(root, &text),
            value: text,
        }
    }
}
