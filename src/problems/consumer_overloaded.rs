//! A consumer's instances, or the one that gets its work, cannot keep up.

use super::shared::changes::{self, Unshared};
use super::shared::demand::{ExcessDemand, excess_demand};
use super::shared::phrases::{message_group, time};
use super::shared::{DesignRun, Downside, NOTABLE_SHARE, NotableWait, Remedy, SettingKey};
use super::{Description, Problem};
use crate::engine::{SimTime, Span};
use crate::format::{count, counted, millis, number, percent, rate};
use crate::metrics::Cause;
use crate::scenario::{Ack, Cache, Consumer, Part, Matching};
use crate::selector::Value;

/// The utilisation at which a pool of instances still answers promptly.
const TARGET_UTILIZATION: f64 = 0.8;
/// A message group is busy from this part of one instance's fair share of the messages.
const BUSY_GROUP_SHARE: f64 = 0.25;
/// A buffer of up to so many messages fills whenever a few come for one owner.
const SMALL_BUFFER: u32 = 10;

pub(super) struct ConsumerOverloaded<'a> {
    wait: &'a NotableWait,
    overload: OverloadKind<'a>,
}

enum OverloadKind<'a> {
    TooFewInstances(TooFewInstances<'a>),
    /// One instance owns a message group with this large share of the messages.
    BusyGroup {
        value: &'a Value,
        share: f64,
    },
    /// No message group is busy, but one instance owns too many.
    UnevenGroups,
    /// On this broker a group whose owner has a full buffer holds up all that is behind it.
    FullOwner,
    Exclusive,
}

impl<'a> Problem<'a> for ConsumerOverloaded<'a> {
    fn title() -> &'static str {
        "Consumer overloaded"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        let mut found = Vec::new();
        for wait in run.waits(Cause::Busy) {
            if let Some(too_few) = TooFewInstances::of(wait.consumer, run) {
                found.push(Self { wait, overload: OverloadKind::TooFewInstances(too_few) });
            }
        }
        for wait in run.waits(Cause::Pinned) {
            let consumer = run.consumer(wait.consumer);
            let instances = consumer.max_subscriptions() as f64;
            let overload = match run.judged_by[wait.consumer].message_groups.busiest() {
                _ if consumer.exclusive => OverloadKind::Exclusive,
                None => OverloadKind::Exclusive,
                Some((_, share)) if share * instances < BUSY_GROUP_SHARE => {
                    if has_full_owners(consumer, run) { OverloadKind::FullOwner } else { OverloadKind::UnevenGroups }
                }
                Some((value, share)) => OverloadKind::BusyGroup { value, share },
            };
            found.push(Self { wait, overload });
        }
        found
    }

    fn wait(&self) -> Option<&NotableWait> {
        Some(self.wait)
    }

    fn since(&self) -> SimTime {
        match &self.overload {
            OverloadKind::TooFewInstances(too_few) => {
                too_few.demand.period.map_or(SimTime::START, |period| period.since)
            }
            _ => self.wait.since(),
        }
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let why = match &self.overload {
            OverloadKind::TooFewInstances(too_few) => return too_few.describe(run),
            OverloadKind::BusyGroup { value, share } => &format!(
                "A group stays with its owner, and {} has {} of the traffic",
                message_group(Some(value)),
                percent(*share)
            ),
            OverloadKind::UnevenGroups => {
                "It owns more than its share of the message groups, as one does that connects \
                 first to a backlog"
            }
            OverloadKind::FullOwner => {
                "Its `prefetch` is too small for message groups: when the owner of the next \
                 message's group has no room, the broker delivers nothing behind that message"
            }
            OverloadKind::Exclusive => "An exclusive consumer is served alone",
        };
        let name = &self.wait.name;
        Description {
            summary: format!(
                "Messages for `{name}` waited for one instance while others were idle; on average \
                 they are {} busy. {why}.",
                percent(run.result.consumers[self.wait.consumer].utilization)
            ),
            consumer: Some(name.clone()),
            ..Description::default()
        }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let consumer = run.consumer(self.wait.consumer);
        match &self.overload {
            OverloadKind::TooFewInstances(too_few) => too_few.remedies(run),
            OverloadKind::BusyGroup { .. } => vec![
                changes::spread_message_groups(),
                Remedy::guess(vec![changes::times_the_instances(consumer, 2.0)]),
            ],
            OverloadKind::UnevenGroups => {
                rebalance_groups(run).into_iter().chain([start_together(consumer, run)]).collect()
            }
            OverloadKind::FullOwner => vec![enlarge_buffer(consumer)],
            OverloadKind::Exclusive => vec![drop_exclusive(run)],
        }
    }
}

