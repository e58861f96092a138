//! Messages never reach a consumer.
//!
//! A run counts each way of losing one, but not why it happened. So the remedies are those for every
//! cause that the design allows.

use super::shared::changes::composite_queue;
use super::shared::changes::cache_consumer;
use super::shared::{DesignRun, Remedy, SettingKey, is_uncached, limit};
use super::{Description, Problem};
use crate::engine::SimTime;
use crate::format::count;
use crate::model::sim::{Incident, Stall};
use crate::scenario::{Ack, Consumer, Layout, Metric, TroubleKind};

/// At most so many causes of one loss have their remedies in words. All are tried.
const MAX_WORDED_CAUSES: usize = 4;

pub(super) struct MessageLoss {
    way: WayLost,
    /// The key of its count in a result's `messages`.
    figure: &'static str,
    count: f64,
    since: SimTime,
}

#[derive(PartialEq)]
enum WayLost {
    Rejected,
    Expired,
    DeadLettered,
    Dropped,
    Missed,
    Unrouted,
}

impl Problem<'_> for MessageLoss {
    fn title() -> &'static str {
        "Messages lost"
    }

    fn detect(run: &DesignRun<'_>) -> Vec<Self> {
        let counts = &run.result.messages;
        // Under fan-out, as on a topic, a message that nobody wants is meant to go nowhere.
        let unrouted = if run.design.fan_out { 0.0 } else { counts.unrouted };
        let losses = [
            (WayLost::Rejected, Incident::Rejected, "rejected", counts.rejected),
            (WayLost::Expired, Incident::Expired, "expired", counts.expired),
            (WayLost::DeadLettered, Incident::DeadLettered, "dead_lettered", counts.dead_lettered),
            (WayLost::Dropped, Incident::Dropped, "dropped", counts.dropped - counts.lost_in_restart),
            (WayLost::Missed, Incident::Missed, "missed", counts.missed),
            (WayLost::Unrouted, Incident::Unrouted, "unrouted", unrouted),
        ];
        let mut found = Vec::new();
        for (way, incident, figure, count) in losses {
            if count > 0.0
                && let Some(since) = run.first(incident)
            {
                found.push(Self { way, figure, count, since });
            }
        }
        found
    }

    fn since(&self) -> SimTime {
        self.since
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let fate = match self.way {
            WayLost::Rejected => match first_stall(run) {
                Some(stall) => &format!("were refused as {}", limit::describe(stall, run)),
                None => "were refused",
            },
            WayLost::Expired => "expired unread",
            WayLost::DeadLettered if retrying(run).any(|consumer| consumer.batch > 1) => {
                "were dead-lettered, healthy ones with their failed batch"
            }
            WayLost::DeadLettered if run.design.consumers.iter().any(crashes) => {
    "used up their deliveries, in failures or in crashes, and were dead-lettered"
}
WayLost::DeadLettered => "failed every delivery and were dead-lettered",
            WayLost::Dropped => "were dropped",
            WayLost::Missed => "were missed by subscribers that were not subscribed",
            WayLost::Unrouted => "were never sent, as no destination accepts them",
        };
        Description {
            summary: format!(
                "Messages that {fate}: {} (of {} produced).",
                count(self.count),
                count(run.result.messages.produced)
            ),
            figures: vec![(self.figure, self.count)],
            ..Description::default()
        }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        match self.way {
            WayLost::Rejected => match first_stall(run) {
                Some(stall) => limit::remedies(stall, run),
                None => Vec::new(),
            },
            WayLost::Expired => vec![Remedy::advice(
                "If somebody wants them, shorten their wait or raise the producer's `ttl` \
                 (timeToLive). Zombies and late replies are meant to expire.",
            )],
            WayLost::DeadLettered => remedies_for_dead_letters(run),
            WayLost::Dropped => with_few_texts(remedies_for_drops(run)),
            WayLost::Missed => with_few_texts(remedies_for_missed(run)),
            WayLost::Unrouted => vec![Remedy::advice(
                "`brokersim check` shows which they are. If they matter, add a consumer or a \
                 destination that accepts them.",
            )],
        }
    }

    /// Nobody wants an unrouted message, so a change that routes it is no fix.
    fn metric(&self, _: &DesignRun<'_>) -> Option<Metric> {
        if self.way == WayLost::Unrouted {
            return None;
        }
        Some(Metric::of_design(&["messages", self.figure]))
    }
}

