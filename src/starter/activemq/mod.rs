//! The settings of an ActiveMQ Classic broker, from its activemq.xml.

mod destinations;
pub(super) mod policy;
mod wildcard;
mod xml;

use std::path::Path;

pub(super) use self::destinations::{Composite, Target, kind_line};
use self::destinations::{Destination, Policies};
use self::policy::{Surroundings, send_fails, size_limit};
use self::xml::{Element, Xml};
use super::draft::{Design, Draft};
use super::sheet::Line;
use crate::Result;

/// A fragment of a configuration has to hold one of these.
const KNOWN: [&str; 5] =
    ["policyEntry", "systemUsage", "compositeQueue", "compositeTopic", "virtualTopic"];

/// Elements that are not read, though they change results, and what to do about each.
const ELEMENT_ADVICE: [(&str, &str); 7] = [
    ("import", "other files are not read"),
    ("networkConnectors", "networks of brokers are not modelled"),
    (
        "virtualTopic",
        "the file does not name its consumers' queues; state them as a design with `fan_out = true`",
    ),
    (
        "redeliveryPlugin",
        "only the client's redelivery is modelled: `max_redeliveries` and `redelivery_delay`",
    ),
    ("redeliveryPolicy", "set `max_redeliveries` and `redelivery_delay` to what the clients use"),
    ("prefetchPolicy", "set each consumer's `prefetch` to what its client uses"),
    ("tempUsage", "the disk for spooled messages has no limit in the model"),
];

/// The same for attributes, with their element.
const ATTRIBUTE_ADVICE: [(&str, &str, &str); 4] = [
    (
        "memoryUsage",
        "percentOfJvmHeap",
        "the heap's size is not in this file; set `total_memory` to that share of -Xmx",
    ),
    (
        "storeUsage",
        "percentLimit",
        "the disk's size is not in this file; set `store_limit` to that share of it",
    ),
    (
        "policyEntry",
        "allConsumersExclusiveByDefault",
        "for true, set `exclusive = true` on each consumer",
    ),
    ("broker", "persistent", "for false, leave `persistent = false` on each producer"),
];

pub(super) struct Config {
    file_name: String,
    /// For `[broker]`.
    settings: Vec<Line>,
    pub composites: Vec<Composite>,
    /// Destinations whose policy is not that of `[broker]`.
    exceptions: Vec<Destination>,
    pub unused: Vec<String>,
}

impl Config {
    pub fn open(path: &Path) -> Result<Self> {
        let text = xml::read(path)?;
        let xml = Xml::parse(&text, path)?;
        let broker = find_broker(xml.root())?;
        let mut settings = [threads(broker)?, limits(broker)?].concat();
        let policies = Policies::read(broker, surroundings(broker)?)?;
        settings.extend_from_slice(policies.base.lines());
        let composites = policies.composites(broker)?;
        advise(xml.root());
        let exceptions = policies.exceptions(&composites);
        let file_name = path.file_name().unwrap_or_default().display().to_string();
        Ok(Self { file_name, settings, composites, exceptions, unused: xml.unused() })
    }

    pub fn fill(&self, draft: &mut Draft) {
        draft.broker[0].remark =
            format!("it supplies what {} leaves at its default", self.file_name);
        draft.objective = None;
        draft.broker.extend_from_slice(&self.settings);
        for destination in &self.exceptions {
            let (noun, name) = (destination.kind.noun(), &destination.name);
            let about =
                format!("The same consumers on one {noun}, under the policy entry for `{name}`.");
            let mut design = Design::new(&format!("{noun} {name}"), about, []);
            destination.add_to(&mut design, None, draft.consumers.iter().filter(|it| it.enabled));
            draft.add_design(design);
        }
        if !self.unused.is_empty() {
            draft.unused =
                Some((format!("Not used from {}:", self.file_name), self.unused.clone()));
        }
    }

