//! Refuses an objective that no run could answer, before anything is simulated.

use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::engine::SimTime;
use crate::metrics::{
    ConsumerResult, DesignResult, DestinationResult, ProducerResult, ReplyResult, WorstGroup,
};
use crate::model::sim::Plan;
use crate::scenario::{Deadline, Metric, Objective, Subject};
use crate::selector::Slot;
use crate::text::{key_path, nearest, suggestion};
use crate::traffic::workload::Domain;
use crate::{Error, Result};

/// The most spans that a deadline may have over all its groups, as each has counts of its own in memory.
const MAX_SPANS: usize = 2_000_000;
/// The figures that a producer has only if it waits for replies.
const REPLY_FIGURES: [&str; 3] = ["replied", "timed_out", "round_trip_ms"];

pub(crate) fn check(objectives: &[Objective], plans: &[Plan<'_>]) -> Result<()> {
    for objective in objectives {
        if objective.deadline.is_none()
            && let Some(advice) = advice_on_metric(&objective.metric, plans)
        {
            return Err(refusal(objective, "a result has no such figure").help(advice));
        }
        for plan in plans {
            check_properties(objective, plan)?;
        }
    }
    check_spans(objectives, plans)
}

/// The part of [`check`] that depends on the length of the run.
pub(crate) fn check_spans(objectives: &[Objective], plans: &[Plan<'_>]) -> Result<()> {
    for objective in objectives {
        if let Some(deadline) = objective.deadline {
            check_spans_of(objective, deadline, plans)?;
        }
    }
    Ok(())
}

fn refusal(objective: &Objective, cause: &str) -> Error {
    Error::bad_input(format!("objective `{}`: {cause}", objective.written))
}

/// The columns of a trace, and the values that a property can have, are known only now.
fn check_properties(objective: &Objective, plan: &Plan<'_>) -> Result<()> {
    let schema = plan.workload.schema();
    for name in objective.properties() {
        if schema.slot(&name).is_none() {
            let cause = format!("no producer of `{}` sets `{name}`", plan.design.name);
            let known = (0..schema.len()).map(|slot| schema.name(Slot(slot)));
            return Err(refusal(objective, &cause).help(suggestion(&name, known)));
        }
    }
    let Some(slot) = objective.per.as_ref().and_then(|name| schema.slot(name)) else {
        return Ok(());
    };
    let is_unique = |domain: &Domain| {
        matches!(
            domain,
            Domain::Uniform { .. }
                | Domain::Normal { .. }
                | Domain::Opaque(_)
                | Domain::Sequence { .. }
        )
    };
    if plan.workload.domains(slot).any(is_unique) {
        let cause = format!("`{}` is different in every message", schema.name(slot));
        return Err(
            refusal(objective, &cause).help("`per` takes a property that many messages share")
        );
    }
    Ok(())
}

fn check_spans_of(objective: &Objective, deadline: Deadline, plans: &[Plan<'_>]) -> Result<()> {
    for plan in plans {
        let mut groups = 0;
        for consumer in &plan.design.consumers {
            if objective.names(&consumer.name) {
                groups += consumer.groups.len();
            }
        }
        let spans = deadline.spans(SimTime::START + plan.duration).saturating_mul(groups);
        if spans > MAX_SPANS {
            let cause =
                format!("its consumers have {spans} spans in all, over the limit of {MAX_SPANS}");
            return Err(refusal(objective, &cause).help("lengthen `every`"));
        }
    }
    Ok(())
}

/// What to write instead of `metric`, or `None` where a result has it.
fn advice_on_metric(metric: &Metric, plans: &[Plan<'_>]) -> Option<String> {
    // An empty result in which the subject has every figure that it can have.
    let mut outline = DesignResult::default();
    let [_, name] = metric.subject.place().unwrap_or_default();
    match metric.subject {
        Subject::Design => {}
        Subject::Consumer(_) | Subject::EachConsumer => {
            let has_chains = plans.iter().any(|plan| plan.design.has_chains());
            if !has_chains && metric.figure().first() == Some(&"end_to_end_ms") {
                return Some("no producer has `after`, so write `latency_ms`".to_owned());
            }
            let consumer = ConsumerResult {
                end_to_end_ms: Some(Default::default()),
                waits: Some(Default::default()),
                worst: Some(WorstGroup::default()),
                ..ConsumerResult::default()
            };
            outline.consumers.insert(name.to_owned(), consumer);
        }
        Subject::Producer(_) | Subject::EachProducer => {
            let mut producers = plans.iter().flat_map(|plan| &plan.design.producers);
            let follows = producers.any(|it| it.after().is_some() && it.name == name);
            let mut producer =
                ProducerResult { repeated: follows.then_some(0.0), ..ProducerResult::default() };
            if has_replies(&metric.subject, name, plans) {
                producer.replies = Some(ReplyResult::default());
            } else if metric.figure().first().is_some_and(|key| REPLY_FIGURES.contains(key)) {
                return Some(format!("only a producer with `reply` has it, and `{name}` has none"));
            }
            outline.producers.insert(name.to_owned(), producer);
        }
        Subject::Resource(_) => {
            let known =
                plans.iter().flat_map(|plan| &plan.design.resources).map(|it| it.name.as_str());
            let known = IndexSet::<_>::from_iter(known);
            if !known.contains(name) {
                return Some(format!("there is no resource `{name}`: {}", suggestion(name, known)));
            }
            outline.resources.insert(name.to_owned(), Default::default());
        }
        Subject::Destination(_) => {
            let mut known = IndexSet::new();
            for plan in plans {
                known.extend(plan.roster.destinations.iter().map(String::as_str));
            }
            if !known.contains(name) {
                let hint = suggestion(name, known);
                return Some(format!("no design has a destination `{name}`: {hint}"));
            }
            outline.destinations.insert(name.to_owned(), DestinationResult::default());
        }
    }
    let mut known = Vec::new();
    list_figures(&to_json(&outline), &mut Vec::new(), &mut known);
    let path = key_path::join(metric.keys());
    if known.contains(&path) { None } else { Some(nearest_figure(&path, &known)) }
}

/// Whether, in some design, a producer that `subject` covers by this `name` waits for replies.
fn has_replies(subject: &Subject, name: &str, plans: &[Plan<'_>]) -> bool {
    let mut producers = plans.iter().flat_map(|plan| &plan.design.producers);
    producers
        .any(|producer| producer.reply.is_some() && (subject.is_each() || producer.name == name))
}

fn nearest_figure(path: &str, known: &[String]) -> String {
    let known = known.iter().map(String::as_str);
    let prefix = format!("{path}.");
    let below: Vec<&str> = known.clone().filter(|known| known.starts_with(&prefix)).collect();
    if !below.is_empty() {
        return suggestion("", below);
    }
    match nearest(path, known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "a metric is a path into a design of `run --json`, such as `latency_ms.p99`".into(),
    }
}

/// Adds the path of every figure in `json`, which lies at `path`.
fn list_figures<'a>(json: &'a Json, path: &mut Vec<&'a str>, into: &mut Vec<String>) {
    match json {
        Json::Number(_) | Json::Null | Json::Bool(_) => into.push(key_path::join(&*path)),
        Json::Object(fields) => {
            for (key, value) in fields {
                path.push(key);
                list_figures(value, path, into);
                path.pop();
            }
        }
        Json::String(_) | Json::Array(_) => {}
    }
}

pub(super) fn to_json(result: &DesignResult) -> Json {
    serde_json::to_value(result).expect("a result is plain data")
}
