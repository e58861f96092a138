//! Finds the keys that a scenario sets to no effect: the broker lacks them, or nothing in the
//! scenario is what they act on.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use crate::data::header;
use crate::format::listed;
use crate::scenario::field::Field;
use crate::scenario::tables::broker::Matching;
use crate::scenario::tables::consumer::Consumer;
use crate::scenario::tables::design::{Design, Kind, Layout, Routing};
use crate::scenario::tables::producer::{Producer, Source};
use crate::scenario::tables::trouble::TroubleKind;
use crate::scenario::tree::Node;

/// A sentence names so many keys, and counts the rest.
const MAX_NAMED: usize = 6;

/// What some keys act on.
struct Need {
    keys: &'static [&'static str],
    /// To follow "without".
    what: &'static str,
    is_met: fn(&Scope) -> bool,
}

const NEEDS: [Need; 12] = [
    Need { keys: &["async"], what: "persistent messages", is_met: |it| it.has_waiting_sends() },
    Need { keys: &["store_limit"], what: "persistent messages", is_met: |it| it.uses_store() },
    Need {
        keys: &["fan_out_writes"],
        what: "persistent messages that the broker copies",
        is_met: |it| it.has_persistent() && it.has_copies_by_broker(),
    },
    Need {
        keys: &["redelivery", "max_redeliveries", "redelivery_delay", "redelivery_backoff"],
        what: "failures, such as `stress` and `advise` add",
        is_met: |it| it.consumers().iter().any(|consumer| it.may_redeliver_to(consumer)),
    },
    Need { keys: &["expired"], what: "a `ttl`", is_met: |it| it.has_expiry() },
    Need {
        keys: &["max_groups", "group_rebalance"],
        what: "message groups",
        is_met: |it| it.may_set(header::GROUP_ID),
    },
    Need { keys: &["prioritized"], what: "different priorities", is_met: |it| it.has_priorities() },
    Need {
        keys: &["durable", "shared", "topic_prefetch", "durable_prefetch"],
        what: "a topic",
        is_met: |it| it.reads(Kind::Topic),
    },
    Need {
        keys: &["pending_limit"],
        what: "a topic",
        is_met: |it| it.reads(Kind::Topic) || it.design.broker.matching == Matching::Cursor,
    },
    Need { keys: &["exclusive", "priority"], what: "a queue", is_met: |it| it.reads_queue() },
    Need {
        keys: &["replies"],
        what: "a `reply`",
        is_met: |it| it.producers.iter().any(|producer| producer.reply.is_some()),
    },
    Need {
        keys: &["fan_out", "routing", "take_turns"],
        what: "several destinations to choose from",
        is_met: |it| !matches!(it.design.layout, Layout::Single | Layout::VirtualTopic { .. }),
    },
];

/// The clients of one design on which a table's keys could act.
#[derive(Clone)]
struct Scope<'a> {
    design: &'a Design,
    producers: &'a [Producer],
    /// Indices into the design's consumers.
    consumers: Range<usize>,
}

/// A sentence for each reason. `root` is what the `designs` were read from.
pub(super) fn keys(designs: &[Design], root: &Node) -> Vec<String> {
    let tables = Tables::of(root);
    let mut survey = Survey::default();
    for design in designs {
        survey.add_design(design, &tables);
    }
    survey.sentences()
}

/// The tables of the file by their kind and name, which a search would find too slowly among thousands.
struct Tables<'a> {
    root: &'a Node,
    named: HashMap<(&'a str, &'a str), &'a Node>,
}

impl<'a> Tables<'a> {
    fn of(root: &'a Node) -> Self {
        let mut named = HashMap::new();
        for kind in ["design", "producer", "consumer"] {
            for table in root.members(kind) {
                named.extend(table.name().map(|name| ((kind, name), table)));
            }
        }
        Self { root, named }
    }

    fn design(&self, design: &Design) -> Option<&'a Node> {
        self.named.get(&("design", &design.name)).copied()
    }

    /// The table of a producer or consumer, and what `design` changes in it.
    fn client(&self, kind: &'a str, name: &str, design: &Design) -> [Option<&'a Node>; 2] {
        let overrides = self.design(design).and_then(|table| table.get(kind)?.get(name));
        [self.named.get(&(kind, name)).copied(), overrides]
    }
}

/// Each key is known by the words that name it.
#[derive(Default)]
struct Survey {
    /// What a key acts on, unless some design has that. Designs share their clients and their broker.
    missing: IndexMap<String, Option<&'static str>>,
    /// By profile.
    ignored: IndexMap<String, IndexSet<String>>,
}