fn crashes(consumer: &Consumer) -> bool {
    consumer.troubles.has(TroubleKind::Crashed)
}

fn first_stall<'a>(run: &DesignRun<'a>) -> Option<&'a Stall> {
    run.evidence.iter().find_map(|evidence| evidence.stalls.values().next())
}

/// The consumers whose deliveries can fail, and are then tried again.
fn retrying<'a>(run: &DesignRun<'a>) -> impl Iterator<Item = &'a Consumer> {
    let consumers = run.design.consumers.iter();
    consumers.filter(|consumer| consumer.can_fail() && consumer.ack != Ack::OnReceive)
}

fn with_few_texts(mut remedies: Vec<Remedy>) -> Vec<Remedy> {
    for remedy in remedies.iter_mut().skip(MAX_WORDED_CAUSES) {
        remedy.text = None;
    }
    remedies
}

fn remedies_for_dead_letters(run: &DesignRun<'_>) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    for (position, consumer) in retrying(run).enumerate() {
        let mut own = Vec::new();
        if consumer.batch > 1 {
            let batch = SettingKey::consumer(consumer, "batch");
            let text = format!("Lose only those that fail: {}.", batch.with_value("1"));
            own.push(Remedy::about(&batch, text).trying(vec![batch.to(1)]));
        }
        own.push(survive_failures(consumer, run));
        for remedy in own {
            remedies.push(if position < MAX_WORDED_CAUSES {
                remedy
            } else {
                remedy.without_text()
            });
        }
    }
    if run.vendor_has("dead_letter_non_persistent") {
        remedies.push(Remedy::advice(format!(
            "The broker keeps only persistent ones, unless {} is set.",
            SettingKey::broker("dead_letter_non_persistent").named(run.vendor)
        )));
    }
    remedies
}

fn survive_failures(consumer: &Consumer, run: &DesignRun<'_>) -> Remedy {
    if consumer.fails.is_some() {
        return Remedy::advice(
            "Poison messages fail however often they are tried: mend the consumer, or keep them \
             from it with a selector.",
        );
    }
    if is_uncached(consumer) {
        let lead =
            "An uncached container retries at once. If the failures pass, wait between tries:";
        return cache_consumer(&[consumer], lead);
    }
    let tries = SettingKey::consumer(consumer, "max_redeliveries");
    let text = format!(
        "If the failures pass, outlast them: raise {}, or set {}.",
        tries.named(run.vendor),
        SettingKey::consumer(consumer, "redelivery_backoff")
    );
    let delay = SettingKey::consumer(consumer, "redelivery_delay");
    Remedy::about(&tries, text).trying(vec![tries.to("unlimited"), delay.to("1s")])
}

fn remedies_for_missed(run: &DesignRun<'_>) -> Vec<Remedy> {
    let mut remedies = stay_subscribed(run);
    if let Layout::VirtualTopic { selector_aware: true } = run.design.layout {
    remedies.push(composite_queue("A selector-aware virtual topic copies nothing for a consumer that is away."));
    }
    if remedies.is_empty() {
        remedies.push(Remedy::advice(
            "A subscription, durable or not, gets only what is sent after it is first opened: \
             start the subscriber before the producers.",
        ));
    }
    remedies
}

