//! The figures on which designs are compared, put so that they mean the same for every design.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::reason::{Cost, Measure, Remark, Standing};
use crate::analysis::DesignFindings;
use crate::analysis::judge::{Fault, Judgement};
use crate::assessment::losses::has_deadline;
use crate::assessment::paired::PairedFigure;
use crate::assessment::service::{Party, Shortfall, ShortfallCause};
use crate::assessment::settling::Unsettled;
use crate::metrics::{DesignResult, IncidentResult, Loss, Served};
use crate::model::sim::Plan;
use crate::scenario::{Kind, Objective, Scenario, Source};
use crate::selector::Selector;

/// Designs whose messages, or copies of each, differ by this ratio do different jobs.
pub(crate) const DIFFERENT_WORK: f64 = 1.05;

/// As much of a design's run as the comparison needs, which is no histogram or time series.
#[derive(Serialize, Deserialize)]
pub(crate) struct Scorecard {
    pub name: String,
    pub is_random: bool,
    pub judgement: Judgement,
    pub unsettled: Option<Unsettled>,
    /// Lower is better in all of them.
    pub figures: IndexMap<Measure, PairedFigure>,
    /// What the figures on losses consist of, where they are not zero.
    pub shortfalls: IndexMap<Measure, Shortfall>,
    pub remarks: Vec<Remark>,
    pub incident: Option<Remark>,
    pub copies: f64,
    /// `None` with a closed loop.
    pub produced: Option<f64>,
    pub subscriptions: f64,
    pub narrows_consumers: bool,
}

impl Scorecard {
    pub fn new(
        scenario: &Scenario,
        plan: &Plan<'_>,
        result: &DesignResult,
        findings: &DesignFindings,
    ) -> Self {
        let producers = &plan.design.producers;
        let has_closed_loop =
            producers.iter().any(|producer| matches!(producer.source, Source::ClosedLoop { .. }));
        let is_steady = plan.design.change_over_time().is_none() && result.settled;
        let mut card = Self {
            name: result.name.clone(),
            is_random: scenario.is_random,
            judgement: findings.judgement.clone(),
            unsettled: findings.unsettled.clone(),
            figures: IndexMap::new(),
            shortfalls: IndexMap::new(),
            remarks: remarks(result, findings),
            incident: worst_incident(scenario, result),
            copies: copies_per_message(result),
            produced: (!has_closed_loop).then_some(result.first_messages()),
            subscriptions: result.broker.subscriptions,
            narrows_consumers: plan.design.narrows_consumers,
        };
        for (index, assessment) in findings.judgement.objectives.iter().enumerate() {
            if let Some(distance) = assessment.distance {
                card.figures.insert(Measure::Objective(index), distance.into());
            }
        }
        let twins = twins(plan);
        for party in parties(result) {
            card.add_losses(&scenario.objectives, result, &party);
            if !matches!(&party, Party::Consumer(name) if twins.contains(name)) {
                card.add_latencies(result, party, is_steady);
            }
        }
        card.add(Measure::LeftOut, result);
        card.add(Measure::Unwanted, result);
        // Only a closed loop lets the design decide how much is sent.
        if has_closed_loop {
            card.add(Measure::TimePerMessage, result);
        }
        for cost in [Cost::Instances, Cost::Processor, Cost::Threads, Cost::Destinations] {
            card.add(Measure::Cost(cost), result);
        }
        card
    }

    fn add(&mut self, measure: Measure, result: &DesignResult) {
        if let Some(figure) = PairedFigure::of(result, |run| self.read(&measure, run)) {
            self.figures.insert(measure, figure);
        }
    }

    /// A measure in one replication. Losses and objectives have figures of their own making.
    fn read(&self, measure: &Measure, run: &DesignResult) -> Option<f64> {
        match measure {
            Measure::P99(Party::RoundTrip(name)) => {
                run.producers[name].replies.as_ref()?.round_trip_ms.p99
            }
            Measure::Mean(Party::RoundTrip(name)) => {
                run.producers[name].replies.as_ref()?.round_trip_ms.mean
            }
            Measure::P99(party) => served(run, party).p99_ms,
            Measure::Mean(party) => served(run, party).mean_ms,
            Measure::WorstGroup(name) => run.consumers[name].worst.as_ref()?.latency_ms.p99,
            Measure::LeftOut | Measure::Unwanted => Some(unwanted_share(run)),
            // Copies are not counted as messages.
            Measure::TimePerMessage => Some(self.copies / run.throughput_per_s.max(1e-9)),
            Measure::Cost(Cost::Instances) => Some(run.broker.instances),
            Measure::Cost(Cost::Processor) => Some(run.broker.cpu_utilization),
            Measure::Cost(Cost::Threads) => Some(run.broker.threads_needed),
            Measure::Cost(Cost::Destinations) => Some(run.broker.destinations),
            _ => None,
        }
    }

