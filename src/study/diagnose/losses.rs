//! Messages that never reach a consumer, and replies that come too late.

use super::Case;
use super::broker::{remedies_for, shortage};
use crate::format;
use crate::metrics::{Diagnosis, DiagnosisKind};
use crate::sim::Incident;

pub(super) fn message_loss(case: &Case<'_>) -> Vec<Diagnosis> {
    let counts = &case.result.messages;
    let stall = case.evidence.iter().find_map(|evidence| evidence.stalls.values().next());
    let refused =
        format!("were refused as {}", stall.map(|stall| shortage(case, stall)).unwrap_or_default());
    // Under fan-out, as on a topic, a message that nobody wants is meant to go nowhere.
    let unrouted = if case.plan.design.fan_out { 0.0 } else { counts.unrouted };
    let losses = [
        (
            Incident::Rejected,
            "rejected",
            counts.rejected,
            refused.as_str(),
            stall.map(remedies_for).unwrap_or_default(),
        ),
        (
            Incident::Expired,
            "expired",
            counts.expired,
            "expired unread",
            vec![
                "If somebody wants them, shorten their wait or raise the producer's `ttl` (timeToLive). Zombies and late replies are meant to expire.",
            ],
        ),
        (
            Incident::DeadLettered,
            "dead_lettered",
            counts.dead_lettered,
            "failed every delivery and were dead-lettered",
            vec![
                if case.plan.design.consumers.iter().any(|consumer| consumer.fails.is_some()) {
                    "Poison messages fail however often they are tried: mend the consumer, or keep them from it with a selector."
                } else {
                    "If the failures pass, outlast them: raise `broker.max_redeliveries` (maximumRedeliveries), or set `broker.redelivery_backoff`."
                },
                "ActiveMQ keeps only persistent ones, unless `broker.dead_letter_non_persistent` (processNonPersistent) is set.",
            ],
        ),
        (Incident::Dropped, "dropped", counts.dropped, "were dropped", remedies_for_drops(case)),
        (
            Incident::Missed,
            "missed",
            counts.missed,
            "were missed by subscribers that were offline",
            vec![DURABLE],
        ),
        (
            Incident::Unrouted,
            "unrouted",
            unrouted,
            "were never sent, as no destination accepts them",
            vec![
                "`brokersim check` shows which they are. If they matter, add a consumer or a destination that accepts them.",
            ],
        ),
    ];
    let diagnose =
        |(incident, figure, count, fate, remedies): (Incident, &str, f64, &str, Vec<&str>)| {
            let since = case.first(incident).filter(|_| count > 0.0)?;
            let summary = format!(
                "Messages that {fate}: {} (of {} produced).",
                format::count(count),
                format::count(counts.produced)
            );
            Some(
                Diagnosis::new(DiagnosisKind::MessageLoss, since, summary)
                    .figure(figure, count)
                    .remedies(remedies),
            )
        };
    losses.into_iter().filter_map(diagnose).collect()
}

const DURABLE: &str =
    "A subscriber keeps its messages while it is closed only with `durable = true`, or on a queue.";

fn remedies_for_drops(case: &Case<'_>) -> Vec<&'static str> {
    use crate::scenario::{Ack, Kind};
    let (design, destinations) = (case.plan.design, &case.plan.topology.destinations);
    let mut topics =
        destinations.iter().filter(|destination| destination.kind == Kind::Topic).peekable();
    let any_closes = design
        .consumers
        .iter()
        .any(|it| !it.durable && (!it.offline.is_empty() || it.stop.since_start() < case.duration));
    let causes = [
        (topics.peek().is_some() && any_closes, DURABLE),
        (
            topics.any(|topic| topic.settings.pending_limit.is_some()),
            "A slow subscriber loses its oldest messages beyond `broker.pending_limit` (pendingMessageLimitStrategy): raise it, or speed the subscriber up.",
        ),
        (
            design.consumers.iter().any(|consumer| consumer.ack == Ack::OnReceive),
            "A message that fails after `ack = \"on-receive\"` is gone: acknowledge after processing.",
        ),
        (
            design.producers.iter().any(|producer| producer.reply.is_some()),
            "A reply that comes after `reply.timeout` is thrown away: raise the timeout, or answer sooner.",
        ),
    ];
    causes.into_iter().filter_map(|(applies, remedy)| applies.then_some(remedy)).collect()
}

pub(super) fn reply_timeouts(case: &Case<'_>) -> Vec<Diagnosis> {
    let Some(since) = case.first(Incident::TimedOut) else { return Vec::new() };
    let mut diagnoses = Vec::new();
    for (name, producer) in &case.result.producers {
        let Some(replies) = producer.replies.as_ref().filter(|replies| replies.timed_out > 0.0)
        else {
            continue;
        };
        let share = replies.timed_out / (replies.timed_out + replies.replied);
        let summary = format!(
            "{} requests of `{name}` timed out: {} of them.",
            format::count(replies.timed_out),
            format::percent(share)
        );
        diagnoses.push(Diagnosis::new(DiagnosisKind::ReplyTimeouts, since, summary).figure("timed_out", replies.timed_out).figure("share", share).remedies([
            format!("If the replies are merely slow, raise `{}.timeout` or add consumer instances.", Case::key("producer", name, "reply")),
            format!("Set `{}` to the timeout, so that no work is spent on requests that were given up.", Case::key("producer", name, "ttl")),
        ]));
    }
    diagnoses
}
