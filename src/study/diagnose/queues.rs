//! Troubles of a queue: a window that is full of the wrong messages, and zombies.

use std::collections::BTreeMap;

use super::{Case, listed};
use crate::engine::SimTime;
use crate::format;
use crate::metrics::{Diagnosis, DiagnosisKind};
use crate::order::Order;
use crate::scenario::Matching;
use crate::sim::Starvation;

/// Seen once, it may be the moment between two page-ins.
const LEAST_SHARE_BLOCKED: f64 = 0.01;

const EXPIRE_REPLIES: &str = "Let late replies expire: set `reply.ttl`, and a short `broker.expiry_period` \
    (expireMessagesPeriod). Late replies a second, times the sum of the two, must stay under the page size.";
const PRIVATE_REPLIES: &str =
    "Give each client a reply queue of its own: `replies = \"per-client\"`.";
const TAKE_ZOMBIES: &str =
    "Add a consumer whose selector takes exactly the zombies: `brokersim check` prints it.";
const EXPIRE_ZOMBIES: &str = "Let them expire: set the producer's `ttl`, and a short `broker.expiry_period` \
    (expireMessagesPeriod), since only the sweep removes them.";

const ALREADY_EXPIRE: &str = "They do expire, so a shorter time to live or `broker.expiry_period` (expireMessagesPeriod) leaves fewer waiting.";

pub(super) fn window_blocked(case: &Case<'_>) -> Vec<Diagnosis> {
    let starved = case.typical(|evidence| {
        let lasting = evidence
            .starvation
            .iter()
            .filter(|(_, it)| it.seen.share_of_run() >= LEAST_SHARE_BLOCKED);
        lasting.map(|(&key, starvation)| (key, starvation.seen.since, starvation))
    });
    let mut by_destination = BTreeMap::<usize, Vec<(usize, SimTime, &Starvation)>>::new();
    for ((destination, consumer), since, starvation) in starved {
        by_destination.entry(destination).or_default().push((consumer, since, starvation));
    }
    by_destination
        .into_iter()
        .map(|(destination, victims)| blocked(case, destination, &victims))
        .collect()
}

fn blocked(
    case: &Case<'_>,
    destination: usize,
    victims: &[(usize, SimTime, &Starvation)],
) -> Diagnosis {
    let consumer =
        |index: usize| case.plan.design.consumers.get(index).map(|consumer| consumer.name.as_str());
    let &(worst_hit, _, worst) =
        victims.iter().max_by_key(|(_, _, it)| it.waiting).expect("there is a victim");
    let since = victims.iter().map(|&(_, since, _)| since).min().unwrap_or_default();
    let waiting: u64 = victims.iter().map(|(_, _, starvation)| starvation.waiting).sum();
    let mut occupants: Vec<_> =
        worst.occupants.iter().map(|(&owner, &count)| (owner, count)).collect();
    occupants.order_by_key(|&(_, count)| std::cmp::Reverse(count));
    let counted: u64 = occupants.iter().map(|&(_, count)| count).sum();
    let occupant = |&(owner, count): &(Option<usize>, u64)| {
        let whose = match owner.and_then(consumer) {
            Some(name) => format!("messages for `{name}`"),
            None if case.is_reply_queue(destination) => "late replies that nobody waits for".into(),
            None => "zombies that no selector wants".into(),
        };
        format!("{whose} ({})", format::percent(count as f64 / counted as f64))
    };
    let obstacle = match occupants[..] {
        [] => "were on disk, with no memory to load them".into(),
        _ => format!(
            "waited behind a full window of {}, taken up by {}",
            format::count(worst.window as f64),
            listed(occupants.iter().map(occupant))
        ),
    };
    let names = victims.iter().map(|&(index, ..)| {
        consumer(index).map_or("requesters".into(), |name| format!("`{name}`"))
    });
    let name = case.destination(destination);
    let summary = format!(
        "On `{name}`, {} sat idle for {} of the run while up to {} messages for them {obstacle}.",
        listed(names),
        format::percent(worst.seen.share_of_run()),
        format::count(waiting as f64),
    );
    let remedies = remedies_for_block(
        case,
        destination,
        occupants.first().map(|&(owner, _)| owner),
        worst.window,
    );
    Diagnosis {
        consumer: consumer(worst_hit).map(Into::into),
        ..Diagnosis::new(DiagnosisKind::WindowBlocked, since, summary)
    }
    .on(name)
    .figure("share_of_run", worst.seen.share_of_run())
    .figure("waiting", waiting as f64)
    .figure("window", worst.window as f64)
    .remedies(remedies)
}

