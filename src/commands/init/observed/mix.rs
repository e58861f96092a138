//! The properties of the messages that a destination gets and holds, as generators.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::invent::{self, is_valid};
use super::shares::Shares;
use super::{POISON, Period, poison_share};
use crate::commands::init::sheet::{Basis, Line, rounded, toml_list};
use crate::commands::inspect::{Inspected, Reader, Sorted, State};
use crate::data::header::{CORRELATION_ID, DELIVERY_MODE, GROUP_ID, PRIORITY, TYPE};
use crate::order::Order;
use crate::text::toml_string;

/// The most values that are kept for one selector, where selectors read one property.
const MAX_VALUES: usize = 20;
/// The most combinations that are kept where they read several, as each takes a producer of its own.
const MAX_COMBINATIONS: usize = 3;
/// More groups than this spread the messages no differently.
const MAX_GROUPS: u64 = 100;
/// The headers that a producer sets. The others are the broker's.
const PRODUCER_HEADERS: [&str; 5] = [TYPE, CORRELATION_ID, PRIORITY, DELIVERY_MODE, GROUP_ID];

pub(super) struct Mix {
    /// The properties that selectors read.
    names: Vec<String>,
    arriving: Vec<Part>,
    waiting: Vec<Part>,
    basis: Basis,
    why: &'static str,
    /// Generators for the headers that decide the order of delivery.
    headers: Vec<Line>,
}

/// Messages that have the same values of some properties.
#[derive(Clone)]
struct Part {
    values: Vec<Json>,
    /// The part's size, relative to that of other parts.
    weight: f64,
}

/// What one producer sends.
pub(super) struct Stream {
    pub share: f64,
    pub properties: Vec<Line>,
}

impl Mix {
    pub fn of(inspected: &Inspected, period: &Period) -> Self {
        let mut names = Vec::new();
        for name in inspected.coverage.names() {
            if !name.starts_with("JMS") || PRODUCER_HEADERS.contains(&name) {
                names.push(name.to_owned());
            }
        }
        let shares = Shares::of(inspected, period);
        let mut is_guess = shares.is_guess;
        let mut arriving = Vec::new();
        let mut waiting = Vec::new();
        for class in 0..=shares.unwanted() {
            let browsed =
                inspected.browsed.iter().filter(|message| shares.class_of(message) == class);
            let mut parts = commonest(&Vec::from_iter(browsed), &names);
            parts.truncate(if names.len() == 1 { MAX_VALUES } else { MAX_COMBINATIONS });
            let has_messages = shares.arriving[class] + shares.waiting[class] > 0.0;
            if parts.is_empty() && has_messages && !names.is_empty() {
                let invented = invent::message(&inspected.coverage, class);
                parts = commonest(invented.as_ref().as_slice(), &names);
                is_guess |= class == shares.unwanted();
            }
            let total = total_weight(&parts);
            for Part { values, weight } in parts {
                let share = weight / total;
                arriving
                    .push(Part { values: values.clone(), weight: shares.arriving[class] * share });
                waiting.push(Part { values, weight: shares.waiting[class] * share });
            }
        }
        let mut basis = Basis::Inferred;
        let why = if !inspected.browsed.is_empty() {
            "values from the browse, shares from that and the consumers' counts"
        } else if is_guess {
            basis = Basis::Guessed;
            "only a browse shows what the stuck messages are"
        } else {
            "values that the selectors take, in the shares of their consumers' counts"
        };
        let mut headers = delivery_headers(inspected, &names);
        headers.extend(poison_share(&inspected.flow).map(poison_line));
        Self { names, arriving, waiting, basis, why, headers }
    }

    pub fn arriving(&self) -> Vec<Stream> {
        self.streams(self.arriving.clone())
    }

    pub fn waiting(&self) -> Vec<Stream> {
        self.streams(self.waiting.clone())
    }

    /// One producer will do for one property. For more, independent draws would make combinations
    /// that never occur, so each part gets its own.
    fn streams(&self, mut parts: Vec<Part>) -> Vec<Stream> {
        if parts.iter().all(|part| part.weight <= 0.0) {
            for part in &mut parts {
                part.weight = 1.0;
            }
        }
        parts.retain(|part| part.weight > 0.0);
        if self.names.len() <= 1 || parts.len() <= 1 {
            return vec![self.stream(1.0, &parts)];
        }
        let total = total_weight(&parts);
        let mut streams = Vec::new();
        for part in parts {
            streams.push(self.stream(part.weight / total, &[part]));
        }
        streams
    }

    fn stream(&self, share: f64, parts: &[Part]) -> Stream {
        let mut properties = Vec::new();
        for (index, name) in self.names.iter().enumerate() {
            if let Some(generator) = generator(parts, index) {
                properties.push(Line::toml(name, generator).marked(self.basis, self.why));
            }
        }
        properties.extend_from_slice(&self.headers);
        Stream { share, properties }
    }
}