    pub fn taken(&self) -> Vec<String> {
        let assignment = |line: &Line| format!("{} = {}", line.key, line.value);
        let policy = |destination: &Destination| {
            let changes =
                destination.changes().iter().map(|line| format!(", {}", assignment(line)));
            format!(
                "{} `{}`{}",
                destination.kind.noun(),
                destination.name,
                String::from_iter(changes)
            )
        };
        let route = |composite: &Composite, target: &Target| {
            let filter = target.filter.as_ref().map(|it| format!(" `{}`", it.source()));
            format!(
                "`{}` forwards{} to {}",
                composite.name,
                filter.unwrap_or_default(),
                policy(&target.destination)
            )
        };
        let mut taken: Vec<_> =
            self.settings.iter().map(|it| format!("{} ({})", assignment(it), it.remark)).collect();
        taken.extend(
            self.composites.iter().flat_map(|it| it.targets.iter().map(|target| route(it, target))),
        );
        taken.extend(self.exceptions.iter().map(policy));
        taken
    }
}

/// The first `<broker>`, or the root of a fragment such as the manual prints.
fn find_broker(root: Element) -> Result<Element> {
    let is_fragment = || root.descendants().any(|element| KNOWN.contains(&element.name()));
    let Some(broker) = root.all("broker").next().or_else(|| is_fragment().then_some(root)) else {
        let error = root
            .error("this is not an ActiveMQ Classic configuration: it has no <broker>".to_owned());
        return Err(match root.all("core").next() {
            Some(_) => error
                .help("for Artemis, run `init` without --from, and set `profile = \"artemis\"`"),
            None => error.help("it is usually conf/activemq.xml"),
        });
    };
    broker.mark_used();
    Ok(broker)
}

fn threads(broker: Element) -> Result<Vec<Line>> {
    let factory = broker.bean("taskRunnerFactory");
    let mut lines = Vec::new();
    // A factory of the user's own replaces the one that the broker's attribute configures.
    if let Some(setting) = factory.unwrap_or(broker).get("dedicatedTaskRunner")
        && setting.flag()?
    {
        lines.push(Line::text("threads", "per-destination").remark(setting.source()));
    } else if let Some(setting) = factory.and_then(|factory| factory.get("maxThreadPoolSize"))
        && let Some(size) = setting.whole_in(1..=1_000_000)?
    {
        lines.push(Line::toml("threads", size).remark(setting.source()));
    }
    if let Some(setting) = broker.get("advisorySupport")
        && !setting.flag()?
    {
        let remark = format!("{}: no advisory topic beside each", setting.source());
        lines.push(Line::toml("threads_per_destination", 1).remark(remark));
    }
    Ok(lines)
}

fn limits(broker: Element) -> Result<Vec<Line>> {
    let limit = |(tag, key)| {
        let setting = broker.bean("systemUsage")?.bean(tag)?.get("limit")?;
        Some(size_limit(key, setting).map(|line| line.remark(setting.source())))
    };
    [("memoryUsage", "total_memory"), ("storeUsage", "store_limit")]
        .into_iter()
        .filter_map(limit)
        .collect()
}

fn surroundings(broker: Element) -> Result<Surroundings> {
    let mut surroundings = Surroundings::default();
    if let Some(usage) = broker.bean("systemUsage") {
        surroundings.send_fails = send_fails(usage)?;
    }
    if let Some(plugin) = broker.bean("discardingDLQBrokerPlugin") {
        plugin.mark_used();
        if plugin.flag("dropAll", true)? {
            surroundings.discarding = Some(plugin);
        } else {
            plugin.set_aside("set `expired = \"discard\"` on the destinations that it covers");
        }
    }
    Ok(surroundings)
}

fn advise(root: Element) {
    for (tag, advice) in ELEMENT_ADVICE {
        root.all(tag)
            .filter(|element| !element.is_inside(tag))
            .for_each(|element| element.set_aside(advice));
    }
    for (tag, attribute, advice) in ATTRIBUTE_ADVICE {
        root.all(tag)
            .filter_map(|element| element.get(attribute))
            .for_each(|setting| setting.set_aside(advice));
    }
    root.all("broker").skip(1).for_each(|other| other.set_aside("only the first broker is read"));
}
