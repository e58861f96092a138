//! A consumer instance as the JVM is to set it up: a listener, receive loops, or Spring's containers.

use super::address;
use super::protocol::Command;
use crate::engine::Span;
use crate::live::run::Run;
use crate::scenario::{Ack, Cache, Distribution, Service, TroubleKind};
use crate::vendor::{Vendor, millis};

/// Whether its listener need not ask the driver what to do with each message.
pub(super) fn is_instant(run: &Run, instance: usize) -> bool {
    let instance = &run.instances[instance];
    let consumer = instance.settings;
    matches!(consumer.service, Service::Drawn(Distribution::Constant(0.0)))
        && !consumer.troubles.has(TroubleKind::Hung)
        && !consumer.can_fail()
        && !run.plan.sends(instance.consumer)
        && run.plan.design.resource_of(consumer).is_none()
}

/// Whether it calls `receive`. A session that reads several destinations needs a listener.
fn is_loop(run: &Run, instance: usize) -> bool {
    let consumer = run.instances[instance].settings;
    let would_rather = match consumer.ack {
        Ack::After => consumer.prefetch == Some(0),
        Ack::OnReceive | Ack::Transacted | Ack::Client => true,
        Ack::Optimized => false,
    };
    consumer.has_sessions_per_destination()
        || (would_rather && run.instances[instance].subscriptions.len() == 1)
}

pub(super) fn instance(run: &Run, index: usize) -> Command {
    let consumer = run.instances[index].settings;
    let ack = match consumer.ack {
        Ack::After | Ack::Optimized => "AFTER",
        Ack::OnReceive => "ON_RECEIVE",
        Ack::Transacted => "TRANSACTED",
        Ack::Client => "CLIENT",
    };
    let mut command = Command::new("instance")
        .with("instance", index)
        .with("ack", ack)
        .with("batch", consumer.batch)
        .with("instant", is_instant(run, index));
    if is_loop(run, index) {
        let timeout = consumer.receive_timeout;
        let timeout_ms = if timeout == Span::FOREVER { 0 } else { millis(timeout) };
        command = command.with("receive-timeout", timeout_ms);
    }
    let Some(container) = consumer.container else { return command };
    let cache = match container.cache {
        Cache::Consumer => "CACHE_CONSUMER",
        Cache::Session => "CACHE_SESSION",
        Cache::None => "CACHE_NONE",
    };
    let idle_receives = container.idle_receives_per_task.filter(|_| container.can_shrink());
    command
        .with("concurrency", format_args!("{}-{}", container.min, container.max))
        .with("cache", cache)
        .with_some("max-messages-per-task", container.max_messages_per_task)
        .with("idle-receives-per-task", idle_receives.map_or(-1, i64::from))
}

/// Adds to `command` what it takes to open one of [`Run::subscriptions`].
pub(super) fn with_subscription(
    command: Command,
    run: &Run,
    vendor: Vendor,
    index: usize,
    is_loop: bool,
) -> Command {
    let plan = run.plan;
    let subscription = &run.subscriptions[index];
    let destination = &plan.topology.destinations[subscription.destination];
    let consumer = run.instances[subscription.instance].settings;
    let selector = destination.readers[subscription.reader].selector.as_ref();
    command
        .with("kind", destination.kind.noun())
        .with("name", address::source(vendor, plan, subscription.destination, consumer, is_loop))
        .with_some("selector", selector.map(|selector| selector.source()))
        .with_some("durable", subscription.is_durable.then(|| plan.names.id(index)))
}

/// A command for each destination that the instance reads, with the subscriptions that it may have there.
pub(super) fn sources(run: &Run, vendor: Vendor, instance: usize) -> Vec<Command> {
    let all = &run.instances[instance].subscriptions;
    let by_destination = all.chunk_by(|&one, &next| {
        run.subscriptions[one].destination == run.subscriptions[next].destination
    });
    let mut commands = Vec::new();
    for subscriptions in by_destination {
        let first = subscriptions[0];
        let command = Command::new("source")
            .with("instance", instance)
            .with("subscription", first)
            .with("subscriptions", subscriptions.len());
        commands.push(with_subscription(command, run, vendor, first, is_loop(run, instance)));
    }
    commands
}
