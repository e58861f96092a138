//! Consumers and designs for a broker's composite destinations, and traffic that their filters match.

use indexmap::{IndexMap, IndexSet};

use super::configured::{add_destination, shared_with_dead_letters};
use super::draft::{Consumer, Design, Draft, guessed_service, kind_line};
use super::example;
use super::recorded::Recording;
use super::sheet::{Line, toml_list};
use crate::data::header;
use crate::scenario::{Kind, MAX_NUMBER};
use crate::selector::reason::{Reasoner, Set, visit_comparisons};
use crate::selector::{Selector, Value};
use crate::text::toml_string;
use crate::vendor::config::{Composite, Config, Target};

/// What may be spent on finding out whether filters overlap. Past it, they are taken to.
const REASONING_WORK: usize = 200_000;
/// Instances enough for the example's traffic, even if one target gets all of it.
const EXAMPLE_COUNT: u32 = 3;
/// The headers that a producer can give any value that a filter mentions.
const FREE_HEADERS: [&str; 3] = [header::TYPE, header::CORRELATION_ID, header::GROUP_ID];

/// Replaces the proposed consumers by one for each target. The first composite is compared with
/// one destination and selectors.
pub(super) fn fill(draft: &mut Draft, config: &Config, recording: Option<&Recording>) {
    let composites = &config.composites;
    let Some(first) = composites.first() else { return };
    let mut filters = Vec::new();
    for composite in composites {
        for target in &composite.targets {
            filters.extend(&target.filter);
        }
    }
    match recording {
        Some(recording) => note_absent_columns(draft, &filters, recording),
        None => invent_traffic(draft, &filters),
    }
    draft.about_consumers =
        "A consumer for each destination that a composite forwards to, with its \
        filter as the selector. Put your own counts and service times here."
            .to_owned();
    draft.clear_consumers();

    let first_readers = add_readers(draft, first, recording, true);
    draft.add_design(with_selectors(first, draft));
    draft.add_design(as_configured(first, &first_readers, config, draft));
    for composite in &composites[1..] {
        let readers = add_readers(draft, composite, recording, false);
        let mut design = as_configured(composite, &readers, config, draft);
        design.about += " It has consumers of its own, so look at it alone, with --design.";
        design.set_enabled(&first_readers, false);
        design.set_enabled(&readers, true);
        draft.add_design(design);
    }
}

/// Adds a consumer for each target, and returns their names.
fn add_readers(
    draft: &mut Draft,
    composite: &Composite,
    recording: Option<&Recording>,
    enabled: bool,
) -> Vec<String> {
    let mut names = Vec::new();
    for target in &composite.targets {
        let name = &target.destination.name;
        let selector = target.filter.as_ref().map(Selector::source);
        let consumer = match recording {
            Some(recording) => recording.consumer(name, selector, 1.0),
            None => Consumer::selecting(name, EXAMPLE_COUNT, selector, guessed_service()),
        };
        names.push(draft.add_consumer(Consumer { enabled, ..consumer }));
    }
    names
}

fn as_configured(
    composite: &Composite,
    readers: &[String],
    config: &Config,
    draft: &Draft,
) -> Design {
    let takes_turns = !composite.copies && may_overlap(&composite.targets);
    let rule = if composite.copies {
        "copies a message to every destination"
    } else {
        "gives a message to one destination"
    };
    let about =
        format!("`{}` as configured: the broker {rule} whose filter it passes.", composite.name);
    let mut lines = vec![Line::text("routing", "broker"), Line::toml("fan_out", composite.copies)];
    if takes_turns {
        lines.push(Line::toml("take_turns", true));
    }
    let mut design = Design::new(&composite.name, &about, lines);
    design.broker = shared_with_dead_letters(composite, config);
    for (target, name) in composite.targets.iter().zip(readers) {
        let reader = draft.consumers.iter().find(|consumer| consumer.name == *name);
        add_destination(
            &mut design,
            &target.destination,
            target.filter.as_ref(),
            reader.as_slice(),
        );
    }
    design
}

fn with_selectors(composite: &Composite, draft: &Draft) -> Design {
    if !composite.copies || !may_overlap(&composite.targets) {
        return example::one_queue();
    }
    let about = "The same consumers on one destination, with selectors. It is a topic, because a \
        message can pass more than one filter.";
    let mut design = Design::new("selectors", about, vec![kind_line(Kind::Topic)]);
    for consumer in draft.enabled_consumers() {
        design.share(consumer);
    }
    design
}

fn may_overlap(targets: &[Target]) -> bool {
    let mut reasoner = Reasoner::new([], REASONING_WORK);
    let mut sets = Vec::new();
    for target in targets {
        sets.push(reasoner.selected(target.filter.as_ref()));
    }
    !matches!(reasoner.sets.shared_and_union(&sets), Ok((Set::NONE, _)))
}

fn note_absent_columns(draft: &mut Draft, filters: &[&Selector], recording: &Recording) {
    let names: IndexSet<_> = filters.iter().copied().flat_map(Selector::identifiers).collect();
    for name in names {
        if !name.starts_with("JMS") && !recording.has_column(name) {
            let fact = format!("no column `{name}`, though a filter of the broker reads it");
            draft.producers[0].facts.push(fact);
        }
    }
}

/// Gives each property the values that the filters mention, and a number its neighbours too.
fn invent_traffic(draft: &mut Draft, filters: &[&Selector]) {
    let mut properties = IndexMap::<&str, IndexSet<String>>::new();
    for filter in filters {
        let is_equality = !filter.source().contains(['<', '>']);
        visit_comparisons(filter, &mut |name, value| {
            if !name.starts_with("JMS") || FREE_HEADERS.contains(&name) {
                properties.entry(name).or_default().extend(toml_samples(&value, is_equality));
            }
        });
    }
    let producer = &mut draft.producers[0];
    producer.about =
        "Made-up traffic, with the values that the broker's filters mention. Put your \
        own here, or add `--trace` to `brokersim init`."
            .to_owned();
    producer.properties.clear();
    for (name, values) in properties {
        if !values.is_empty() {
            let choice = format!("{{ choice = {} }}", toml_list(&Vec::from_iter(values)));
            producer.properties.push(Line::toml(name, choice));
        }
    }
}

/// Values that try out a comparison with `value`.
fn toml_samples(value: &Value, is_equality: bool) -> Vec<String> {
    let steps: &[i8] = if is_equality { &[0] } else { &[-1, 0, 1] };
    match *value {
        Value::Text(ref text) => vec![toml_string(text)],
        Value::Bool(_) => vec!["true".to_owned(), "false".to_owned()],
        Value::Long(whole) => {
            steps.iter().map(|&step| whole.saturating_add(step.into()).to_string()).collect()
        }
        Value::Double(real) if real.abs() <= MAX_NUMBER => {
            steps.iter().map(|&step| format!("{:?}", real + f64::from(step))).collect()
        }
        Value::Double(_) | Value::Null => Vec::new(),
    }
}
