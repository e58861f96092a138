//! Makes a design's destinations, and a subscription for each instance that reads one.

use super::classifier::Classifier;
use super::consumers::Consumers;
use super::server::Server;
use super::shared::Shared;
use crate::broker::ids::{DestinationId, FilterId, SessionId};
use crate::broker::{Channel, Options, SubscriptionKind};
use crate::scenario::Kind;
use crate::selector::Selector;

pub(super) fn add_destinations<'a>(
    consumers: &mut Consumers<'a>,
    server: &mut Server,
    cx: &mut Shared<'a>,
) -> Classifier {
    let (plan, mut classifier) = (cx.plan, Classifier::default());
    for destination in &plan.topology.destinations {
        let id = server.add_destination(destination.kind, &destination.settings, cx);
        classifier.add_destination(plan, id, &mut cx.broker.messages.match_sets);
        for nth in 0..destination.readers.len() {
            add_reader(id, nth.into(), &classifier, consumers, cx);
        }
    }
    classifier
}

fn add_reader<'a>(
    id: DestinationId,
    nth: FilterId,
    classifier: &Classifier,
    consumers: &mut Consumers<'a>,
    cx: &mut Shared<'a>,
) {
    let destination = &cx.plan.topology.destinations[id];
    let (reader, is_queue) = (&destination.readers[nth], destination.kind == Kind::Queue);
    let group = &consumers.groups[cx.plan.group(reader)];
    let is_looked_up = |selector: &Selector| {
        is_queue && selector.sole_equality().is_some_and(|name| cx.broker.model.has_index_on(name))
    };
    let selective = reader.selector.as_ref().is_some_and(|selector| !is_looked_up(selector));
    let (consumer, channel) = (group.settings, &mut cx.broker.destinations[id].channel);
    let filters = match channel {
        Channel::Queue(queue) => vec![queue.subscriptions_mut().add_filter()],
        Channel::Topic(topic) => {
            let match_set = classifier.sole_reader(id, nth);
            let count = if consumer.shared { consumer.count.min(1) } else { consumer.count };
            topic.add_reader(
                SubscriptionKind { match_set, durable: consumer.durable, selective },
                count,
            )
        }
    };
    for (session, &filter) in
        group.sessions.clone().map(SessionId::from).zip(filters.iter().cycle())
    {
        let options = Options {
            session,
            prefetch: cx.plan.design.prefetch(consumer, destination.kind),
            window_bytes: cx.settings.consumer_window.unwrap_or(u64::MAX).max(1),
            exclusive: consumer.exclusive && is_queue,
            selective: selective && is_queue,
        };
        let subscription = channel.subscriptions_mut().add(filter, options);
        consumers.instances[session].subscriptions.push((id, subscription));
    }
}