fn remedies_for_drops(run: &DesignRun<'_>) -> Vec<Remedy> {
    let mut remedies = stay_subscribed(run);
    let has_pending_limit = run.plan.topology.destinations.iter().any(|destination| {
        run.plan.queue_model().pending_limit(destination.kind, &destination.settings).is_some()
    });
    if has_pending_limit {
        remedies.push(raise_pending_limit(run));
    }
    for consumer in &run.design.consumers {
        if (consumer.can_fail() || crashes(consumer)) && consumer.ack == Ack::OnReceive {
            remedies.push(acknowledge_later(consumer));
        }
    }
    if run.design.producers.iter().any(|producer| producer.reply.is_some()) {
        remedies.push(Remedy::advice(
            "A reply that comes after `reply.timeout` is thrown away: raise the timeout, or answer \
             sooner.",
        ));
    }
    remedies
}

/// A remedy for each reason why a subscriber that is not durable is at times without a subscription.
fn stay_subscribed(run: &DesignRun<'_>) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    let mut any_closes = false;
    for (index, consumer) in run.design.consumers.iter().enumerate() {
        if consumer.durable || !run.reads_topic(index) {
            continue;
        }
        any_closes |= consumer.has_outages() || !run.design.broker.down.is_empty();
        any_closes |= consumer.stop.since_start() < run.plan.duration;
        if is_uncached(consumer) {
            let lead = format!(
                "`{}` subscribes anew for each receive, and loses the copies in between: set",
                consumer.name
            );
            remedies.push(cache_consumer(&[consumer], &lead));
        } else if consumer.container.is_some_and(|container| container.can_shrink()) {
            remedies.push(keep_invokers(consumer));
        }
    }
    if any_closes {
        remedies.push(be_durable(run));
    }
    remedies
}

fn keep_invokers(consumer: &Consumer) -> Remedy {
    let key = SettingKey::consumer(consumer, "idle_receives_per_task");
    let text = format!(
        "An invoker that retires gives up its subscription: set {key} and \
         `max_messages_per_task` to `\"unlimited\"`."
    );
    let other = SettingKey::consumer(consumer, "max_messages_per_task");
    Remedy::about(&key, text).trying(vec![key.to("unlimited"), other.to("unlimited")])
}

fn be_durable(run: &DesignRun<'_>) -> Remedy {
    let mut changes = Vec::new();
    for consumer in &run.design.consumers {
        if !consumer.durable && (consumer.has_outages() || !run.design.broker.down.is_empty()) {
            changes.push(SettingKey::consumer(consumer, "durable").to(true));
        }
    }
    let text = "A subscriber keeps its messages while it is closed only with `durable = true`, or \
                on a queue.";
    Remedy::advice(text).trying(changes)
}

fn raise_pending_limit(run: &DesignRun<'_>) -> Remedy {
    let mut keys = Vec::new();
    if let Layout::Listed(listed) = &run.design.layout {
        for destination in listed.iter().filter(|it| it.settings.pending_limit.is_some()) {
            let table = SettingKey::design("destination").child(&destination.name);
            keys.push(table.child("pending_limit"));
        }
    }
    keys.push(SettingKey::broker("pending_limit"));
    let text = format!(
        "A slow consumer loses its oldest messages beyond {}: raise it, or speed the consumer up.",
        keys[0].named(run.vendor)
    );
    let unlimited = keys.iter().map(|key| key.to("unlimited")).collect();
    Remedy::about(&keys[0], text).trying_if(!run.result.unstable, unlimited)
}

fn acknowledge_later(consumer: &Consumer) -> Remedy {
    let ack = SettingKey::consumer(consumer, "ack");
    let is_container = consumer.container.is_some();
    let mode = if is_container { "transacted" } else { "after" };
    let text = format!(
        "`{}` acknowledges on receive, so a message that fails is gone: set {}{}.",
        consumer.name,
        ack.with_text(mode),
        if is_container { " (sessionTransacted)" } else { "" }
    );
    Remedy::about(&ack, text).trying(vec![ack.to(mode)])
}