fn total_weight(parts: &[Part]) -> f64 {
    parts.iter().map(|part| part.weight).sum()
}

/// Counts `messages` by their values of `names`, the commonest first.
fn commonest(messages: &[&Sorted], names: &[String]) -> Vec<Part> {
    let mut counts = IndexMap::<Vec<Json>, u32>::new();
    for message in messages {
        let mut values = Vec::new();
        for name in names {
            values.push(message.properties.get(name).cloned().unwrap_or_default());
        }
        *counts.entry(values).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.order_by_key(|&(_, count)| Reverse(count));
    counts.into_iter().map(|(values, count)| Part { values, weight: count.into() }).collect()
}

/// The groups and priorities of the browsed messages, unless a selector reads them. No other
/// property has a bearing on the scenario, and its values may be private.
fn delivery_headers(inspected: &Inspected, selected: &[String]) -> Vec<Line> {
    let browsed = Vec::from_iter(&inspected.browsed);
    let mut lines = Vec::new();
    if !selected.contains(&PRIORITY.to_owned()) {
        lines.extend(priority_line(&browsed));
    }
    if !selected.contains(&GROUP_ID.to_owned()) {
        lines.extend(group_line(&browsed).or_else(|| counted_groups_line(inspected)));
    }
    lines
}

fn priority_line(browsed: &[&Sorted]) -> Option<Line> {
    let parts = commonest(browsed, &[PRIORITY.to_owned()]);
    if parts.len() < 2 || !parts.iter().all(|part| is_valid(PRIORITY, &part.values[0])) {
        return None;
    }
    let line = Line::toml(PRIORITY, generator(&parts, 0)?);
    Some(line.marked(Basis::Inferred, "as among the browsed messages"))
}

/// A group is often named after a customer or an account, and only its share matters.
fn group_line(browsed: &[&Sorted]) -> Option<Line> {
    let mut parts = commonest(browsed, &[GROUP_ID.to_owned()]);
    let mut number = 0;
    for part in &mut parts {
        if !part.values[0].is_null() {
            number += 1;
            part.values[0] = format!("group-{number}").into();
        }
    }
    let line = Line::toml(GROUP_ID, generator(&parts, 0)?);
    Some(line.marked(Basis::Inferred, "the groups of the browsed messages, renamed"))
}

/// Without a browse: groups alike, and one more with what its owner is given beyond its equals.
fn counted_groups_line(inspected: &Inspected) -> Option<Line> {
    let flow = &inspected.flow;
    let groups = flow.now.groups.min(MAX_GROUPS);
    let given = Vec::from_iter(flow.readers.iter().filter_map(Reader::given));
    let total: u64 = given.iter().sum();
    let mut hot_share = 0.0;
    if inspected.state() == State::HotGroup && total > 0 {
        let most = *given.iter().max()?;
        let usual = (total - most) as f64 / (given.len() - 1) as f64;
        hot_share = (most as f64 - usual) / total as f64;
    }
    let mut parts = Vec::new();
    for number in 1..=groups {
        let own = if number == 1 { hot_share } else { 0.0 };
        let weight = own + (1.0 - hot_share) / groups as f64;
        parts.push(Part { values: vec![format!("group-{number}").into()], weight });
    }
    let line = Line::toml(GROUP_ID, generator(&parts, 0)?);
    Some(
        line.marked(
            Basis::Inferred,
            "from the broker's count of groups, and what their owners got",
        ),
    )
}

fn poison_line(share: f64) -> Line {
    let weights = [share, 1.0 - share].map(|share| rounded(100.0 * share).to_string());
    let generator = format!("{{ choice = [true, false], weights = {} }}", toml_list(&weights));
    Line::toml(POISON, generator).marked(Basis::Inferred, "the share that was dead-lettered")
}

/// The generator, in TOML, of the property at `index` of the parts. `None` if no message has it.
fn generator(parts: &[Part], index: usize) -> Option<String> {
    let mut weights = IndexMap::<&Json, f64>::new();
    for part in parts {
        *weights.entry(&part.values[index]).or_default() += part.weight;
    }
    let total: f64 = weights.values().sum();
    let missing = weights.shift_remove(&Json::Null);
    let mut values = Vec::new();
    let mut percents = Vec::new();
    for (value, weight) in weights {
        values.push(match value {
            Json::String(text) => toml_string(text),
            other => other.to_string(),
        });
        percents.push(rounded(100.0 * weight / total).to_string());
    }
    if values.is_empty() || (values.len() == 1 && missing.is_none()) {
        return values.pop();
    }
    let mut keys = format!("choice = {}, weights = {}", toml_list(&values), toml_list(&percents));
    if let Some(weight) = missing {
        // A share that is rounded to 1 would leave no message with the property.
        keys += &format!(", missing = {:?}", rounded(weight / total).min(0.999));
    }
    Some(format!("{{ {keys} }}"))
}
