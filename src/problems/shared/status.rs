//! What the objectives say of each consumer: whether its waits need explaining, and from what length.

use super::DesignRun;
use crate::assessment::objectives::MissCause;
use crate::metrics::{Cause, Latencies, Latency};
use crate::scenario::{Deadline, Metric, Objective, Source, Subject};

#[derive(Clone, Default)]
pub(crate) struct ConsumerStatus {
    /// It is unstable or is why an objective is missed, so a cause has to be named.
    pub is_in_trouble: bool,
    /// The metric of that objective, where a result has such a figure and lower is better.
    pub missed: Option<Metric>,
    /// The limit of that objective, if it is a time.
    pub limit_ms: f64,
    /// The strictest limit on its latency that it keeps. A shorter wait is no alarm.
    pub tolerated_ms: f64,
}

/// What an objective can limit that no wait adds to.
pub(crate) enum DesignCost {
    Processor,
    /// Threads, connections, instances and their like.
    Size,
    Disorder,
}

impl DesignCost {
    pub fn measured_by(metric: &Metric) -> Option<Self> {
        match metric.keys()[..] {
            ["broker", "peak_memory_bytes" | "store_bytes" | "dead_letter_depth"] => None,
            ["broker", "selector_evaluations" | "context_switches" | "dispatches", ..] => {
                Some(Self::Processor)
            }
            ["broker", key, ..] if key.starts_with("cpu_") => Some(Self::Processor),
            ["broker", ..] | ["consumers", _, "instances" | "concurrency", ..] => Some(Self::Size),
            ["messages", "out_of_order"] => Some(Self::Disorder),
            _ => None,
        }
    }
}

/// One for each consumer.
pub(super) fn statuses(run: &DesignRun<'_>, objectives: &[Objective]) -> Vec<ConsumerStatus> {
    let mut statuses = Vec::new();
    for consumer in run.result.consumers.values() {
        statuses.push(ConsumerStatus { is_in_trouble: consumer.unstable, ..Default::default() });
    }
    // Where producers are blocked, the backlog grows in them and at no consumer.
    if run.result.unstable && run.result.messages.unsent > 0.0 {
        let all = Vec::from_iter(0..statuses.len());
        if let Some(consumer) = largest(&all, &|consumer| time_waiting(run, consumer)) {
            statuses[consumer].is_in_trouble = true;
        }
    }
    for (objective, assessment) in objectives.iter().zip(run.assessments) {
        match &assessment.miss {
            Some(miss) if !matches!(miss.cause, MissCause::Unstable) => {
                note_missed(run, objective, &mut statuses);
            }
            _ => note_kept(run, objective, &mut statuses),
        }
    }
    note_timeouts(run, &mut statuses);
    excuse_those_with_rivals(run, &mut statuses);
    statuses
}

fn note_kept(run: &DesignRun<'_>, objective: &Objective, statuses: &mut [ConsumerStatus]) {
    let Some(limit_ms) = time_limit_ms(objective) else { return };
    for consumer in covered_consumers(run, objective) {
        let tolerated_ms = &mut statuses[consumer].tolerated_ms;
        *tolerated_ms = if *tolerated_ms > 0.0 { tolerated_ms.min(limit_ms) } else { limit_ms };
    }
}

fn note_missed(run: &DesignRun<'_>, objective: &Objective, statuses: &mut [ConsumerStatus]) {
    let covered = covered_consumers(run, objective);
    let limit_ms = time_limit_ms(objective).map(|limit_ms| {
        if objective.is_end_to_end() {
            part_of_a_stage_ms(run, &covered, limit_ms)
        } else {
            limit_ms
        }
    });
    let culprits = match limit_ms {
        Some(limit_ms) => late_consumers(run, &covered, objective, limit_ms),
        None if DesignCost::measured_by(&objective.metric).is_some() => return,
        None => Vec::from_iter(most_held_up(run, covered.clone())),
    };
    if let Some(metric) = whole_chain(objective) {
        for &consumer in &covered {
            statuses[consumer].missed.get_or_insert(metric.clone());
        }
    }
    for consumer in culprits {
        let status = &mut statuses[consumer];
        status.is_in_trouble = true;
        status.limit_ms = limit_ms.unwrap_or(status.limit_ms);
        if status.missed.is_none() && objective.deadline.is_none() && objective.min.is_none() {
            let mut metric = objective.metric.clone();
            if metric.subject == Subject::EachConsumer {
                metric.subject = Subject::Consumer(run.consumer(consumer).name.clone());
            }
            status.missed = Some(metric);
        }
    }
}

/// Some of the `stages` of a late chain take more than this, an equal part of its time.
fn part_of_a_stage_ms(run: &DesignRun<'_>, stages: &[usize], limit_ms: f64) -> f64 {
    let (mut whole_ms, mut parts) = (limit_ms, 1);
    for &stage in stages {
        let figures = &run.result.consumers[stage];
        whole_ms =
            whole_ms.max(figures.end_to_end_ms.as_ref().and_then(|it| it.p99).unwrap_or(0.0));
        parts = parts.max(run.plan.roster.stages.get(stage).map_or(1, Vec::len));
    }
    whole_ms / parts as f64
}

/// The figure by which a change to any stage is judged, if the objective is on the chains of one consumer.
fn whole_chain(objective: &Objective) -> Option<Metric> {
    let Subject::Consumer(last) = &objective.metric.subject else { return None };
    match objective.deadline {
        _ if !objective.is_end_to_end() => None,
        Some(_) => Some(Metric::of_consumer(last, &["end_to_end_ms", "p99"])),
        None => Some(objective.metric.clone()),
    }
}