    fn add_losses(&mut self, objectives: &[Objective], result: &DesignResult, party: &Party) {
        let mut measures = vec![Measure::Lost(party.clone())];
        let is_left_to_deadline = match party {
            Party::Consumer(name) => has_deadline(objectives, name),
            Party::All => result.consumers.keys().any(|name| has_deadline(objectives, name)),
            _ => false,
        };
        if !is_left_to_deadline {
            measures.extend([Measure::Abandoned(party.clone()), Measure::Undone(party.clone())]);
        }
        for measure in measures {
            let shortfall_in = |run: &DesignResult| {
                let undone = Shortfall::of(run, party).without(ShortfallCause::Lost(Loss::Poison));
                match measure {
                    Measure::Lost(_) => undone.without(ShortfallCause::Unfinished),
                    Measure::Undone(_) if result.unstable => {
                        undone.without(ShortfallCause::Taken).beyond(objectives)
                    }
                    _ => undone.without(ShortfallCause::Taken).beyond(objectives).lost(),
                }
            };
            let shortfall = shortfall_in(result);
            let figure = PairedFigure::of_shortfall(result, shortfall_in);
            if shortfall.count() > 0.0 {
                self.shortfalls.insert(measure.clone(), shortfall);
            }
            self.figures.insert(measure, figure);
        }
    }

    fn add_latencies(&mut self, result: &DesignResult, party: Party, is_steady: bool) {
        let mean = Measure::Mean(party.clone());
        self.add(Measure::P99(party.clone()), result);
        self.add(mean.clone(), result);
        if matches!(party, Party::RoundTrip(_)) {
            return;
        }
        let runs = &result.detail.replications;
        if (is_steady || runs.len() == 1)
            && let Some(figure) = self.figures.get_mut(&mean)
        {
            figure.stretches = mean_latencies_by_stretch(runs, &party);
        }
        if let Party::Consumer(name) = party {
            self.add(Measure::WorstGroup(name), result);
        }
    }

    /// The reasons will call the design `name`.
    pub fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub fn is_stable(&self) -> bool {
        !self.judgement.is_unstable()
    }

    pub fn meets_objectives(&self) -> bool {
        self.judgement.objectives.iter().all(|assessment| assessment.miss.is_none())
    }

    pub fn standing(&self) -> Standing {
        if self.judgement.works() {
            Standing::Works
        } else if self.judgement.fails() {
            Standing::Fails
        } else {
            Standing::Undecided
        }
    }

    pub fn sure_misses(&self) -> usize {
        self.judgement
            .objectives
            .iter()
            .filter(|found| found.miss.is_some() && found.uncertainty.is_none())
            .count()
    }

    /// How many objectives are undecided.
    pub fn undecided(&self) -> usize {
        self.judgement
            .objectives
            .iter()
            .filter(|assessment| assessment.uncertainty.is_some())
            .count()
    }

    /// Whether it would miss fewer objectives than `other` even if it missed all its undecided ones.
    pub fn surely_misses_fewer_than(&self, other: &Self) -> bool {
        self.sure_misses() + self.undecided() < other.sure_misses()
    }

    /// Whether a higher `measure` than another design's can count against it.
    pub fn is_held_to(&self, measure: &Measure) -> bool {
        match *measure {
            Measure::Objective(index) => self.judgement.objectives[index].miss.is_some(),
            Measure::LeftOut => self.narrows_consumers,
            _ => true,
        }
    }

    pub fn value(&self, measure: &Measure) -> Option<f64> {
        Some(self.figures.get(measure)?.value)
    }

    pub fn instances(&self) -> f64 {
        self.figures[&Measure::Cost(Cost::Instances)].value
    }

    pub fn delivers_fewer_copies_than(&self, other: &Self) -> bool {
        self.copies * DIFFERENT_WORK < other.copies
    }

    pub fn is_sent_less_than(&self, other: &Self) -> bool {
        match (self.produced, other.produced) {
            (Some(own), Some(others)) => own * DIFFERENT_WORK < others,
            _ => false,
        }
    }
}

/// The consumers and requesters whose service is compared. An overall figure can hide a small consumer.
fn parties(result: &DesignResult) -> Vec<Party> {
    let mut parties = Vec::from_iter(result.consumers.keys().cloned().map(Party::Consumer));
    for (name, producer) in &result.producers {
        if producer.replies.is_some() {
            parties.push(Party::RoundTrip(name.clone()));
        }
    }
    parties.push(Party::All);
    parties
}

/// A few replications say little about their own spread, and stretches of them say more. NaN stands
/// for a stretch without messages.
fn mean_latencies_by_stretch(runs: &[DesignResult], party: &Party) -> Vec<f64> {
    // Longer stretches are more independent.
    let length = if runs.len() > 2 { 2 } else { 1 };
    let mut means = Vec::new();
    for run in runs {
        for stretch in served(run, party).stretches_ms.chunks(length) {
            let sum: Option<f64> = stretch.iter().copied().sum();
            means.push(sum.unwrap_or(f64::NAN) / length as f64);
        }
    }
    means
}

