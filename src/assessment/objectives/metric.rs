//! An objective on a figure of the result.

use serde_json::Value as Json;

use super::{
    Assessment, EARLY_MARGINS, Evaluator, Miss, MissCause, Uncertainty, are_enough,
    early_upper_bound, with_subject,
};
use crate::assessment::paired::CONCLUSIVE_RATIO;
use crate::assessment::service::{Party, Service, Shortfall};
use crate::metrics::{Estimate, Latency, ObjectiveResult, WorstCase};
use crate::scenario::{Deadline, Objective, Subject};

/// How badly one consumer or producer does on an objective. The fields are in order of weight.
#[derive(PartialEq, PartialOrd)]
struct Severity {
    is_missed: bool,
    is_surely_missed: bool,
    distance: f64,
}

impl Severity {
    fn of(assessment: &Assessment) -> Self {
        let is_missed = assessment.miss.is_some();
        Self {
            is_missed,
            is_surely_missed: is_missed && assessment.uncertainty.is_none(),
            distance: assessment.distance.map_or(f64::INFINITY, |distance| distance.value),
        }
    }
}

impl Evaluator<'_> {
    /// With a `*`, it gives the worst of all consumers or producers that have the figure.
    pub(super) fn evaluate(&self, objective: &Objective) -> Assessment {
        let worst = match objective.metric.subject {
            Subject::EachConsumer => self.worst_of(objective, "consumers", Subject::Consumer),
            Subject::Consumer(_) if !objective.parts.is_empty() => {
                self.worst_of(objective, "consumers", Subject::Consumer)
            }
            Subject::EachProducer => self.worst_of(objective, "producers", Subject::Producer),
            _ => None,
        };
        worst.unwrap_or_else(|| self.evaluate_one(objective))
    }

    /// The worst of the subjects in one `map` of the result. `None` if the objective applies to none.
    fn worst_of(
        &self,
        objective: &Objective,
        map: &str,
        subject: fn(String) -> Subject,
    ) -> Option<Assessment> {
        let mut worst: Option<Assessment> = None;
        let mut first_uncertainty = None;
        let mut any_is_narrow = false;
        for name in self.json().get(map)?.as_object()?.keys() {
            if !objective.metric.subject.is_each() && !objective.names(name) {
                continue;
            }
            let own = with_subject(objective, subject(name.clone()));
            let mut next = self.evaluate_one(&own);
            if self.is_exempt(&next) {
                continue;
            }
            next.figures.worst = Some(WorstCase { consumer: name.clone(), from_ms: 0.0 });
            first_uncertainty = first_uncertainty.or(next.uncertainty);
            any_is_narrow |= next.is_narrowly_met;
            let severity = Severity::of(&next);
            if worst.as_ref().is_none_or(|worst| severity > Severity::of(worst)) {
                worst = Some(next);
            }
        }
        let mut worst = worst?;
        // One that misses decides it. Short of that, the doubt of any stands.
        if worst.miss.is_none() {
            worst.uncertainty = first_uncertainty;
            worst.is_narrowly_met = any_is_narrow;
        }
        Some(worst)
    }

    /// Whether a `*` leaves a subject out, as it lacks the figure or had no message to finish.
    fn is_exempt(&self, assessment: &Assessment) -> bool {
        let Some(miss) = &assessment.miss else { return false };
        match (&miss.cause, Party::of_latency(&miss.objective.metric)) {
            (MissCause::NoSuchPart, _) => true,
            (MissCause::NothingFinished, Some(party)) => {
                Shortfall::of(self.result, &party).wanted == 0.0
            }
            _ => false,
        }
    }

    fn evaluate_one(&self, objective: &Objective) -> Assessment {
        let found = objective.metric.find_in(self.json());
        let value = match found {
            Some(&Json::Bool(flag)) => Some(f64::from(flag)),
            _ => found.and_then(Json::as_f64),
        };
        let assessment = match (found, value) {
            (_, Some(value)) => self.assess_value(objective, value),
            (Some(_), None) => Assessment::without_messages(objective),
            (None, None) => Assessment::missed(objective, MissCause::NoSuchPart),
        };
        Assessment {
            figures: ObjectiveResult { value, ..ObjectiveResult::default() },
            ..assessment
        }
    }

    fn assess_value(&self, objective: &Objective, value: f64) -> Assessment {
        let metric = &objective.metric;
        let min = objective.min.unwrap_or(f64::MIN);
        let max = objective.max.unwrap_or(f64::MAX);
        let is_in_bounds = (min..=max).contains(&value);
        if let Some(hidden) = self.hidden_lateness(objective, is_in_bounds) {
            let cause = if is_in_bounds { hidden } else { MissCause::OutOfBounds(value) };
            return Assessment::missed(objective, cause);
        }

        let mut assessment = Assessment::default();
        if !is_in_bounds {
            let cause = MissCause::OutOfBounds(value);
            assessment.miss = Some(Miss::new(objective, cause));
        }
        let [low, high] = *self.result.intervals.get(&metric.to_string()).unwrap_or(&[value; 2]);
        let crosses_limit = [min, max].into_iter().any(|limit| low < limit && limit < high);
        // One sighting is enough to break a limit of none, or one on the longest latency.
        let is_on_longest = metric.is_latency() && metric.last_key() == "max";
        let is_surely_broken = value > max && (max == 0.0 || is_on_longest);
        if crosses_limit && !is_surely_broken {
            assessment.uncertainty = Some(Uncertainty::Chance([low, high]));
        } else if self.is_random && !is_surely_broken {
            assessment.uncertainty = self.lack_of_evidence(objective, value, is_in_bounds);
        }
        let margin = high - value;
        assessment.is_narrowly_met = is_in_bounds
            && (objective.max.is_some_and(|max| early_upper_bound(value, margin) > max)
                || value - EARLY_MARGINS * margin < min);
        let estimate = Estimate::within(value, high - value, self.result.detail.replications.len());
        assessment.distance = distance(objective, estimate);
        assessment
    }

    /// Why a random figure says too little, although no interval of it crosses a limit.
    fn lack_of_evidence(
        &self,
        objective: &Objective,
        value: f64,
        is_met: bool,
    ) -> Option<Uncertainty> {
        if is_met && let Some(party) = Party::of_latency(&objective.metric) {
            let messages = Service::of(self.result, &party).latencies.count() as f64;
            let share = Latency::quantile_named(objective.metric.last_key())
                .unwrap_or(Deadline::USUAL_SHARE);
            if !are_enough(messages, share) {
                return Some(Uncertainty::TooFewMessages(messages));
            }
        }
        let near = value / CONCLUSIVE_RATIO..value * CONCLUSIVE_RATIO;
        let is_near_a_limit =
            objective.min.into_iter().chain(objective.max).any(|limit| near.contains(&limit));
        let is_alone = self.result.detail.replications.len() == 1;
        (is_alone && is_near_a_limit).then_some(Uncertainty::OneReplication)
    }

    /// Why a latency is worse than its figure, which covers finished messages only. A limit on a
    /// percentile is a deadline for that share, and one on a mean or maximum lets the usual share be lost.
    fn hidden_lateness(&self, objective: &Objective, is_in_bounds: bool) -> Option<MissCause> {
        let limit_ms = objective.max?;
        let mut service = Service::of(self.result, &Party::of_latency(&objective.metric)?);
        service.lost = service.lost.beyond(self.objectives);
        let quantile = Latency::quantile_named(objective.metric.last_key());
        let share_in_time = quantile.filter(|&quantile| quantile < 1.0);
        if service.lost.share() > 1.0 - share_in_time.unwrap_or(Deadline::USUAL_SHARE) {
            return Some(MissCause::Lost(service.lost));
        }
        if !is_in_bounds {
            return None;
        }
        let at_least_ms = match quantile {
            Some(quantile) => service.latencies.quantile_ms(quantile)?,
            None => service.latencies.mean_ms()?,
        };
        if at_least_ms > limit_ms {
            return Some(MissCause::Unfinished { at_least_ms });
        }
        let with_losses_ms = service.time_for_ms(share_in_time?)?;
        (with_losses_ms > limit_ms).then_some(MissCause::Lost(service.lost))
    }
}

/// The figure as a multiple of its `max`, or its `min` as a multiple of the figure, if that is finite.
fn distance(objective: &Objective, figure: Estimate) -> Option<Estimate> {
    let min = objective.min.unwrap_or(f64::MIN);
    let ratio = match objective.max {
        Some(max) if figure.value >= min => figure.value / if max > 0.0 { max } else { 1.0 },
        _ => min / figure.value,
    };
    let relative_error = if figure.value == 0.0 { 0.0 } else { figure.error / figure.value };
    let error = (ratio * relative_error).abs();
    ratio.is_finite().then_some(Estimate { value: ratio, error, ..figure })
}
