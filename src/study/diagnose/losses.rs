//! Messages that never reach a consumer, and replies that come too late.

use super::broker::LimitReached;
use super::observed::{Detect, Observed};
use crate::engine::SimTime;
use crate::scenario::{Ack, Kind};
use crate::sim::{Incident, Plan};

pub(crate) struct MessageLoss {
    pub loss: Loss,
    pub count: f64,
    pub produced: f64,
}

pub(crate) enum Loss {
    Rejected(Option<LimitReached>),
    Expired,
    /// With `is_poison`, some messages fail however often they are tried.
    DeadLettered {
        is_poison: bool,
    },
    /// With every cause that the design allows.
    Dropped(Vec<DropCause>),
    Missed,
    Unrouted,
}

pub(crate) enum DropCause {
    SubscriberClosed,
    PendingLimit,
    AcknowledgedOnReceive,
    LateReply,
}

impl Detect for MessageLoss {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let (design, counts) = (observed.plan.design, &observed.result.messages);
        let stall = observed.evidence.iter().find_map(|evidence| evidence.stalls.values().next());
        let limit = stall.map(|stall| LimitReached::new(observed, stall));
        let is_poison = design.consumers.iter().any(|consumer| consumer.fails.is_some());
        // Under fan-out, as on a topic, a message that nobody wants is meant to go nowhere.
        let unrouted = if design.fan_out { 0.0 } else { counts.unrouted };
        let losses = [
            (Incident::Rejected, counts.rejected, Loss::Rejected(limit)),
            (Incident::Expired, counts.expired, Loss::Expired),
            (Incident::DeadLettered, counts.dead_lettered, Loss::DeadLettered { is_poison }),
            (Incident::Dropped, counts.dropped, Loss::Dropped(drop_causes(observed.plan))),
            (Incident::Missed, counts.missed, Loss::Missed),
            (Incident::Unrouted, unrouted, Loss::Unrouted),
        ];
        let found = losses.into_iter().filter_map(|(incident, count, loss)| {
            let since = observed.first(incident).filter(|_| count > 0.0)?;
            Some((since, Self { loss, count, produced: counts.produced }))
        });
        found.collect()
    }
}

fn drop_causes(plan: &Plan<'_>) -> Vec<DropCause> {
    let (consumers, producers) = (&plan.design.consumers, &plan.design.producers);
    let topics = || plan.topology.destinations.iter().filter(|it| it.kind == Kind::Topic);
    let any_closes = consumers
        .iter()
        .any(|it| !it.durable && (!it.offline.is_empty() || it.stop.since_start() < plan.duration));
    let causes = [
        (topics().next().is_some() && any_closes, DropCause::SubscriberClosed),
        (topics().any(|it| it.settings.pending_limit.is_some()), DropCause::PendingLimit),
        (consumers.iter().any(|it| it.ack == Ack::OnReceive), DropCause::AcknowledgedOnReceive),
        (producers.iter().any(|it| it.reply.is_some()), DropCause::LateReply),
    ];
    causes.into_iter().filter_map(|(applies, cause)| applies.then_some(cause)).collect()
}

pub(crate) struct ReplyTimeouts {
    pub producer: String,
    pub timed_out: f64,
    /// Of its requests.
    pub share: f64,
}

impl Detect for ReplyTimeouts {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let Some(since) = observed.first(Incident::TimedOut) else { return Vec::new() };
        let found = observed.result.producers.iter().filter_map(|(name, producer)| {
            let replies = producer.replies.as_ref().filter(|replies| replies.timed_out > 0.0)?;
            let timed_out = replies.timed_out;
            let share = timed_out / (timed_out + replies.replied);
            Some((since, Self { producer: name.clone(), timed_out, share }))
        });
        found.collect()
    }
}