fn has_full_owners(consumer: &Consumer, run: &DesignRun<'_>) -> bool {
    let has_small_buffer = changes::small_buffer(consumer, SMALL_BUFFER, run).is_empty()
        || run.design.broker.consumer_window == Some(0);
    run.design.broker.matching == Matching::Cursor && has_small_buffer
}

fn enlarge_buffer(consumer: &Consumer) -> Remedy {
    let (key, value) = match consumer.prefetch {
        Some(_) => (SettingKey::consumer(consumer, "prefetch"), "unlimited"),
        None => (SettingKey::broker("consumer_window"), "1MiB"),
    };
    let text = format!("Give each instance room for its groups' messages: {}.", key.with_text(value));
    Remedy::about(&key, text).trying(vec![key.to(value)])
}

fn start_together(consumer: &Consumer, run: &DesignRun<'_>) -> Remedy {
    let text = "Start the instances together, with a small prefetch, so that each takes some of \
                the groups.";
    // After an outage the latency is the outage's, and would hide what this gains.
    let has_outage = consumer.has_outages();
    Remedy::advice(text).trying_if(!has_outage, changes::small_buffer(consumer, 1, run))
}

fn rebalance_groups(run: &DesignRun<'_>) -> Option<Remedy> {
    let broker = &run.design.broker;
    if broker.destination.group_rebalance || broker.lacks.has("group_rebalance=true") {
        return None;
    }
    let key = SettingKey::broker("group_rebalance");
    let text = format!("Deal the groups anew when an instance joins: {}.", key.named(run.vendor));
    Some(Remedy::about(&key, text).trying(vec![key.to(true)]).with_downside(Downside::OutOfOrder))
}

fn drop_exclusive(run: &DesignRun<'_>) -> Remedy {
    let mut changes = Vec::new();
    for consumer in &run.design.consumers {
        if consumer.exclusive {
            changes.push(SettingKey::consumer(consumer, "exclusive").to(false));
        }
    }
    Remedy::advice("More instances do not help: drop `exclusive`, and keep order with JMSXGroupID.")
        .trying(changes)
        .with_downside(Downside::OutOfOrder)
}

/// The figures are those of the sessions of one group on one destination.
struct TooFewInstances<'a> {
    index: usize,
    consumer: &'a Consumer,
    demand: ExcessDemand,
    instances: f64,
    unshared: Option<Unshared>,
}

/// What a session waits for besides its listener, for each message.
struct BrokerWaits {
    commit: Span,
    /// For want of a cached consumer.
    subscribe: Span,
}

impl<'a> TooFewInstances<'a> {
    fn of(index: usize, run: &DesignRun<'a>) -> Option<Self> {
        let demand = excess_demand(run, index)?;
        let consumer = run.consumer(index);
        let instances = consumer.max_subscriptions() as f64;
        // Listeners that could keep up, were it not for the round trips, lack prefetch instead.
        let busy_listeners = demand.offered_per_s * run.account(index).service.as_secs_f64();
        if busy_listeners < instances && run.has_wait(index, Cause::Credit) {
            return None;
        }
        Some(Self { index, consumer, demand, instances, unshared: Unshared::of(index, run) })
    }

    /// How many instances the offered rate would keep busy all the time.
    fn work(&self) -> f64 {
        let sharing = if self.unshared.is_some() { 1.0 } else { self.instances };
        self.demand.offered_per_s / self.demand.capacity_per_s * sharing
    }

    fn needed(&self) -> f64 {
        self.work().floor() + 1.0
    }

    fn seconds_per_message(&self) -> f64 {
        self.instances / self.demand.capacity_per_s
    }

    /// On how many destinations it has separate sessions.
    fn destinations(&self, run: &DesignRun<'_>) -> f64 {
        let all_instances = run.result.consumers[self.index].instances;
        all_instances / self.instances / self.consumer.groups.len() as f64
    }

