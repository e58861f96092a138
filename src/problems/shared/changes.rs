//! Changes and remedies that several problems propose, and the round values that they take.

use super::{DesignRun, Downside, Remedy, SettingKey};
use crate::scenario::{Change, Consumer, Layout};

/// What a buffer that counts bytes is given for each message that it should hold.
const BYTES_PER_MESSAGE: f64 = 2048.0;

/// The next of 1, 2, 5, 10, 20 and so on.
pub(crate) fn round_number(least: f64) -> u64 {
    let power = 10f64.powf(least.max(1.0).log10().floor());
    for step in [1.0, 2.0, 5.0, 10.0] {
        if step * power >= least {
            return (step * power) as u64;
        }
    }
    least as u64
}

pub(crate) fn round_duration(least_ms: f64) -> String {
    let ms = round_number(least_ms);
    if ms >= 1000 { format!("{}s", ms / 1000) } else { format!("{ms}ms") }
}

pub(crate) fn round_size(least_bytes: f64) -> String {
    let kib = round_number(least_bytes / 1024.0);
    if kib >= 1000 { format!("{}MiB", kib / 1000) } else { format!("{kib}KiB") }
}

/// Gives one group of a consumer so many `sessions` on one destination.
pub(crate) fn instances(consumer: &Consumer, sessions: f64) -> Change {
    let key = SettingKey::instances(consumer);
    let Some(container) = consumer.container else { return key.to(sessions.ceil()) };
    let invokers = (sessions / f64::from(consumer.count)).ceil();
    key.to(format!("{}-{invokers}", invokers.min(container.min.into())))
}

pub(crate) fn times_the_instances(consumer: &Consumer, times: f64) -> Change {
    instances(consumer, consumer.max_subscriptions() as f64 * times)
}

/// Limits a consumer's buffer to about so many `messages`. Empty if it is that small already.
pub(crate) fn small_buffer(consumer: &Consumer, messages: u32, run: &DesignRun<'_>) -> Vec<Change> {
    let window = SettingKey::broker("consumer_window");
    match (run.design.broker.consumer_window, consumer.prefetch) {
        (Some(_), None) if messages == 1 => vec![window.to("0B")],
        (Some(_), None) => vec![window.to(round_size(f64::from(messages) * BYTES_PER_MESSAGE))],
        (_, Some(prefetch)) if prefetch <= messages => Vec::new(),
        _ => vec![SettingKey::consumer(consumer, "prefetch").to(messages)],
    }
}

/// What stands in for a virtual topic whose consumers have selectors. `lead` says why that fails.
pub(crate) fn composite_queue(lead: &str) -> Remedy {
    let layout = SettingKey::design("layout");
    let text = format!(
        "{lead} A composite queue gives each just what it selects, connected or not: {}, with \
         `routing = \"broker\"` and `fan_out = true`.",
        layout.with_text("per-consumer")
    );
    Remedy::about(&layout, text).trying(vec![
        layout.to("per-consumer"),
        SettingKey::design("routing").to("broker"),
        SettingKey::design("fan_out").to(true),
    ])
}

/// Gives each consumer a queue. Empty if they have one, or if the design lists its destinations.
pub(crate) fn own_queues(run: &DesignRun<'_>) -> Vec<Change> {
    match run.design.layout {
        Layout::Single | Layout::Split { .. } => {
            vec![SettingKey::design("layout").to("per-consumer")]
        }
        _ => Vec::new(),
    }
}

/// It has no change to try: only the application knows which messages may overtake one another.
pub(crate) fn spread_message_groups() -> Remedy {
    Remedy::advice(
        "A message group stays with one instance, so more instances help only until the busiest \
         group has one to itself. Beyond that, split the busiest group by a finer key, such as the \
         order or the account. Order is then kept only within that key, and a JMSXGroupID chosen at \
         random gives up each group's order entirely.",
    )
}

/// Has `containers` keep their subscriptions. The text is `lead`, and then the setting of the first.
pub(crate) fn cache_consumer(containers: &[&Consumer], lead: &str) -> Remedy {
    let mut changes = Vec::new();
    for container in containers {
        changes.push(SettingKey::consumer(container, "cache").to("consumer"));
    }
    let Some(first) = containers.first() else { return Remedy::default() };
    let cache = SettingKey::consumer(first, "cache");
    let text = format!("{lead} {} (CACHE_CONSUMER).", cache.with_text("consumer"));
    Remedy::about(&cache, text).trying(changes)
}

pub(crate) fn acknowledge_without_commit(consumer: &Consumer) -> Remedy {
    let ack = SettingKey::consumer(consumer, "ack");
    let text = format!("Acknowledge without waiting for a commit: {}.", ack.with_text("client"));
    Remedy::about(&ack, text).trying(vec![ack.to("client")]).with_downside(Downside::NoTransaction)
}

/// Has a topic drop the oldest copies of a subscriber that falls behind. It has no changes to try.
pub(crate) fn limit_pending(subscriber: &Consumer, run: &DesignRun<'_>) -> Remedy {
    let pending_limit = SettingKey::broker("pending_limit");
    let text = format!(
        "Keep the backlog of `{}` from filling the broker: with {} it loses its oldest messages \
         instead.",
        subscriber.name,
        pending_limit.named(run.vendor)
    );
    Remedy::about(&pending_limit, text)
}

/// Why more instances would not share a consumer's work.
#[derive(Clone, Copy)]
pub(crate) enum Unshared {
    /// Each instance has a topic subscription of its own.
    Subscription,
    /// The same, on a broker that has no shared subscriptions.
    SubscriptionOnClassic,
    Exclusive,
}

impl Unshared {
    pub fn of(index: usize, run: &DesignRun<'_>) -> Option<Self> {
        let consumer = run.consumer(index);
        if run.reads_topic(index) {
            let is_classic = run.design.broker.lacks.shared_subscriptions();
            let unshared =
                if is_classic { Self::SubscriptionOnClassic } else { Self::Subscription };
            (!consumer.shared).then_some(unshared)
        } else {
            consumer.exclusive.then_some(Self::Exclusive)
        }
    }
}

/// Tries each of `counts` as the consumer's instances, together with what makes them share its work.
pub(crate) fn add_instances(
    mut remedy: Remedy,
    consumer: &Consumer,
    counts: Vec<Change>,
    unshared: Option<Unshared>,
) -> Remedy {
    let mut sharing = Vec::new();
    if let Some(unshared) = unshared {
        let sentence = match unshared {
            Unshared::Subscription => {
                sharing.push(SettingKey::consumer(consumer, "shared").to(true));
                " Set `shared = true` as well, or on a topic each instance gets every message."
            }
            Unshared::SubscriptionOnClassic => {
                sharing.push(SettingKey::consumer(consumer, "shared").to(true));
                " On a topic each instance gets every message, so make it a virtual topic as well, \
                 whose queue they share: `shared = true`."
            }
            Unshared::Exclusive => {
                sharing.push(SettingKey::consumer(consumer, "exclusive").to(false));
                " Drop `exclusive` as well, or only one instance is served."
            }
        };
        remedy = remedy.followed_by(sentence).with_downside(Downside::OutOfOrder);
    }
    for count in counts {
        remedy = remedy.trying([vec![count], sharing.clone()].concat());
    }
    remedy
}