/// `culprit` is who wants most of the window: nobody for zombies, or `None` if the window is empty.
fn remedies_for_block(
    case: &Case<'_>,
    destination: usize,
    culprit: Option<Option<usize>>,
    window: u64,
) -> Vec<String> {
    let design = case.plan.design;
    let settings = case
        .plan
        .topology
        .destinations
        .get(destination)
        .map_or(&design.broker.destination, |it| &it.settings);
    let is_page_full = design.broker.matching == Matching::Window
        && settings.page_size.is_some_and(|size| window >= size.into());
    let enlarge = match design.broker.matching {
        _ if is_page_full => "`broker.page_size` (maxPageSize)",
        Matching::Cursor => {
            "`broker.page_bytes` (max-read-page-bytes) or `broker.memory_limit` (max-size-bytes)"
        }
        _ => "`broker.memory_limit` (memoryLimit) or `broker.total_memory` (memoryUsage)",
    };
    let postpones =
        format!("Raising {enlarge} only postpones the stall, and makes every scan dearer.");
    match culprit {
        None => vec![format!("Raise {enlarge}, or limit the queues that hold the memory.")],
        Some(None) if case.is_reply_queue(destination) => {
            vec![PRIVATE_REPLIES.into(), EXPIRE_REPLIES.into(), postpones]
        }
        Some(None) => vec![TAKE_ZOMBIES.into(), EXPIRE_ZOMBIES.into(), postpones],
        Some(Some(index)) => {
            let name = &design.consumers[index].name;
            let peak = case.result.consumers[index]
                .depth
                .max
                .min(case.result.destinations[destination].depth.max);
            vec![
                format!("Give `{name}` a queue of its own: `layout = \"per-consumer\"`."),
                format!(
                    "Raise {enlarge} to hold the backlog of `{name}`, which reached {} messages. Every scan gets dearer.",
                    format::count(peak)
                ),
                match design.consumers[index].offline[..] {
                    [] => format!(
                        "Keep that backlog out of the window, with more instances (`{}`), or by moving it into their buffers (`{}`).",
                        Case::key("consumer", name, "count"),
                        Case::key("consumer", name, "prefetch")
                    ),
                    _ => format!("Keep that backlog small, with shorter outages of `{name}`."),
                },
            ]
        }
    }
}

pub(super) fn zombies(case: &Case<'_>) -> Vec<Diagnosis> {
    let haunted = case.typical(|evidence| {
        evidence.oldest_zombies.iter().map(|(&destination, &since)| (destination, since, ()))
    });
    let diagnose = |(index, since, ()): (usize, SimTime, ())| {
        let (name, figures) = (case.destination(index), &case.result.destinations[index]);
        let is_unread =
            case.plan.topology.destinations.get(index).is_some_and(|it| it.readers.is_empty());
        let (what, remedies): (_, &[&str]) = match (case.is_reply_queue(index), is_unread) {
            (true, _) => {
                ("replies that came after their timeout", &[PRIVATE_REPLIES, EXPIRE_REPLIES])
            }
            (_, true) => (
                "messages that nobody reads",
                &["Add a consumer for this queue, or stop sending to it.", EXPIRE_ZOMBIES],
            ),
            _ => ("messages that no selector wants", &[TAKE_ZOMBIES, EXPIRE_ZOMBIES]),
        };
        let share = figures.zombies / figures.enqueued;
        let summary = format!(
            "`{name}` is left with {} {what}: {} of all that entered it.",
            format::count(figures.zombies),
            format::percent(share)
        );
        Diagnosis::new(DiagnosisKind::Zombies, since, summary)
            .on(name)
            .figure("zombies", figures.zombies)
            .figure("share", share)
            .remedies(remedies.iter().map(|&remedy| match remedy {
                EXPIRE_ZOMBIES | EXPIRE_REPLIES if case.result.messages.expired > 0.0 => {
                    ALREADY_EXPIRE
                }
                _ => remedy,
            }))
    };
    haunted.into_iter().map(diagnose).collect()
}
