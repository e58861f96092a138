//! `[[design]]` and `[[design.destination]]`. `read` applies the overrides and the layout.

use std::ops::Range;

use super::after::Trigger;
use super::broker::{BROKER, BrokerSettings, DestinationSettings, PER_DESTINATION};
use super::consumer::{CONSUMER_OVERRIDE, Consumer};
use super::producer::{PRODUCER_OVERRIDE, Producer};
use super::resource::{RESOURCE_OVERRIDE, Resource};
use super::trouble::Trouble;
use crate::engine::{SimTime, Span};
use crate::scenario::declare::{keys, table, words};
use crate::scenario::field::{Field, Fields};
use crate::scenario::shape::Shape::{
    Constant, Either, Flag, Limit, List, Map, Named, Table, Text, Whole, Word,
};
use crate::scenario::shape::{Key, NAME, Section, Worded};
use crate::scenario::tree::{Data, Node, Origin};
use crate::selector::{Selector, Value};

pub(in crate::scenario) static DESIGN: Section =
    Section::new("[[design]]", &[NAME, SPLITTING, VIRTUAL_TOPIC, DESIGN_KEYS])
        .with_rivals(&["layout", "destination"])
        .requiring(&["name"]);

table! {
    /// A design with its overrides and the profile already applied.
    #[derive(Clone, Debug)]
    pub(crate) struct Design {
        pub name: String,
        pub producers: Vec<Producer> = clients.producers,
        /// The enabled consumers, in file order.
        pub consumers: Vec<Consumer> = clients.consumers,
        pub resources: Vec<Resource> = clients.resources,
/// Whether it turns off a consumer of the scenario, or changes what one wants.
        pub narrows_consumers: bool = narrows_consumers(fields),
        /// Whether producers route although the broker was asked to, as its router cannot block them.
        pub lacks_router: bool = false,
        /// The headers and properties that the scenario's objectives read.
        pub judged_properties: Vec<String> = Vec::new(),
    }

    pub(in crate::scenario) fn read(
        fields: Fields, name: String, kind: Kind, layout: Layout, broker: BrokerSettings,
        clients: Clients
    );

    static DESIGN_KEYS = {
        /// The kind of its destinations. Default: queue.
        kind: Word(Kind::WORDS) => Kind;
        /// Which destinations there are. Default: single.
        layout: Word(LayoutWord::WORDS) => Layout;
        /// Who picks a message's destination. Default: producer.
        routing: Word(Routing::WORDS) => Routing = or(Routing::Producer, Field::word);
        /// Send to every destination that accepts a message, not just the first.
        fan_out: Flag => bool = or(false, Field::flag);
        /// The destinations that accept a message take turns, as Artemis's anycast queues do. Default: false.
        take_turns: Flag => bool = or(false, Field::flag);
        /// Where replies go. Default: selector.
        replies: Word(Replies::WORDS) => Replies = or(Replies::Selector, Field::word);
        /// Destinations one by one, in place of `layout`.
        destination: Named(&DESTINATION);
        /// Broker keys changed for this design alone.
        broker: Table(&BROKER) => BrokerSettings;
        /// Producer keys changed for this design, by name.
        producer: Map(&Table(&PRODUCER_OVERRIDE));
        /// Consumer keys changed for this design, by name.
        consumer: Map(&Table(&CONSUMER_OVERRIDE));
        /// Resource keys changed for this design, by name.
        resource: Map(&Table(&RESOURCE_OVERRIDE));
    }
}

/// The applications around a design's broker.
pub(in crate::scenario) struct Clients {
    pub producers: Vec<Producer>,
    pub consumers: Vec<Consumer>,
    pub resources: Vec<Resource>,
}

fn narrows_consumers(design: Fields) -> bool {
    let Some(overrides) = design.get("consumer") else { return false };
    for (_, consumer) in overrides.node.entries() {
        for (key, value) in consumer.entries() {
            let narrows = match key.as_str() {
                "enabled" => matches!(Field::plain(key, value).flag(), Ok(false)),
                "selector" | "each" => true,
                _ => false,
            };
            if narrows {
                return true;
            }
        }
    }
    false
}