/// Consumers that compete for the very same messages. Their own latencies show only who got which.
fn twins<'a>(plan: &Plan<'a>) -> IndexSet<&'a String> {
    let mut twins = IndexSet::new();
    for queue in &plan.topology.destinations {
        if queue.kind != Kind::Queue {
            continue;
        }
        let mut first_with = IndexMap::new();
        for reader in &queue.readers {
            let selector = reader.selector.as_ref().map(Selector::source);
            let first = *first_with.entry(selector).or_insert(reader.consumer);
            if first != reader.consumer {
                twins.insert(&plan.design.consumers[first].name);
                twins.insert(&plan.design.consumers[reader.consumer].name);
            }
        }
    }
    twins
}

fn served<'a>(run: &'a DesignResult, party: &Party) -> &'a Served {
    match party {
        Party::Consumer(name) => &run.consumers[name].served,
        _ => &run.served,
    }
}

/// A message that nobody wants counts the same whether it is unrouted, unmatched, expired or a zombie.
fn unwanted_share(run: &DesignResult) -> f64 {
    let counts = &run.messages;
    let on_topics = (counts.unmatched - counts.missed).max(0.0);
    // Under fan-out one message can be left on several queues.
    ((run.unwanted_off_topics() + on_topics) / counts.produced.max(1.0)).min(1.0)
}

/// What the run leaves undone, and no fault already says.
fn remarks(result: &DesignResult, findings: &DesignFindings) -> Vec<Remark> {
    let faults = &findings.judgement.faults;
    let mut remarks = Vec::new();
    if !faults.iter().any(|fault| matches!(fault, Fault::Loses { .. })) {
        remarks.extend(worst_loss(result).map(Remark::Loses));
    }
    if findings.judgement.growth().is_none() {
        remarks.extend(most_unfinished(result, findings.ends_behind));
    }
    let unwanted = unwanted_share(result);
    if unwanted > 1e-9 && !faults.iter().any(Fault::is_of_unwanted_messages) {
        remarks.push(Remark::Unwanted(unwanted));
    }
    remarks
}

fn worst_loss(result: &DesignResult) -> Option<Shortfall> {
    let mut worst: Option<Shortfall> = None;
    for party in parties(result) {
        let loss = Shortfall::of(result, &party).lost();
        if loss.count() > 0.0 && worst.as_ref().is_none_or(|worst| loss.share() > worst.share()) {
            worst = Some(loss);
        }
    }
    worst
}

fn most_unfinished(result: &DesignResult, ends_behind: bool) -> Option<Remark> {
    // A message that has waited twice as long as any took is not just on its way.
    let mut overdue_ms = 2.0 * result.latency_ms.max.unwrap_or(0.0);
    if ends_behind {
        overdue_ms = overdue_ms.min(result.detail.trends.bucket_ms);
    }
    let stuck = result.consumers.iter().filter(|(_, consumer)| consumer.oldest_ms > overdue_ms);
    let (name, consumer) =
        stuck.max_by(|(_, one), (_, other)| one.remaining.total_cmp(&other.remaining))?;
    Some(Remark::Unfinished {
        consumer: name.clone(),
        messages: consumer.remaining,
        oldest_ms: consumer.oldest_ms,
    })
}

/// The worst incident of a stable design. Where there are objectives they speak for most incidents, and
/// only one that they overlook counts.
fn worst_incident(scenario: &Scenario, result: &DesignResult) -> Option<Remark> {
    if result.unstable {
        return None;
    }
    let has_objectives = !scenario.objectives.is_empty();
    let mut incidents = Vec::from_iter(&result.incidents);
    if has_objectives {
        incidents.retain(|incident| is_overlooked(incident, scenario, result));
    }
    let worst = incidents
        .iter()
        .max_by(|one, other| one.worst_latency_ms.total_cmp(&other.worst_latency_ms))?;
    Some(Remark::Incident {
        consumer: worst.consumer.clone(),
        during_ms: worst.from_ms..worst.until_ms,
        worst_ms: worst.worst_latency_ms,
        is_overlooked: has_objectives,
    })
}

/// Whether its messages were far later than an objective allows, and yet too few in the run to break it.
fn is_overlooked(incident: &IncidentResult, scenario: &Scenario, result: &DesignResult) -> bool {
    /// A percentile lets some messages be later than its limit.
    const FAR_LATER: f64 = 10.0;
    for (objective, outcome) in scenario.objectives.iter().zip(&result.objectives) {
        // The late messages may be those that a `where` leaves out on purpose.
        if outcome.met
            && objective.condition.is_none()
            && let Some(limit_ms) = objective.latency_limit_ms(&incident.consumer)
            && incident.worst_latency_ms > FAR_LATER * limit_ms
        {
            return true;
        }
    }
    false
}

/// How many queues or subscriptions a message enters, on average, if it enters any.
fn copies_per_message(result: &DesignResult) -> f64 {
    let counts = &result.messages;
    let entered = counts.produced
        - counts.unrouted
        - counts.unmatched
        - counts.rejected
        - counts.unsent
        - counts.scheduled;
    (result.detail.offered / entered.max(1.0)).max(1.0)
}
