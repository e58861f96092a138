//! Messages that never reach a consumer, and replies that come too late.

use super::broker::{limit_reached, remedies_for_limit};
use super::describe::{Describe, Description, Keys, producer_key};
use crate::format::{count, percent};
use crate::study::diagnose::{DropCause, Loss, MessageLoss, ReplyTimeouts};

const BE_DURABLE: &str =
    "A subscriber keeps its messages while it is closed only with `durable = true`, or on a queue.";

impl Describe for MessageLoss {
    const TITLE: &'static str = "Messages lost";

    fn describe(&self, keys: Keys) -> Description {
        let refused;
        let (figure, fate) = match &self.loss {
            Loss::Rejected(None) => ("rejected", "were refused"),
            Loss::Rejected(Some(limit)) => {
                refused = format!("were refused as {}", limit_reached(limit));
                ("rejected", refused.as_str())
            }
            Loss::Expired => ("expired", "expired unread"),
            Loss::DeadLettered { .. } => {
                ("dead_lettered", "failed every delivery and were dead-lettered")
            }
            Loss::Dropped(_) => ("dropped", "were dropped"),
            Loss::Missed => ("missed", "were missed by subscribers that were offline"),
            Loss::Unrouted => ("unrouted", "were never sent, as no destination accepts them"),
        };
        let (lost, produced) = (count(self.count), count(self.produced));
        Description {
            summary: format!("Messages that {fate}: {lost} (of {produced} produced)."),
            remedies: remedies(&self.loss, keys),
            figures: vec![(figure, self.count)],
            ..Description::default()
        }
    }
}

fn remedies(loss: &Loss, keys: Keys) -> Vec<String> {
    match loss {
        Loss::Rejected(limit) => limit.iter().flat_map(|it| remedies_for_limit(it, keys)).collect(),
        Loss::Expired => vec![
            "If somebody wants them, shorten their wait or raise the producer's `ttl` \
             (timeToLive). Zombies and late replies are meant to expire."
                .into(),
        ],
        Loss::DeadLettered { is_poison } => remedies_for_dead_letters(*is_poison, keys),
        Loss::Dropped(causes) => causes.iter().map(|it| remedy_for_drop(it, keys)).collect(),
        Loss::Missed => vec![BE_DURABLE.into()],
        Loss::Unrouted => vec![
            "`brokersim check` shows which they are. If they matter, add a consumer or a \
             destination that accepts them."
                .into(),
        ],
    }
}

fn remedies_for_dead_letters(is_poison: bool, keys: Keys) -> Vec<String> {
    const KEEP_ALL: &str = "dead_letter_non_persistent";
    let remedy = if is_poison {
        "Poison messages fail however often they are tried: mend the consumer, or keep them from \
         it with a selector."
            .into()
    } else {
        format!(
            "If the failures pass, outlast them: raise {}, or set `broker.redelivery_backoff`.",
            keys.broker("max_redeliveries")
        )
    };
    let caveat = keys.broker_has(KEEP_ALL).then(|| {
        format!("The broker keeps only persistent ones, unless {} is set.", keys.broker(KEEP_ALL))
    });
    [remedy].into_iter().chain(caveat).collect()
}

fn remedy_for_drop(cause: &DropCause, keys: Keys) -> String {
    match cause {
        DropCause::SubscriberClosed => BE_DURABLE.into(),
        DropCause::PendingLimit => format!(
            "A slow subscriber loses its oldest messages beyond {}: raise it, or speed the \
             subscriber up.",
            keys.broker("pending_limit")
        ),
        DropCause::AcknowledgedOnReceive => {
            "A message that fails after `ack = \"on-receive\"` is gone: acknowledge after \
             processing."
                .into()
        }
        DropCause::LateReply => {
            "A reply that comes after `reply.timeout` is thrown away: raise the timeout, or answer \
             sooner."
                .into()
        }
    }
}

impl Describe for ReplyTimeouts {
    const TITLE: &'static str = "Replies timed out";

    fn describe(&self, _: Keys) -> Description {
        let Self { ref producer, timed_out, share } = *self;
        let (reply, ttl) = (producer_key(producer, "reply"), producer_key(producer, "ttl"));
        Description {
            summary: format!(
                "{} requests of `{producer}` timed out: {} of them.",
                count(timed_out),
                percent(share)
            ),
            remedies: vec![
                format!(
                    "If the replies are merely slow, raise `{reply}.timeout` or add consumer \
                     instances."
                ),
                format!(
                    "Set `{ttl}` to the timeout, so that no work is spent on requests that were \
                     given up."
                ),
            ],
            figures: vec![("timed_out", timed_out), ("share", share)],
            ..Description::default()
        }
    }
}