impl Design {
    /// Whether the consumer at `index` reads the queue of a virtual topic in place of each topic, as its
    /// broker has no shared subscriptions.
    pub(crate) fn shares_by_virtual_topic(&self, index: usize) -> bool {
        self.consumers[index].shared
            && self.broker.lacks.shared_subscriptions()
            && self.reads(index, Kind::Topic)
    }

    /// Whether one of several destinations can block a producer while another would not.
    pub(in crate::scenario) fn blocks_by_destination(&self) -> bool {
        let all = match &self.layout {
            Layout::Single => Vec::new(),
            Layout::Listed(listed) if listed.len() == 1 => Vec::new(),
            Layout::Listed(listed) => listed.iter().map(|it| &it.settings).collect(),
            _ => vec![&self.broker.destination],
        };
        let blocking = all.iter().filter(|settings| settings.can_block()).count();
        blocking > 0 && (blocking < all.len() || all.iter().any(|settings| settings.has_limit()))
    }

    /// The span of each thing that goes wrong with a consumer, a resource or the broker.
    pub fn troubles(&self) -> Vec<Range<SimTime>> {
        let of_consumers = self.consumers.iter().map(|consumer| &consumer.troubles);
        let listed = of_consumers.chain(self.resources.iter().map(|resource| &resource.troubles));
        let mut spans = Vec::from_iter(listed.flat_map(|it| it.all()).map(|it| it.during.clone()));
        spans.extend(self.consumers.iter().filter_map(Consumer::deployment));
        spans.extend(
            self.broker.outages().into_iter().map(|outage| outage.stopped..outage.reconnected),
        );
        spans
    }

    /// Whether any consumer sends.
    pub fn has_chains(&self) -> bool {
        self.producers.iter().any(|producer| producer.after().is_some())
    }

    /// The indices of the producers that send as `consumer` ends a service.
    pub fn senders_of(&self, consumer: &Consumer) -> Vec<usize> {
        let follows = |index: &usize| {
            self.producers[*index].after().is_some_and(|after| after.consumer == consumer.table)
        };
        (0..self.producers.len()).filter(follows).collect()
    }

    /// The most of its failures that `consumer` catches, to send a message in their place.
    pub fn share_caught_by(&self, consumer: &Consumer) -> f64 {
        let senders = self.senders_of(consumer).into_iter();
        let afters = senders.filter_map(|sender| self.producers[sender].after());
        afters.filter(|after| after.on == Trigger::Failure).map(|it| it.share).fold(0.0, f64::max)
    }

    /// The index of the resource that `consumer` uses.
    pub fn resource_of(&self, consumer: &Consumer) -> Option<usize> {
        self.resources.iter().position(|resource| Some(&resource.name) == consumer.uses.as_ref())
    }

    /// Whether any client waits for a batch to fill.
    pub(crate) fn has_batches(&self) -> bool {
        self.consumers.iter().any(|consumer| consumer.batch > 1)
            || self.producers.iter().any(|producer| producer.batch > Some(1))
    }

    /// What changes in the course of a run, as a name and a key. `None` where traffic is steady.
    pub fn change_over_time(&self) -> Option<(&str, &'static str)> {
        for producer in &self.producers {
            if let Some(key) = producer.changing_key() {
                return Some((&producer.name, key));
            }
        }
        for consumer in &self.consumers {
            if let Some(key) = consumer.changing_key() {
                return Some((&consumer.name, key));
            }
        }
        for resource in &self.resources {
            let lasts_the_run = |slow: &Trouble| slow.during == (SimTime::START..SimTime::NEVER);
            if !resource.troubles.all().iter().all(lasts_the_run) {
                return Some((&resource.name, "slow"));
            }
        }
        (!self.broker.down.is_empty()).then_some(("broker", "down"))
    }

    /// The values that a split gives a destination each.
    pub fn values_apart(&self) -> &[Value] {
        if let Layout::Split { apart, .. } = &self.layout { apart } else { &[] }
    }

    /// The kind and settings of each destination that the consumer at `index` may read.
    pub fn read_by(&self, index: usize) -> Vec<(Kind, &DestinationSettings)> {
        let Layout::Listed(listed) = &self.layout else {
            return vec![(self.kind, &self.broker.destination)];
        };
        let mut read = Vec::new();
        for destination in listed {
            if destination.consumers.binary_search(&index).is_ok() {
                read.push((destination.kind, &destination.settings));
            }
        }
        read
    }

