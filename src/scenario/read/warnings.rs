//! Warnings on settings that are valid, but have no effect or were very likely meant otherwise.

use indexmap::IndexSet;

use super::coherence::{may_be_set, suggest_property};
use super::unused;
use crate::engine::{SimTime, Span};
use crate::scenario::Resource;
use crate::scenario::metric::MetricUnit;
use crate::scenario::tables::broker::{DestinationSettings, Matching};
use crate::scenario::tables::consumer::Consumer;
use crate::scenario::tables::design::Design;
use crate::scenario::tables::distribution::{Distribution, Service};
use crate::scenario::tables::generator::Values;
use crate::scenario::tables::objective::{Deadline, Objective};
use crate::scenario::tables::producer::Producer;
use crate::scenario::tables::top_level::Scenario;
use crate::scenario::tables::trouble::TroubleKind;
use crate::scenario::tree::Node;
use crate::scenario::units::format_duration;
use crate::selector::Value;

const GROUP_ID: &str = "JMSXGroupID";
/// The names that a broker or a selector gives a meaning to.
const RESERVED: [&str; 5] =
    [GROUP_ID, "JMSPriority", "JMSDeliveryMode", "JMSType", "JMSCorrelationID"];

/// A sentence for each warning. `root` is what `scenario` was read from.
pub(super) fn warnings(scenario: &Scenario, root: &Node) -> Vec<String> {
    let mut warnings = Warnings::default();
    warnings.rates_in_millions(root);
    for design in &scenario.designs {
        for producer in &design.producers {
            warnings.mistaken_properties(producer);
        }
        for (index, consumer) in design.consumers.iter().enumerate() {
            warnings.unknown_properties_in_fails(consumer, &design.producers);
            warnings.lengthened_redelivery_delay(design, index);
        }
        warnings.ring_on_every_queue(design);
        warnings.routing_by_producers_instead(design);
        warnings.unused_resources(design);
        if !scenario.length_is_auto {
            warnings.events_after_the_end(design, SimTime::START + scenario.duration);
            warnings.times_longer_than_the_run(design, scenario.duration);
        }
    }
    warnings.sentences.extend(unused::keys(&scenario.designs, root));
    warnings.long_warmup(scenario);
    for objective in &scenario.objectives {
        match objective.deadline {
            Some(_) if scenario.length_is_auto => {}
            Some(deadline) => warnings.deadline_longer_than_the_run(deadline, scenario.duration),
            None => warnings.percentage_for_a_share(objective),
        }
    }
    warnings.sentences.into_iter().collect()
}

/// Each method adds the warnings of one kind. Designs share their clients, so repeats are dropped.
#[derive(Default)]
struct Warnings {
    sentences: IndexSet<String>,
}

impl Warnings {
    fn add(&mut self, sentence: String) {
        self.sentences.insert(sentence);
    }

    fn routing_by_producers_instead(&mut self, design: &Design) {
        if design.lacks_router {
            self.add(format!(
                "In design `{}` the producers route, as the router of `{}` cannot block them when one \
                 destination is full. For the broker to route, set `when_full` to \"reject\", or to \
                 \"spool\" without `max_depth`.",
                design.name, design.broker.profile
            ));
        }
    }

    /// Units ignore case, so `5m/s` is five million a second.
    fn rates_in_millions(&mut self, node: &Node) {
        for item in node.items() {
            self.rates_in_millions(item);
        }
        for (key, child) in node.entries() {
            if key == "rate"
                && let Some(text) = child.as_text()
                && let Some((count, _)) = text.split_once('/')
                && let Some(count) = count.trim().strip_suffix('m')
            {
                self.add(format!(
                    "`rate = \"{text}\"` is read as {count} million. \
                     Write `M` for that, or `{count}/min` for {count} a minute."
                ));
            }
            if key != "properties" {
                self.rates_in_millions(child);
            }
        }
    }

    /// A header's name in the wrong case, or `{name}` where only `each` has placeholders.
    fn mistaken_properties(&mut self, producer: &Producer) {
        for (name, generator) in &producer.properties {
            let subject = format!("`{name}` of producer `{}`", producer.name);
            if let Some(reserved) = RESERVED.iter().find(|header| header.eq_ignore_ascii_case(name))
                && reserved != name
            {
                self.add(format!(
                    "{subject} is an ordinary property: the broker knows only `{reserved}`."
                ));
            } else if let Values::Constant(Value::Text(text)) = &generator.values
                && let Some((_, after_brace)) = text.split_once('{')
                && let Some((other, _)) = after_brace.split_once('}')
                && (name == GROUP_ID || producer.properties.contains_key(other))
            {
                self.add(format!(
                    "{subject} is the same text, `{text}`, in every message. \
                     To copy a property, write `{{ from = \"{other}\" }}`."
                ));
            }
        }
    }