impl Survey {
    fn add_design(&mut self, design: &Design, tables: &Tables) {
        let all =
            Scope { design, producers: &design.producers, consumers: 0..design.consumers.len() };
        let own = tables.design(design);
        let brokers = [Some(tables.root), own].map(|table| table?.get("broker"));
        self.add(&brokers, &all, &|key| format!("`broker.{key}`"));
        self.add(&[own], &all, &|key| format!("`{key}` of design `{}`", design.name));
        for destination in own.map_or(&[][..], |table| table.members("destination")) {
            let name = destination.name().unwrap_or_default();
            self.add(&[Some(destination)], &all, &|key| format!("`{key}` of destination `{name}`"));
        }
        for (index, consumer) in design.consumers.iter().enumerate() {
            let scope = Scope { consumers: index..index + 1, ..all.clone() };
            let own = tables.client("consumer", &consumer.table, design);
            self.add(&own, &scope, &|key| format!("`{key}` of consumer `{}`", consumer.table));
            if let Some(part) = &consumer.part {
                let path = part.key_path(&consumer.table, "");
                let own = own.map(|table| table?.get_path(&path[2..4]));
                self.add(&own, &scope, &|key| format!("`{key}` of consumer `{}`", consumer.name));
            }
        }
        for producer in &design.producers {
            let scope = Scope { producers: std::slice::from_ref(producer), ..all.clone() };
            for field in asking(&tables.client("producer", &producer.name, design)) {
                // A producer's `priority` is not a consumer's.
                if field.key != "priority" && !is_off(field) {
                    let label = format!("`{}` of producer `{}`", field.key, producer.name);
                    self.add_need(field.key, &scope, label);
                }
            }
        }
    }

    fn add(&mut self, tables: &[Option<&Node>], scope: &Scope, label: &dyn Fn(&str) -> String) {
        let broker = &scope.design.broker;
        for field in asking(tables) {
            if broker.lacks.ignores(field) {
                self.ignored.entry(broker.profile.clone()).or_default().insert(label(field.key));
            } else if !is_off(field) {
                self.add_need(field.key, scope, label(field.key));
            }
        }
    }

    fn add_need(&mut self, key: &str, scope: &Scope, label: String) {
        let Some(need) = NEEDS.iter().find(|need| need.keys.contains(&key)) else { return };
        let missing = self.missing.entry(label).or_insert(Some(need.what));
        if missing.is_some() && (need.is_met)(scope) {
            *missing = None;
        }
    }

    fn sentences(self) -> Vec<String> {
        let mut by_need = IndexMap::<&str, Vec<String>>::new();
        for (label, missing) in self.missing {
            if let Some(what) = missing {
                by_need.entry(what).or_default().push(label);
            }
        }
        let mut sentences = Vec::new();
        for (profile, labels) in self.ignored {
            let has_prefetch = labels.iter().any(|label| label.contains("prefetch`"));
            let hint = if has_prefetch { " Its clients know no prefetch above 1." } else { "" };
            let labels = listed(labels, MAX_NAMED);
            sentences.push(format!("Ignored, as `{profile}` has no such setting: {labels}.{hint}"));
        }
        for (what, labels) in by_need {
            let labels = listed(labels, MAX_NAMED);
            sentences.push(format!("No effect without {what}: {labels}."));
        }
        sentences
    }
}

/// The keys that hold, of `tables` that each override the one before. To lift a limit asks for nothing.
fn asking<'a>(tables: &[Option<&'a Node>]) -> Vec<Field<'a>> {
    let mut fields = IndexMap::new();
    for (key, node) in tables.iter().flatten().flat_map(|table| table.entries()) {
        fields.insert(key, Field::plain(key, node));
    }
    fields.into_values().filter(|field| !field.is_word("unlimited")).collect()
}

fn is_off(field: Field) -> bool {
    matches!(field.flag(), Ok(false))
}

impl Scope<'_> {
    fn consumers(&self) -> &[Consumer] {
        &self.design.consumers[self.consumers.clone()]
    }

    /// A crash costs a try too, and a send that is refused fails the service.
    fn may_redeliver_to(&self, consumer: &Consumer) -> bool {
        consumer.can_fail()
            || consumer.troubles.has(TroubleKind::Crashed)
            || !self.design.senders_of(consumer).is_empty()
    }

    /// The columns of a trace are not known yet.
    fn may_set(&self, header: &str) -> bool {
        self.producers.iter().any(|producer| {
            matches!(producer.source, Source::Trace(_)) || producer.properties.contains_key(header)
        })
    }

    fn has_persistent(&self) -> bool {
        self.producers.iter().any(|it| it.persistent) || self.may_set(header::DELIVERY_MODE)
    }

    fn has_waiting_sends(&self) -> bool {
        self.has_persistent() || self.design.broker.sends_wait
    }

    /// Classic stores even the dead letters that were not persistent.
    fn uses_store(&self) -> bool {
        let keeps_all =
            |index| self.design.read_by(index).iter().any(|it| it.1.dead_letter_non_persistent);
        let is_classic = self.design.broker.matching == Matching::Window;
        self.has_persistent() || (is_classic && self.consumers.clone().any(keeps_all))
    }

    fn has_copies_by_broker(&self) -> bool {
        (self.design.fan_out && self.design.routing == Routing::Broker)
            || self.consumers.clone().any(|index| self.design.shares_by_virtual_topic(index))
    }

    fn has_expiry(&self) -> bool {
        let expires = |it: &Producer| it.ttl.or(it.reply.and_then(|reply| reply.ttl)).is_some();
        self.producers.iter().any(expires)
    }

    fn has_priorities(&self) -> bool {
        self.producers.iter().any(|producer| producer.priority != self.producers[0].priority)
            || self.may_set(header::PRIORITY)
    }

    fn reads(&self, kind: Kind) -> bool {
        self.consumers.clone().any(|index| self.design.reads(index, kind))
    }

    fn reads_queue(&self) -> bool {
        self.reads(Kind::Queue)
            || self.consumers.clone().any(|index| self.design.shares_by_virtual_topic(index))
    }
}