    /// Whether the consumer at `index` may read a destination of this `kind`.
    pub fn reads(&self, index: usize, kind: Kind) -> bool {
        self.read_by(index).iter().any(|&(read, _)| read == kind)
    }

    /// Whether a client can give up on a reply that then stays in a shared queue.
    pub fn strands_late_replies(&self) -> bool {
        let mut replies = self.producers.iter().filter_map(|producer| producer.reply);
        self.replies == Replies::Selector && replies.any(|reply| reply.timeout != Span::FOREVER)
    }

    /// How many messages a subscription of `consumer` may hold. Pulling one at a time behaves as 1.
    pub fn prefetch(&self, consumer: &Consumer, kind: Kind) -> u32 {
        let broker = &self.broker;
        if broker.consumer_window == Some(0) {
            return 1;
        }
        let default = match kind {
            Kind::Queue => broker.queue_prefetch,
            Kind::Topic if consumer.durable => broker.durable_prefetch,
            Kind::Topic => broker.topic_prefetch,
        };
        consumer.prefetch.or(default).unwrap_or(u32::MAX).max(1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Queue,
    Topic,
}

words!(Kind { "queue" => Queue, "topic" => Topic });

impl Kind {
    /// As scenarios, STOMP addresses and sentences spell it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::Topic => "topic",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Layout {
    Single,
    PerConsumer,
    /// With values `apart`, there is one property in `by`, and there are `buckets` for the others.
    Split {
        by: Vec<String>,
        buckets: Option<u32>,
        assign: Assign,
        apart: Vec<Value>,
    },
    VirtualTopic {
        selector_aware: bool,
    },
    Listed(Vec<ListedDestination>),
}

/// How the combinations of a split get their buckets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Assign {
    Turn,
    Hash,
}

words!(Assign { "turn" => Turn, "hash" => Hash });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::scenario) enum LayoutWord {
    Single,
    PerConsumer,
    Split,
    VirtualTopic,
}

words!(LayoutWord {
    "single" => Single, "per-consumer" => PerConsumer, "split" => Split, "virtual-topic" => VirtualTopic
});

/// The keys that apply only with `layout = "virtual-topic"`.
pub(in crate::scenario) static VIRTUAL_TOPIC: &[Key] = keys! {
    /// With `virtual-topic`: a queue gets only what a consumer that is connected selects. Default: false.
    selector_aware: Flag;
};

/// The keys that apply only with `layout = "split"`.
pub(in crate::scenario) static SPLITTING: &[Key] = keys! {
    /// With `split`: the properties that pick the destination.
    by: Either(&List(&Text), &Text);
    /// With `split`: how many destinations share the combinations.
    buckets: Limit(&Whole);
    /// With `buckets`: whether combinations are dealt in turn or hashed. Default: turn.
    assign: Word(Assign::WORDS);
    /// With `split` by one property: these values get a destination each, and the others share the `buckets`.
    apart: List(&Constant);
};

pub(in crate::scenario) static DESTINATION: Section = Section::new(
    "[[design.destination]]",
    &[
        NAME,
        keys! {
            /// Queue or topic. Default: the design's.
            kind: Word(Kind::WORDS);
            /// A selector for the messages that are sent here. Default: all.
            accepts: Text;
            /// The names of the consumers that read it.
            consumers: Either(&List(&Text), &Text);
        },
        PER_DESTINATION,
    ],
)
.requiring(&["name"]);

/// A `[[design.destination]]`.
#[derive(Clone, Debug)]
pub(crate) struct ListedDestination {
    pub name: String,
    pub kind: Kind,
    pub accepts: Option<Selector>,
    /// Indices into [`Design::consumers`], in ascending order.
    pub consumers: Vec<usize>,
    pub settings: DestinationSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Routing {
    Producer,
    Broker,
}

words!(Routing { "producer" => Producer, "broker" => Broker });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Replies {
    Selector,
    PerClient,
    Temporary,
}

words!(Replies { "selector" => Selector, "per-client" => PerClient, "temporary" => Temporary });

/// The design of a file that has none.
pub(in crate::scenario) fn default_design(origin: &Origin) -> Node {
    let name = Node::new(Data::Text("single".into()), origin);
    Node::new(Data::Table([("name".into(), name)].into()), origin)
}
