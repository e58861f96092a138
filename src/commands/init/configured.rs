//! A broker's configuration as `[broker]`, and as designs for the destinations with other policies.

use super::draft::{Consumer, Design, Draft, kind_line, unique};
use super::sheet::{Basis, Line, toml_figure};
use crate::scenario::Kind;
use crate::selector::Selector;
use crate::text::toml_string;
use crate::traffic::topology::Copying;
use crate::vendor::config::{Composite, Config, Configured, Setting, VirtualTopic};

/// The table of a scenario that has a setting's key.
#[derive(PartialEq, Eq)]
enum Owner {
    Broker,
    Producer,
    Consumer,
}

impl Owner {
    fn of(setting: &Setting) -> Self {
        match setting.key {
            "ttl" => Self::Producer,
            "exclusive" => Self::Consumer,
            _ => Self::Broker,
        }
    }
}

pub(super) fn fill(draft: &mut Draft, config: &Config) {
    let file = &config.file_name;
    draft.set_make(config.make, &format!("it supplies what {file} leaves at its default"));
    draft.objective.clear();
    let of_broker = config.settings.iter().filter(|setting| Owner::of(setting) == Owner::Broker);
    draft.broker.extend(of_broker.map(line));
    for topic in &config.virtual_topics {
        draft.add_design(virtual_topic(topic, draft));
    }
    for destination in &config.exceptions {
        let noun = destination.kind.noun();
        let name = &destination.name;
        let about = format!("The same consumers on one {noun}, under the policy for `{name}`.");
        let mut design = Design::new(&format!("{noun} {name}"), &about, Vec::new());
        add_destination(&mut design, destination, None, &draft.enabled_consumers());
        draft.add_design(design);
    }
    draft.add_endnote(&format!("Left open by {file}:"), &config.warnings);
    draft.add_endnote(&format!("Not used from {file}:"), &config.unused);
}

/// Gives the clients what the broker imposes on those that do not say.
pub(super) fn fill_clients(draft: &mut Draft, config: &Config) {
    for setting in &config.settings {
        let tables: Vec<_> = match Owner::of(setting) {
            Owner::Broker => continue,
            Owner::Producer => draft.producers.iter_mut().map(|it| &mut it.lines).collect(),
            Owner::Consumer => draft.consumers.iter_mut().map(|it| &mut it.lines).collect(),
        };
        for lines in tables {
            add_unless_stated(lines, line(setting));
        }
    }
}

/// The dead-letter queue has the settings of a design's broker, so that gets those which the queue
/// shares with all of the `composite`'s targets.
pub(super) fn shared_with_dead_letters(composite: &Composite, config: &Config) -> Vec<Line> {
    let mut lines = Vec::new();
    for setting in config.dead_letters.iter().filter(|it| Owner::of(it) == Owner::Broker) {
        let is_same = |other: &Setting| other.key == setting.key && other.value == setting.value;
        if composite.targets.iter().all(|target| target.destination.changes.iter().any(is_same)) {
            lines.push(line(setting));
        }
    }
    lines
}

fn add_unless_stated(lines: &mut Vec<Line>, line: Line) {
    if lines.iter().all(|stated| stated.key != line.key) {
        lines.push(line);
    }
}

fn virtual_topic(topic: &VirtualTopic, draft: &Draft) -> Design {
    let name = &topic.name;
    let about = format!("The same consumers, each on its queue of the virtual topic `{name}`.");
    let mut design = Design::new(&format!("virtual topic {name}"), &about, Vec::new());
    let consumers = draft.enabled_consumers();
    if topic.copying == Copying::Selected {
        design.lines.push(kind_line(Kind::Topic));
        for consumer in &consumers {
            let shared = Line::toml("shared", true)
                .remark("its queue has what it selects, even while it is away");
            design.change(&consumer.name, shared);
        }
    } else {
        design.lines.push(Line::text("layout", "virtual-topic"));
        design.lines.push(Line::toml("selector_aware", topic.copying == Copying::SelectedNow));
    }
    for setting in &topic.changes {
        match Owner::of(setting) {
            Owner::Consumer => {
                consumers.iter().for_each(|it| design.change(&it.name, line(setting)))
            }
            Owner::Broker | Owner::Producer => design.broker.push(line(setting)),
        }
    }
    design
}

/// Describes the routes, and the policies that are not that of `[broker]`.
pub(super) fn destinations(config: &Config) -> Vec<String> {
    let mut items = Vec::new();
    for composite in &config.composites {
        for target in &composite.targets {
            let filter = match &target.filter {
                Some(filter) => format!(" `{}`", filter.source()),
                None => String::new(),
            };
            let destination = describe(&target.destination);
            items.push(format!("`{}` forwards{filter} to {destination}", composite.name));
        }
    }
    items.extend(config.exceptions.iter().map(describe));
    items
}

fn describe(destination: &Configured) -> String {
    let mut text = format!("{} `{}`", destination.kind.noun(), destination.name);
    for setting in &destination.changes {
        text += &format!(", {} = {}", setting.key, toml_figure(setting.value));
    }
    text
}

fn line(setting: &Setting) -> Line {
    Line::figure(setting.key, setting.value).marked(Basis::Read, &setting.source)
}

pub(super) fn add_destination(
    design: &mut Design,
    destination: &Configured,
    accepts: Option<&Selector>,
    readers: &[&Consumer],
) {
    let mut lines = vec![kind_line(destination.kind)];
    if let Some(filter) = accepts {
        lines.push(Line::text("accepts", filter.source()));
    }
    let names: Vec<_> = readers.iter().map(|reader| toml_string(&reader.name)).collect();
    lines.push(Line::list("consumers", &names));

    // A scenario states a prefetch for the whole broker or for a consumer, not for a destination.
    let mut prefetch = None;
    for setting in &destination.changes {
        if Owner::of(setting) == Owner::Producer {
            add_unless_stated(&mut design.producers, line(setting));
        } else if Owner::of(setting) == Owner::Consumer {
            readers.iter().for_each(|reader| design.change(&reader.name, line(setting)));
        } else if !setting.key.ends_with("_prefetch") {
            lines.push(line(setting));
        } else if setting.key != "durable_prefetch" && prefetch.is_none() {
            let line = Line::figure("prefetch", setting.value);
            prefetch = Some(line.marked(Basis::Read, &setting.source));
        }
    }
    for reader in readers {
        // As on the broker, a consumer that asks for a prefetch keeps it.
        if let Some(prefetch) = &prefetch
            && reader.lines.iter().all(|line| line.key != "prefetch")
        {
            design.change(&reader.name, prefetch.clone());
        }
        if destination.kind == Kind::Topic {
            design.share(reader);
        }
    }
    let name = unique(&destination.name, &Vec::from_iter(design.destinations.keys()));
    design.destinations.insert(name, lines);
}