/// A requester's timeout is a deadline that needs no objective.
fn note_timeouts(run: &DesignRun<'_>, statuses: &mut [ConsumerStatus]) {
    let share = Deadline::USUAL_SHARE;
    for (producer, figures) in run.design.producers.iter().zip(run.result.producers.values()) {
        let (Some(reply), Some(replies)) = (producer.reply, &figures.replies) else { continue };
        if replies.timed_out <= (1.0 - share) * (replies.timed_out + replies.replied) {
            continue;
        }
        let limit_ms = reply.timeout.as_millis_f64();
        for (consumer, status) in statuses.iter_mut().enumerate() {
            if !status.is_in_trouble && latencies(run, consumer).quantile_ms(share) > Some(limit_ms)
            {
                status.is_in_trouble = true;
                status.missed = Some(Metric::of_producer(&producer.name, &["timed_out"]));
                status.limit_ms = limit_ms;
            }
        }
    }
}

/// What sits in a rival's buffer is that rival's trouble, provided that some consumer is left to blame.
fn excuse_those_with_rivals(run: &DesignRun<'_>, statuses: &mut [ConsumerStatus]) {
    let mut excused = Vec::new();
    let mut is_any_to_blame = false;
    for (consumer, status) in statuses.iter().enumerate() {
        if is_backlog_with_rivals(run, consumer) {
            excused.push(consumer);
        } else {
            is_any_to_blame |= status.is_in_trouble;
        }
    }
    if is_any_to_blame {
        for consumer in excused {
            statuses[consumer].is_in_trouble = false;
        }
    }
}

/// Whether rivals hold clearly more than half of the messages that it is left waiting for.
fn is_backlog_with_rivals(run: &DesignRun<'_>, consumer: usize) -> bool {
    let mut own = 0.0;
    for replication in run.evidence {
        own += replication.accounts[consumer].backlog as f64;
    }
    run.result.consumers[consumer].remaining > 2.0 * own / run.evidence.len() as f64 + 10.0
}

/// The consumer that an objective names, with the stages before it if those count, or else all.
fn covered_consumers(run: &DesignRun<'_>, objective: &Objective) -> Vec<usize> {
    let Subject::Consumer(name) = &objective.metric.subject else {
        return (0..run.result.consumers.len()).collect();
    };
    let Some(named) = run.result.consumers.get_index_of(name) else { return Vec::new() };
    match run.plan.roster.stages.get(named) {
        Some(stages) if objective.is_end_to_end() => stages.clone(),
        _ => {
            let all = 0..run.result.consumers.len();
            all.filter(|&index| objective.names(&run.consumer(index).name)).collect()
        }
    }
}

/// The limit that an objective puts on how long a message takes, finished or not, if it puts one.
fn time_limit_ms(objective: &Objective) -> Option<f64> {
    match objective.metric.last_key() {
        "oldest_ms" => objective.max,
        _ => objective.time_limit_ms(),
    }
}

/// The consumers that would miss the objective by themselves, or else the one with the latest message.
fn late_consumers(
    run: &DesignRun<'_>,
    covered: &[usize],
    objective: &Objective,
    limit_ms: f64,
) -> Vec<usize> {
    let statistic = objective.metric.last_key();
    let share = match objective.deadline {
        Some(deadline) => deadline.share,
        None => Latency::quantile_named(statistic).unwrap_or(1.0),
    };
    let mut late = Vec::new();
    for &consumer in covered {
        let latencies = latencies(run, consumer);
        let figure_ms =
            if statistic == "mean" { latencies.mean_ms() } else { latencies.quantile_ms(share) };
        if figure_ms > Some(limit_ms) {
            late.push(consumer);
        }
    }
    if late.is_empty() {
        let excess_ms = |consumer| latencies(run, consumer).max().as_millis_f64() - limit_ms;
        late.extend(largest(covered, &excess_ms));
    }
    late
}

/// The consumer whose messages took the most time, of those that mostly waited. In a closed loop any
/// time counts, as it all lowers the rate.
fn most_held_up(run: &DesignRun<'_>, mut consumers: Vec<usize>) -> Option<usize> {
    let mut producers = run.design.producers.iter();
    if !producers.any(|producer| matches!(producer.source, Source::ClosedLoop { .. })) {
        consumers
            .retain(|&consumer| time_waiting(run, consumer) > time_in_all(run, consumer) / 2.0);
    }
    largest(&consumers, &|consumer| time_in_all(run, consumer))
}

fn latencies(run: &DesignRun<'_>, consumer: usize) -> Latencies {
    run.result.detail.with_unfinished(Some(&run.consumer(consumer).name))
}

fn time_waiting(run: &DesignRun<'_>, consumer: usize) -> f64 {
    time_without(run, consumer, Some(Cause::Service))
}

fn time_in_all(run: &DesignRun<'_>, consumer: usize) -> f64 {
    time_without(run, consumer, None)
}

/// The nanoseconds that a consumer's messages spent, over all replications.
fn time_without(run: &DesignRun<'_>, consumer: usize, left_out: Option<Cause>) -> f64 {
    let mut time = 0.0;
    for cause in Cause::ALL {
        if Some(cause) != left_out {
            for replication in run.evidence {
                time += replication.accounts[consumer].spent[cause];
            }
        }
    }
    time
}

/// The last of the consumers with the largest figure. `None` where no figure is above zero.
fn largest(consumers: &[usize], figure_of: &dyn Fn(usize) -> f64) -> Option<usize> {
    let mut largest = None;
    let mut most = 0.0;
    for &consumer in consumers {
        let figure = figure_of(consumer);
        if figure > 0.0 && figure >= most {
            largest = Some(consumer);
            most = figure;
        }
    }
    largest
}
