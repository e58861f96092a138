//! Troubles of a consumer: too much work, work held in the wrong buffer, and failures.

use super::Case;
use crate::engine::SimTime;
use crate::format;
use crate::metrics::{Diagnosis, DiagnosisKind};
use crate::scenario::{Consumer, Kind};
use crate::sim::{Evidence, Incident, Load, Spell};
use crate::study::stability::consumer_falls_behind;

/// A trouble that lasts for less of the run than this is a passing burst.
const LEAST_SHARE: f64 = 0.05;
/// An instance this busy never rests.
const FLAT_OUT: f64 = 0.95;
/// The utilisation at which a pool of instances still answers promptly.
const COMFORTABLE: f64 = 0.8;

pub(super) fn overloaded(case: &Case<'_>) -> Vec<Diagnosis> {
    let spells = case.typical(|evidence| {
        (0..case.result.consumers.len()).filter_map(move |index| {
            let spells = loads(case, evidence, index)
                .iter()
                .enumerate()
                .filter_map(|(group, load)| Some((group, load.worst_spell?)));
            let (group, spell) = spells
                .filter(|(_, spell)| is_beyond_chance(case, spell))
                .max_by_key(|(_, spell)| spell.shortfall)?;
            Some((index, spell.since, (group, spell)))
        })
    });
    let diagnose = |index: usize| match spells.iter().find(|&&(consumer, ..)| consumer == index) {
        Some(&(_, _, (group, spell))) => Some(outpaced(case, index, group, spell)),
        None => flat_out(case, index),
    };
    (0..case.result.consumers.len()).filter_map(diagnose).collect()
}

/// Those of one consumer's groups.
fn loads<'a>(case: &Case<'_>, evidence: &'a Evidence, consumer: usize) -> &'a [Load] {
    &evidence.loads[case.plan.teams_of(consumer)]
}

/// Arrivals and completions are counts, so by chance they differ by about the root of their sum,
/// or more if messages come in bursts.
fn is_beyond_chance(case: &Case<'_>, spell: &Spell) -> bool {
    let burst = case.plan.design.producers.iter().map(|producer| producer.burst).max().unwrap_or(1);
    let arrivals = (spell.finished + spell.shortfall) as f64;
    let chance = (arrivals * f64::from(burst) + spell.finished as f64).sqrt();
    spell.shortfall as f64 >= (4.0 * chance).max(20.0)
        && spell.until - spell.since >= case.duration.scaled(LEAST_SHARE)
}

fn outpaced(case: &Case<'_>, index: usize, group: usize, spell: Spell) -> Diagnosis {
    let seconds = (spell.until - spell.since).as_secs_f64();
    let (capacity, shortfall) =
        (spell.finished.max(1) as f64 / seconds, spell.shortfall as f64 / seconds);
    let until = match spell.until.since_start() >= case.duration.scaled(1.0 - LEAST_SHARE) {
        true => String::new(),
        false => format!(" until {}", format::millis(spell.until.since_start().as_millis_f64())),
    };
    let name = &case.plan.design.consumers[index].groups[group].name;
    let demand = format!("`{name}` was offered {}{until}", format::rate(capacity + shortfall));
    short_of_instances(case, index, spell.since, &demand, capacity + shortfall, capacity)
}

/// Overload that builds no backlog with every instance busy: it is too slight to tell from chance over
/// one stretch, or the producer is held back, or one instance gets all the work.
fn flat_out(case: &Case<'_>, index: usize) -> Option<Diagnosis> {
    let (consumer, figures, counts) =
        (&case.plan.design.consumers[index], &case.result.consumers[index], &case.result.messages);
    let held_back = counts.unsent + counts.rejected;
    let falls_behind = consumer_falls_behind(case.result, index);
    let since = case.evidence[0]
        .stalls
        .values()
        .map(|stall| stall.since)
        .min()
        .filter(|_| !falls_behind)
        .unwrap_or_default();
    if figures.utilization >= FLAT_OUT && (falls_behind || held_back > counts.produced / 100.0) {
        let groups = consumer.groups.len() as f64;
        let offered = figures.offered_per_s * counts.produced
            / (counts.produced - held_back).max(1.0)
            / groups;
        let capacity = figures.throughput_per_s / figures.utilization / groups;
        let demand =
            format!("The producers have {} for `{}`", format::rate(offered), consumer.name);
        return (offered >= capacity && capacity > 0.0)
            .then(|| short_of_instances(case, index, since, &demand, offered, capacity));
    }
    let busiest =
        loads(case, &case.evidence[0], index).iter().map(|load| load.busiest_instance).max()?;
    let is_serial = consumer.exclusive || case.plan.workload.schema().slot("JMSXGroupID").is_some();
    (falls_behind && is_serial && busiest >= case.measured.scaled(FLAT_OUT)).then(|| {
        let summary = format!(
            "One instance of `{}` is always busy and falls behind, while on average they are {} busy. More instances would not help.",
            consumer.name,
            format::percent(figures.utilization)
        );
        let remedy = match consumer.exclusive {
            true => "An exclusive consumer is served alone: drop `exclusive`, and keep order with JMSXGroupID.",
            false => "A message group stays with one instance: spread the traffic over more values of JMSXGroupID.",
        };
        Diagnosis::new(DiagnosisKind::ConsumerOverloaded, since, summary).of(&consumer.name).remedies([remedy])
    })
}