    fn unknown_properties_in_fails(&mut self, consumer: &Consumer, producers: &[Producer]) {
        let Some(fails) = &consumer.fails else { return };
        for name in fails.identifiers() {
            if !may_be_set(name, producers) {
                let hint = suggest_property(name, producers);
                self.add(format!(
                    "`fails` of consumer `{}` reads `{name}`, which no producer sets ({hint}).",
                    consumer.name
                ));
            }
        }
    }

    fn lengthened_redelivery_delay(&mut self, design: &Design, index: usize) {
        let consumer = &design.consumers[index];
        for (_, settings) in design.read_by(index) {
            let delay = consumer.redelivery_policy(settings).delay;
            let unbounded = DestinationSettings { least_broker_delay: Span::ZERO, ..*settings };
            if consumer.redelivery_policy(&unbounded).delay < delay {
                self.add(format!(
                    "`redelivery_delay` of consumer `{}` is read as {}, the least that the broker of `{}` can serve.",
                    consumer.table,
                    format_duration(delay),
                    design.broker.profile
                ));
            }
        }
    }

    /// On Classic the same key bounds only the subscribers of a topic.
    fn ring_on_every_queue(&mut self, design: &Design) {
        if design.broker.matching == Matching::Cursor
            && let Some(limit) = design.broker.destination.pending_limit
        {
            self.add(format!(
            "On `{}`, `broker.pending_limit` makes a ring of every queue, the dead-letter queue \
             too: beyond {limit} messages it drops the oldest.",
            design.broker.profile
        ));
        }
    }

    fn unused_resources(&mut self, design: &Design) {
        for Resource { name, .. } in &design.resources {
            if !design.consumers.iter().any(|consumer| consumer.uses.as_ref() == Some(name)) {
                self.add(format!("In `{}` no consumer `uses` the resource `{name}`.", design.name));
            }
        }
    }

    fn events_after_the_end(&mut self, design: &Design, end: SimTime) {
        let mut check = |key: &str, table: &str, name: &str, at: SimTime| {
            if at >= end {
                let at = format_duration(at.since_start());
                let end = format_duration(end.since_start());
                self.add(format!(
                    "`{key}` of {table} `{name}` comes at {at}, but the run ends at {end}. So it \
                     counts for the verdict, and not in the figures."
                ));
            }
        };
        if let Some(first) = design.broker.down.first() {
            check("down", "broker", &design.broker.profile, first.start);
        }
        for resource in &design.resources {
            if let Some(first) = resource.troubles.all().first() {
                check("slow", "resource", &resource.name, first.during.start);
            }
        }
        for producer in &design.producers {
            check("start", "producer", &producer.name, producer.start);
        }
        for consumer in &design.consumers {
            check("start", "consumer", &consumer.name, consumer.start);
            if let Some(rolling) = consumer.rolling {
                check("rolling", "consumer", &consumer.name, rolling.at);
            }
            for kind in TroubleKind::ALL {
                if let Some(first) = consumer.troubles.of(kind).first() {
                    check(kind.key(), "consumer", &consumer.name, first.during.start);
                }
            }
        }
    }

    /// Such a time is most likely in the wrong unit, as `5m` for `5ms`.
    fn times_longer_than_the_run(&mut self, design: &Design, run: Span) {
        let mut check = |key: &str, name: &str, time: Span| {
            if time >= run {
                let time = format_duration(time);
                let run = format_duration(run);
                self.add(format!("{key} `{name}` is {time}, but the whole run takes {run}."));
            }
        };
        for producer in &design.producers {
            check("`delay` of producer", &producer.name, producer.delay);
        }
        for consumer in &design.consumers {
            if let Service::Drawn(
                Distribution::Constant(mean) | Distribution::Exponential { mean },
            ) = consumer.service
            {
                check("`service` of consumer", &consumer.name, Span::from_nanos_f64(mean));
            }
        }
    }

    /// The warm-up leaves less than a hundredth of the run.
    fn long_warmup(&mut self, scenario: &Scenario) {
        let measured = scenario.duration - scenario.warmup;
        if measured * 100 < scenario.duration {
            let measured = format_duration(measured);
            self.add(format!("`warmup` leaves only {measured} of the run to measure."));
        }
    }

    fn deadline_longer_than_the_run(&mut self, deadline: Deadline, run: Span) {
        let setting = match deadline.every {
            _ if deadline.within >= run => {
                format!("within = \"{}\"", format_duration(deadline.within))
            }
            Some(every) if every >= run => format!("every = \"{}\"", format_duration(every)),
            _ => return,
        };
        let run = format_duration(run);
        self.add(format!("An objective has `{setting}`, but the whole run takes {run}."));
    }

