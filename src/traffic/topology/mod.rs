//! A design as destinations, the routes into them and the consumers that read them.

mod address;
mod axis;
mod builder;
mod filters;
mod grid;
mod hash;
mod interest;
mod split;
#[cfg(test)]
mod tests;
mod turns;
mod virtual_topic;

pub(crate) use self::address::fit_one_address;
use self::builder::Builder;
pub(crate) use self::filters::filters;
use self::grid::{Buckets, Grid};
pub(crate) use self::hash::plain;
pub(crate) use self::interest::Interest;
pub(crate) use self::turns::Turns;
use self::virtual_topic::Forwarding;
pub(crate) use self::virtual_topic::{Copying, VirtualQueue};
use super::workload::Workload;
use crate::Result;
use crate::scenario::{
    Consumer, Design, DestinationSettings, Kind, Layout, Limits, ListedDestination,
    RedeliveryPolicy, Routing,
};
use crate::selector::reason::{Bounded, Reasoner, Set};
use crate::selector::{Selector, SelectorIndex, Value};

/// The budget for proving that routing rules imply selectors. Once it is spent, selectors are kept.
const REASONING_WORK: usize = 2_000_000;

#[derive(Debug)]
pub(crate) struct Topology {
    /// In the order in which a router tries their rules.
    pub destinations: Vec<Destination>,
    router: Router,
    /// For each destination of the router. It is empty unless some topic has to be a virtual one.
    forwardings: Vec<Option<Forwarding>>,
    fan_out: bool,
    take_turns: bool,
    /// The queues of one address do. A divert, or a producer, knows nothing of consumers.
    turns_prefer_consumers: bool,
    routing: Routing,
    /// Whether the rules are the user's own, and not the consumers' selectors.
    is_listed: bool,
}

/// What a router did with one message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Routed {
    /// How many rules a router that tried them in turn would have evaluated.
    pub rules: u32,
    /// False where every group that wants the message is sure to read a destination that it enters.
    pub may_pass_by: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Destination {
    pub name: String,
    pub kind: Kind,
    pub settings: DestinationSettings,
    /// What it accepts, for people: a selector, or a few words for a large bucket. `None` for all.
    pub rule: Option<String>,
    pub virtual_queue: Option<VirtualQueue>,
    /// In the order in which they subscribe.
    pub readers: Vec<Reader>,
}

impl Destination {
    /// The consumer behind each of its readers.
    pub fn consumers<'a>(&self, design: &'a Design) -> Vec<&'a Consumer> {
        self.readers.iter().map(|reader| &design.consumers[reader.consumer]).collect()
    }

    /// The redelivery policy of each of its consumers that can fail.
    pub fn redeliveries(&self, design: &Design) -> Vec<RedeliveryPolicy> {
        let mut policies = Vec::new();
        for consumer in self.consumers(design) {
            if consumer.can_fail() {
                policies.push(consumer.redelivery_policy(&self.settings));
            }
        }
        policies
    }

    pub fn has_exclusive_reader(&self, design: &Design) -> bool {
        self.kind == Kind::Queue && self.consumers(design).iter().any(|consumer| consumer.exclusive)
    }
}

/// A consumer group on one destination.
#[derive(Clone, Debug)]
pub(crate) struct Reader {
    /// An index into the design's consumers.
    pub consumer: usize,
    /// An index into that consumer's groups.
    pub group: usize,
    /// `None` where the group has no selector, or the routing rule implies it.
    pub selector: Option<Selector>,
}

/// One consumer group of a design.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GroupKey {
    /// An index into the design's consumers.
    pub consumer: usize,
    /// An index into that consumer's groups.
    pub group: usize,
}

impl Reader {
    pub fn key(&self) -> GroupKey {
        GroupKey { consumer: self.consumer, group: self.group }
    }
}

#[derive(Debug)]
enum Router {
    Single,
    /// One rule for each destination.
    Rules {
        rules: Vec<Option<Selector>>,
        index: SelectorIndex,
    },
    Split(Grid),
}

impl Topology {
    /// # Errors
    /// If a split has no finite list of values, or the design passes one of `limits`.
    pub fn new(design: &Design, workload: &Workload, limits: &Limits) -> Result<Self> {
        let mut builder = Builder::new(design, limits);
        let router = match &design.layout {
            Layout::Single => single(&mut builder)?,
            Layout::PerConsumer => Router::by_rules(per_consumer(&mut builder)?, workload),
            Layout::Listed(destinations) => {
                Router::by_rules(listed(&mut builder, destinations)?, workload)
            }
            Layout::VirtualTopic { selector_aware } => {
                Router::by_rules(virtual_topic::lay_out(&mut builder, *selector_aware)?, workload)
            }
            Layout::Split { by, buckets, assign, apart } => {
                let buckets = buckets.map(|count| Buckets { count, assign: *assign, apart });
                let grid = Grid::new(by, buckets, workload, limits)?;
                split::lay_out(&mut builder, &grid)?;
                Router::Split(grid)
            }
        };
        builder.check_parts()?;
        let forwardings =
            virtual_topic::replace_shared_subscriptions(&mut builder, workload.schema())?;
        let destinations = builder.finish();
        Ok(Self {
            turns_prefer_consumers: design.take_turns
                && design.routing == Routing::Broker
                && fit_one_address(design, &destinations),
            destinations,
            router,
            routing: if forwardings.is_empty() { design.routing } else { Routing::Broker },
            forwardings,
            fan_out: design.fan_out,
            take_turns: design.take_turns,
            is_listed: matches!(design.layout, Layout::Listed(_)),
        })
    }