    /// `None` where they are a small part of the time that a message takes.
    fn broker_waits(&self, run: &DesignRun<'_>) -> Option<BrokerWaits> {
        let mut commit = Span::ZERO;
        if self.consumer.ack == Ack::Transacted {
            let for_a_batch = run.round_trip() + run.design.broker.disk_write;
            commit = for_a_batch.scaled(f64::from(self.consumer.batch).recip());
        }
        let round_trips = match self.consumer.container.map(|container| container.cache) {
            None | Some(Cache::Consumer) => 0.0,
            Some(Cache::Session) => 1.0,
            Some(Cache::None) => 4.5,
        };
        let subscribe = run.round_trip().scaled(round_trips);
        let are_notable =
            (commit + subscribe).as_secs_f64() >= NOTABLE_SHARE * self.seconds_per_message();
        are_notable.then_some(BrokerWaits { commit, subscribe })
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let noun = if self.consumer.container.is_some() { "invoker" } else { "instance" };
        let mut summary = format!(
            "{}, and with {} it manages {}. It needs at least {} {noun}s{} to keep up.",
            self.what_was_offered(run),
            counted(self.instances as usize, noun),
            rate(self.demand.capacity_per_s),
            count(self.needed()),
            if self.unshared.is_some() { " that share the messages" } else { "" }
        );
        if self.destinations(run) > 1.0 {
            let destinations = number(self.destinations(run));
            summary +=
                &format!(" It has separate {noun}s for each of {destinations} destinations.");
        }
        if let Some(waits) = self.broker_waits(run) {
            summary += &format!(
                " Of the {} that a message takes, about {} is spent waiting for the broker.",
                millis(self.seconds_per_message() * 1e3),
                time(waits.commit + waits.subscribe)
            );
        }
        Description {
            summary,
            destination: None,
            consumer: Some(self.consumer.name.clone()),
            figures: vec![
                ("offered_per_s", self.demand.offered_per_s),
                ("capacity_per_s", self.demand.capacity_per_s),
                ("instances_needed", self.needed()),
            ],
        }
    }

    fn what_was_offered(&self, run: &DesignRun<'_>) -> String {
        let rate = rate(self.demand.offered_per_s);
        let Some(period) = self.demand.period else {
            return format!("The producers have {rate} for `{}`", self.consumer.name);
        };
        let mut clause =
            format!("`{}` was offered {rate}", self.consumer.groups[period.group].name);
        if self.destinations(run) > 1.0 {
            clause += &format!(" on `{}`", run.destination_name(period.destination));
        }
        let figures = &run.result.consumers[self.index];
        if !figures.unstable && figures.load < 1.0 {
            clause += &format!(" until {}", time(period.until.since_start()));
        }
        clause
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let mut remedies = Vec::new();
        if let Some(waits) = self.broker_waits(run) {
            if !waits.subscribe.is_zero() {
                let lead = "Subscribe once, not for each message:";
                remedies.push(changes::cache_consumer(&[self.consumer], lead));
            }
            if !waits.commit.is_zero() {
                remedies.push(self.commit_less());
            }
        }
        remedies.extend(self.overloaded_part(run).map(|part| self.add_instances(&part)));
        remedies.push(self.add_instances(self.consumer));
        remedies
    }

    fn commit_less(&self) -> Remedy {
        let remedy = changes::acknowledge_without_commit(self.consumer);
        if self.consumer.container.is_some() {
            return remedy;
        }
        let batch = SettingKey::consumer(self.consumer, "batch");
        remedy.followed_by(&format!(" Or commit less often: raise {batch}.")).and_about(&batch)
    }

    /// The one group, or the sessions on the one destination, where the consumer has several.
    fn overloaded_part(&self, run: &DesignRun<'_>) -> Option<Consumer> {
        let period = self.demand.period?;
        let part = match &self.consumer.groups[..] {
            [_] if self.destinations(run) > 1.0 => Part::On(run.destination_name(period.destination).to_owned()),
            [_] => return None,
            groups => Part::Group(groups[period.group].name.clone()),
        };
        // A group that is set apart has no `on`.
        self.consumer.part.is_none().then(|| Consumer { part: Some(part), ..self.consumer.clone() })
    }

    /// `whose` is the consumer, or a part of it.
    fn add_instances(&self, whose: &Consumer) -> Remedy {
        let sessions = (self.work() / TARGET_UTILIZATION).ceil().max(self.needed());
        let change = changes::instances(whose, sessions);
        let key = SettingKey::instances(whose);
        let setting = match self.consumer.container {
            Some(_) => key.with_text(&change.value),
            None => key.with_value(&change.value),
        };
        let text =
            format!("Set {setting}, which keeps them under {} busy.", percent(TARGET_UTILIZATION));
        changes::add_instances(
            Remedy::about(&key, text),
            self.consumer,
            vec![change],
            self.unshared,
        )
    }
}