fn short_of_instances(
    case: &Case<'_>,
    index: usize,
    since: SimTime,
    demand: &str,
    offered: f64,
    capacity: f64,
) -> Diagnosis {
    let consumer = &case.plan.design.consumers[index];
    let each_gets_a_copy = consumer.count > 1 && !consumer.shared && reads_a_topic(case, index);
    let sharing = if each_gets_a_copy { 1.0 } else { f64::from(consumer.count) };
    let work = offered / capacity * sharing;
    let (needed, comfortable) =
        (work.floor() + 1.0, (work / COMFORTABLE).ceil().max(work.floor() + 1.0));
    let summary = format!(
        "{demand}, and with {} it manages {}. It needs at least {} instances to keep up.",
        format::counted(consumer.count as usize, "instance"),
        format::rate(capacity),
        format::count(needed)
    );
    Diagnosis::new(DiagnosisKind::ConsumerOverloaded, since, summary)
        .of(&consumer.name)
        .figure("offered_per_s", offered)
        .figure("capacity_per_s", capacity)
        .figure("instances_needed", needed)
        .remedies([format!(
            "Set `{} = {comfortable}`, which keeps them under 80% busy.",
            Case::key("consumer", &consumer.name, "count")
        )])
        .remedies(obstacle_to_sharing(case, index, consumer))
}

fn obstacle_to_sharing(case: &Case<'_>, index: usize, consumer: &Consumer) -> Option<&'static str> {
    if reads_a_topic(case, index) {
        (!consumer.shared).then_some(
            "Set `shared = true` as well, or on a topic each instance gets every message.",
        )
    } else {
        consumer.exclusive.then_some("Drop `exclusive` as well, or only one instance is served.")
    }
}

fn reads_a_topic(case: &Case<'_>, consumer: usize) -> bool {
    let mut topics = case
        .plan
        .topology
        .destinations
        .iter()
        .filter(|destination| destination.kind == Kind::Topic);
    topics.any(|topic| topic.readers.iter().any(|reader| reader.consumer == consumer))
}

pub(super) fn prefetch_hogging(case: &Case<'_>) -> Vec<Diagnosis> {
    let hoards = case.typical(|evidence| {
        let lasting = evidence
            .hogging
            .iter()
            .filter(|(_, hogging)| hogging.seen.share_of_run() >= LEAST_SHARE);
        lasting.map(|(&key, hogging)| (key, hogging.seen.since, hogging))
    });
    let consumers = &case.plan.design.consumers;
    let mut diagnoses = Vec::new();
    for ((destination, holder), since, hogging) in hoards {
        let (name, destination) = (&consumers[holder].name, case.destination(destination));
        let idle = match hogging.idle_consumer == holder {
            true => "another".into(),
            false => format!("one of `{}`", consumers[hogging.idle_consumer].name),
        };
        let summary = format!(
            "An instance of `{name}` held up to {} messages from `{destination}` in its prefetch buffer while {idle} sat idle, for {} of the run.",
            format::count(hogging.most_held as f64),
            format::percent(hogging.seen.share_of_run())
        );
        let key = Case::key("consumer", name, "prefetch");
        diagnoses.push(
            Diagnosis::new(DiagnosisKind::PrefetchHogging, since, summary)
                .on(destination)
                .of(name)
                .figure("most_held", hogging.most_held as f64)
                .figure("share_of_run", hogging.seen.share_of_run())
                .remedies([format!("Lower `{key}` (jms.prefetchPolicy.queuePrefetch): 1 for slow work, about 10 for work of a few milliseconds.")]),
        );
    }
    diagnoses
}

pub(super) fn redelivery(case: &Case<'_>) -> Vec<Diagnosis> {
    const LEAST_SHARE_HELD_UP: f64 = 0.01;
    let Some(since) = case.first(Incident::Redelivered) else { return Vec::new() };
    let mut diagnoses = Vec::new();
    for (index, (name, figures)) in case.result.consumers.iter().enumerate() {
        let waits = case
            .evidence
            .iter()
            .flat_map(|evidence| loads(case, evidence, index))
            .map(|load| load.redelivery_waits.as_secs_f64());
        let share = waits.sum::<f64>()
            / (case.evidence.len() as f64 * figures.instances * case.measured.as_secs_f64());
        if share >= LEAST_SHARE_HELD_UP {
            let design = case.plan.design;
            let lower_prefetch =
                (design.prefetch(&design.consumers[index], Kind::Queue) > 1).then(|| {
                    format!(
                        "Lower `{}`, so that other instances take what would wait behind a retry.",
                        Case::key("consumer", name, "prefetch")
                    )
                });
            let summary = format!(
                "`{name}` spent {} of its time waiting to retry failed messages, and took no others meanwhile.",
                format::percent(share)
            );
            diagnoses.push(Diagnosis::new(DiagnosisKind::Redelivery, since, summary).of(name).figure("share_of_time", share).remedies([
                "If the failures are permanent, lower `broker.max_redeliveries` (maximumRedeliveries) or `broker.redelivery_delay` (initialRedeliveryDelay).",
            ]).remedies(lower_prefetch));
        }
    }
    diagnoses
}
