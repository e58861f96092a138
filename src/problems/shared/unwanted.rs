//! Remedies for messages that nobody takes: zombies and late replies.

use super::changes::composite_queue;
use super::changes::round_duration;
use super::{DesignRun, Downside, Remedy, SettingKey};
use crate::scenario::Layout;

/// A time to live of this many median latencies spares nearly every wanted message.
const TTL_IN_LATENCIES: f64 = 20.0;
const MIN_TTL_MS: f64 = 1000.0;
const MAX_TTL_MS: f64 = 60_000.0;

pub(crate) fn private_replies() -> Remedy {
    let replies = SettingKey::design("replies");
    let text =
        format!("Give each client a reply queue of its own: {}.", replies.with_text("per-client"));
    Remedy::about(&replies, text).trying(vec![replies.to("per-client")])
}

pub(crate) fn expire_replies(run: &DesignRun<'_>) -> Remedy {
    Remedy::advice(format!(
        "Let late replies expire: set `reply.ttl`, and a short {}. Late replies a second, times \
         the sum of the two, must stay under the page size.",
        SettingKey::broker("expiry_period").named(run.vendor)
    ))
}

pub(crate) fn consume_zombies(run: &DesignRun<'_>) -> Remedy {
    // A further consumer would get a queue of its own.
    if let Layout::VirtualTopic { .. } = run.design.layout {
        return composite_queue("A virtual topic copies every message to every queue.");
    }
    Remedy::advice(
        "Add a consumer whose selector takes exactly the zombies: `brokersim check` prints it. Or \
         add a catch-all, and give the other consumers a higher `priority`: it then takes their \
         work only while they are away or their prefetch is full.",
    )
}

pub(crate) fn expire_zombies(run: &DesignRun<'_>) -> Remedy {
    let mut slowest_ms = 0.0_f64;
    for consumer in run.result.consumers.values() {
        slowest_ms = slowest_ms.max(consumer.latency_ms.p50.unwrap_or(0.0));
    }
    let ttl = round_duration((slowest_ms * TTL_IN_LATENCIES).clamp(MIN_TTL_MS, MAX_TTL_MS));
    let mut changes = Vec::new();
    for producer in &run.design.producers {
        if producer.ttl.is_none() {
            changes.push(SettingKey::producer(producer, "ttl").to(&ttl));
        }
    }
    let period = SettingKey::broker("expiry_period");
    if !changes.is_empty() {
        changes.push(period.to("1s"));
    }
    let text = format!(
        "Let them expire: set the producer's `ttl`, and a short {}, since only the sweep removes \
         them.",
        period.named(run.vendor)
    );
    Remedy::advice(text).trying(changes).with_downside(Downside::WantedMayExpire)
}