    fn percentage_for_a_share(&mut self, objective: &Objective) {
        let metric = &objective.metric;
        let is_wait = matches!(metric.figure()[..], [.., "waits"] | [.., "waits", _]);
        if !is_wait && metric.unit() != MetricUnit::Utilization {
            return;
        }
        let (key, bound) = match (objective.max, objective.min) {
            (Some(max), _) if max > 1.0 => ("max", max),
            (_, Some(min)) if min > 1.0 => ("min", min),
            _ => return,
        };
        self.add(format!(
            "The objective on `{}` has `{key} = {bound}`, \
             but that figure is a share from 0 to 1: {bound}% is {}.",
            objective.written,
            bound / 100.0
        ));
    }
}

#[cfg(test)]
mod tests {
    use crate::ScenarioFile;

    fn warnings(changes: &str) -> Vec<String> {
        let text = "duration = '10s'\ndesign = [{ name = 'd' }]\nconsumer = [{ name = 'c' }]\n\
            producer = [{ name = 'p', rate = '1/s', properties.tenant = 1 }]";
        let mut file = ScenarioFile::from_toml(text, "a.toml").unwrap();
        for (key, value) in changes.split("; ").filter_map(|change| change.split_once('=')) {
            file.set(key, value).unwrap();
        }
        file.check().unwrap().warnings
    }

    #[test]
    fn a_warning_names_the_likely_mistake() {
        let cases = [
            ("producer.p.rate=5m/s", "5 million"),
            ("consumer.c.fails=tennant = 1", "did you mean `tenant`"),
            ("objective=[{ metric = 'broker.cpu_utilization', max = 80 }]", "80% is 0.8"),
            ("objective=[{ within = '1s', every = '1h' }]", "`every = \"1h\"`"),
            ("producer.p.start=1min", "`start` of producer `p`"),
            ("consumer.c.offline=[['10s', '20s']]", "`offline` of consumer `c`"),
            ("consumer.c.service=5m", "`service` of consumer `c` is 5min"),
            ("producer.p.delay=1h", "`delay` of producer `p`"),
            ("warmup=9.99s", "only 10ms"),
            ("broker.down=[['10s', '20s']]", "`down` of broker"),
            ("consumer.c.rolling={ at = '1min', each = '1s' }", "`rolling` of consumer `c`"),
            ("resource=[{ name = 'db', slots = 1 }]", "no consumer `uses` the resource `db`"),
            ("broker.profile=artemis; broker.pending_limit=5", "a ring of every queue"),
            ("broker.pending_limit=5", "without a topic: `broker.pending_limit`"),
            ("consumer.c.durable=true", "without a topic: `durable` of consumer `c`"),
            ("consumer.c.exclusive=true; design.d.kind=topic", "without a queue"),
            ("design.d.replies=temporary", "without a `reply`"),
            ("design.d.fan_out=true", "several destinations"),
            ("producer.p.async=true", "without persistent messages: `async` of producer `p`"),
            ("broker.store_limit=1KiB", "without persistent messages"),
            ("broker.fan_out_writes=shared", "that the broker copies"),
            ("consumer.c.redelivery_delay=5s; broker.max_redeliveries=2", "without failures"),
            (
                "consumer.c.failure_rate=0.1; broker.redelivery=broker; broker.redelivery_delay=5ms",
                "is read as 1s",
            ),
            ("broker.max_groups=2", "without message groups"),
            ("broker.expired=discard", "without a `ttl`"),
            ("broker.max_depth=5", "`activemq` has no such setting: `broker.max_depth`"),
            ("producer.p.properties.JMSXGroupId=a", "knows only `JMSXGroupID`"),
            ("producer.p.properties.JMSXGroupID='{tenant}'", "from = \"tenant\""),
        ];
        for (changes, expected) in cases {
            assert!(
                matches!(&warnings(changes)[..], [warning] if warning.contains(expected)),
                "{changes}: {:?}",
                warnings(changes)
            );
        }
    }

    #[test]
    fn a_key_that_some_design_uses_gets_no_warning() {
        let both =
            "consumer.c.durable=true; design=[{ name = 'q' }, { name = 't', kind = 'topic' }]";
        for changes in [both, "producer.p.rate=5/m", "producer.p.rate=1M/s"] {
            assert_eq!(warnings(changes), [""; 0], "{changes}");
        }
    }

    #[test]
    fn the_name_of_a_consumer_does_not_make_its_figures_shares() {
        let changes =
            "consumer.c.name=waits; objective=[{ metric = 'consumers.waits.consumed', min = 80 }]";
        assert_eq!(warnings(changes), [""; 0]);
    }
}