    /// Replaces the contents of `out` with the destinations that a message enters. Where those take
    /// turns it gives all that accept the message, for [`Turns`] to choose from. The queue of a virtual
    /// topic is among them whether or not it [receives](VirtualQueue::receives_at) just then.
    #[inline(always)]
    pub fn route(&self, row: &[Value], out: &mut Vec<u32>) -> Routed {
        out.clear();
        match &self.router {
            Router::Single => out.push(0),
            Router::Rules { index, .. } => index.matching(row, out),
            Router::Split(grid) => out.extend(grid.destination(row)),
        }
        let all_rules = self.destinations.len() as u32;
        let routed = match out.first() {
            Some(_) if matches!(self.router, Router::Single) => {
                Routed { rules: 0, may_pass_by: false }
            }
            Some(_) if self.take_turns => Routed { rules: all_rules, may_pass_by: false },
            Some(&first) if !self.fan_out => {
                let may_pass_by = self.is_listed || out.len() > 1;
                out.truncate(1);
                Routed { rules: first + 1, may_pass_by }
            }
            _ => Routed { rules: all_rules, may_pass_by: self.is_listed },
        };
        if !self.forwardings.is_empty() {
            virtual_topic::forward(&self.forwardings, row, out);
        }
        routed
    }

    /// For a split: each combination of values in order, with its destination.
    pub fn routing_table(&self) -> Vec<(Vec<&Value>, usize)> {
        let Router::Split(grid) = &self.router else { return Vec::new() };
        let row =
            |combination| (grid.values_of(combination), grid.destination_of(combination) as usize);
        (0..grid.combinations).map(row).collect()
    }

    /// Whether [`Self::route`] looks at a message at all.
    pub fn routes(&self) -> bool {
        !matches!(self.router, Router::Single) || !self.forwardings.is_empty()
    }

    /// Who picks a message's destinations.
    pub fn routing(&self) -> Routing {
        self.routing
    }

    /// Whether one message can enter several destinations.
    pub fn makes_copies(&self) -> bool {
        self.fan_out || !self.forwardings.is_empty()
    }

    pub fn takes_turns(&self) -> bool {
        self.take_turns
    }

    pub fn has_virtual_topic(&self) -> bool {
        self.destinations.last().is_some_and(|destination| destination.virtual_queue.is_some())
    }

    /// For each destination, the messages that [`Self::route`] sends to it.
    ///
    /// `reasoner` tests the properties of a split first, and in their order.
    pub fn entering(&self, reasoner: &mut Reasoner) -> Bounded<Vec<Set>> {
        let mut sets = match &self.router {
            Router::Single => vec![Set::ALL],
            Router::Split(grid) => grid.entering(reasoner)?,
            Router::Rules { rules, .. } => {
                let mut sets: Vec<_> =
                    rules.iter().map(|rule| reasoner.selected(rule.as_ref())).collect();
                if !self.fan_out && !self.take_turns {
                    reasoner.sets.keep_first_claims(&mut sets)?;
                }
                sets
            }
        };
        virtual_topic::add_entering(&self.forwardings, &self.destinations, &mut sets, reasoner)?;
        Ok(sets)
    }
}

impl Router {
    fn by_rules(rules: Vec<Option<Selector>>, workload: &Workload) -> Self {
        let index = SelectorIndex::new(rules.iter().map(Option::as_ref), workload.schema());
        Self::Rules { rules, index }
    }
}

fn single(builder: &mut Builder) -> Result<Router> {
    builder.add("main".to_owned(), None)?;
    for (key, group) in builder.groups() {
        builder.subscribe(0, key, group.selector.as_ref())?;
    }
    Ok(Router::Single)
}

/// Gives each group a destination whose rule is its selector, and returns the rules.
fn per_consumer(builder: &mut Builder) -> Result<Vec<Option<Selector>>> {
    let mut rules = Vec::new();
    for (key, group) in builder.groups() {
        builder.add(group.name.clone(), group.selector.as_ref().map(Selector::to_string))?;
        builder.subscribe(rules.len(), key, None)?;
        rules.push(group.selector.clone());
    }
    Ok(rules)
}

/// Adds the destinations that the user listed, and returns their rules.
fn listed(builder: &mut Builder, listed: &[ListedDestination]) -> Result<Vec<Option<Selector>>> {
    let mut reasoner = Reasoner::new([], REASONING_WORK);
    let mut rules = Vec::new();
    for (index, destination) in listed.iter().enumerate() {
        let rule = destination.accepts.as_ref();
        let added = builder.add(destination.name.clone(), rule.map(Selector::to_string))?;
        added.kind = destination.kind;
        added.settings = destination.settings;
        let accepted = reasoner.selected(rule);
        let mut consumers = destination.consumers.clone();
        consumers.sort_unstable();
        consumers.dedup();
        for consumer in consumers {
            for (key, group) in builder.groups_of(consumer) {
                let mut selector = group.selector.as_ref();
                if rule.is_some() {
                    let wanted = reasoner.selected(selector);
                    if reasoner.sets.is_subset(accepted, wanted) == Ok(true) {
                        selector = None;
                    }
                }
                builder.subscribe(index, key, selector)?;
            }
        }
        rules.push(rule.cloned());
    }
    Ok(rules)
}
