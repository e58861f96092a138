//! Holds a design's result to the scenario's objectives.

use serde_json::Value as Json;

use super::floor::{Floor, Scope, Statistic};
use crate::metrics::{
    ConsumerResult, DesignResult, DestinationResult, ObjectiveResult, ProducerResult, ReplyResult,
};
use crate::scenario::{Objective, key_path, nearest, suggestion};
use crate::sim::Plan;
use crate::{Error, Result};

/// A mean or a maximum has no share that may be late, so it is allowed that of a p99.
const SHED_SHARE_ALLOWED: f64 = 0.01;

/// An objective that a design does not meet.
#[derive(Clone, Debug)]
pub(crate) struct Miss {
    pub objective: Objective,
    pub cause: MissCause,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum MissCause {
    /// The figure has this value.
    OutOfBounds(f64),
    /// The design has no such consumer, producer or destination.
    NoSuchPart,
    NothingFinished,
    /// The finished messages are in time, but with the unfinished ones the latency is at least this.
    Unfinished {
        at_least_ms: f64,
    },
    /// The latency is within its limit only because this share of the messages is lost.
    Lost(f64),
    /// The same for a round trip, with the share of the requests that time out.
    TimedOut(f64),
}

impl Miss {
    /// How many times too large or too small the figure is; infinite where its value does not show.
    pub(super) fn times_off(&self) -> f64 {
        let MissCause::OutOfBounds(value) = self.cause else { return f64::INFINITY };
        let over = self.objective.max.map_or(1.0, |max| value / max);
        over.max(self.objective.min.map_or(1.0, |min| min / value))
    }
}

/// Refuses a metric that none of these designs will have, before any is simulated.
pub(super) fn check(objectives: &[Objective], plans: &[Plan<'_>]) -> Result<()> {
    objectives.iter().try_for_each(|objective| {
        let fault = |help| {
            let cause = format!("objective `{}`: a result has no such figure", objective.metric);
            Error::bad_input(cause).help(help)
        };
        advice_on_path(&objective.path, plans).map(fault).map_or(Ok(()), Err)
    })
}

/// `None` where the path leads to a figure.
fn advice_on_path(path: &[String], plans: &[Plan<'_>]) -> Option<String> {
    let mut outline = DesignResult::default();
    if let [group, name, rest @ ..] = path {
        let casts = || plans.iter().map(|plan| &plan.cast);
        let destinations = || casts().flat_map(|cast| &cast.destinations);
        if group == "destinations" && !destinations().any(|known| known == name) {
            let known: indexmap::IndexSet<_> = destinations().map(String::as_str).collect();
            return Some(format!(
                "no design has a destination `{name}`: {}",
                suggestion(name, known)
            ));
        }
        let asks = casts().flat_map(|cast| &cast.producers).any(|(it, asks)| it == name && *asks);
        let of_replies = ["replied", "timed_out", "round_trip_ms"];
        if group == "producers"
            && !asks
            && rest.first().is_some_and(|key| of_replies.contains(&&**key))
        {
            return Some(format!("only a producer with `reply` has it, and `{name}` has none"));
        }
        let producer =
            ProducerResult { replies: asks.then(ReplyResult::default), ..Default::default() };
        match group.as_str() {
            "producers" => _ = outline.producers.insert(name.clone(), producer),
            "consumers" => {
                let consumer =
                    ConsumerResult { waits: Some(Default::default()), ..Default::default() };
                outline.consumers.insert(name.clone(), consumer);
            }
            "destinations" => {
                _ = outline.destinations.insert(name.clone(), DestinationResult::default())
            }
            _ => {}
        }
    }
    let mut known = Vec::new();
    list_figures(&to_json(&outline), &mut Vec::new(), &mut known);
    let written = key_path::join(path);
    (!known.contains(&written)).then(|| nearest_figure(&written, &known))
}

fn nearest_figure(written: &str, known: &[String]) -> String {
    let known = || known.iter().map(String::as_str);
    let prefix = format!("{written}.");
    if known().any(|path| path.starts_with(&prefix)) {
        return suggestion("", known().filter(|path| path.starts_with(&prefix)));
    }
    match nearest(written, known()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "a metric is a path into a design of `run --json`, such as `latency_ms.p99`".into(),
    }
}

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

fn to_json(result: &DesignResult) -> Json {
    serde_json::to_value(result).expect("a result is plain data")
}

/// The outcome of each objective, and why those that are missed are. `result.unstable` must be set.
pub(super) fn assess(
    objectives: &[Objective],
    result: &DesignResult,
) -> (Vec<ObjectiveResult>, Vec<Miss>) {
    let json = std::cell::LazyCell::new(|| to_json(result));
    let (mut outcomes, mut misses) = (Vec::new(), Vec::new());
    for objective in objectives {
        let found = objective.path.iter().try_fold(&*json, |json, key| json.get(key));
        let value = found.and_then(|json| json.as_f64().or(json.as_bool().map(f64::from)));
        let (metric, min, max) = (objective.metric.clone(), objective.min, objective.max);
        let within =
            |value| min.is_none_or(|min| value >= min) && max.is_none_or(|max| value <= max);
        let cause = match (found, value) {
            (None, _) => Some(MissCause::NoSuchPart),
            (_, None) => Some(MissCause::NothingFinished),
            (_, Some(value)) if within(value) => hidden_lateness(objective, objectives, result),
            (_, Some(value)) => Some(MissCause::OutOfBounds(value)),
        };
        outcomes.push(ObjectiveResult {
            metric,
            min,
            max,
            value,
            met: cause.is_none(),
            note: None,
        });
        misses.extend(cause.map(|cause| Miss { objective: objective.clone(), cause }));
    }
    (outcomes, misses)
}

/// Why a latency that is within its limit only looks so.
fn hidden_lateness(
    objective: &Objective,
    all: &[Objective],
    result: &DesignResult,
) -> Option<MissCause> {
    let limit = objective.max?;
    let keys: Vec<&str> = objective.path.iter().map(String::as_str).collect();
    let statistic = Statistic::named(keys.last()?)?;
    let scope = match keys[..keys.len() - 1] {
        ["latency_ms"] => Scope::All,
        ["consumers", name, "latency_ms"] => Scope::Consumer(name),
        ["producers", name, "latency_ms" | "round_trip_ms"] => Scope::Producer(name),
        _ => return None,
    };
    let floor = Floor::of(result, scope);
    if let Some(at_least_ms) = floor.value(statistic).filter(|&least| least > limit) {
        return Some(MissCause::Unfinished { at_least_ms });
    }
    let (shed, late, cause): (_, _, fn(f64) -> MissCause) = match scope {
        Scope::Producer(name) if keys.contains(&"round_trip_ms") => {
            let replies = result.producers[name].replies.as_ref()?;
            let late = result.detail.round_trips[name].share_above(limit);
            (replies.timed_out / (replies.timed_out + replies.replied), late, MissCause::TimedOut)
        }
        _ => (shed_share(result, scope), floor.share_above(limit), MissCause::Lost),
    };
    let is_broken = match statistic {
        Statistic::Quantile(quantile) if quantile < 1.0 => {
            shed + (1.0 - shed) * late > 1.0 - quantile
        }
        _ => shed > SHED_SHARE_ALLOWED,
    };
    (shed > 0.0 && is_broken && !all.iter().any(allows_loss)).then(|| cause(shed))
}

/// Whether the objective sets a limit above zero on a kind of loss, and so accepts some.
pub(super) fn allows_loss(objective: &Objective) -> bool {
    let losses = ["expired", "dropped", "rejected", "timed_out"];
    objective.max.is_some_and(|most| most > 0.0)
        && objective.path.last().is_some_and(|key| losses.contains(&key.as_str()))
}

/// The share of wanted messages that were thrown away for being late, or for want of room.
pub(super) fn shed_share(result: &DesignResult, scope: Scope<'_>) -> f64 {
    let (counts, detail) = (&result.messages, &result.detail);
    let (shed, kept) = match scope {
        Scope::Consumer(name) => {
            let consumer = &result.consumers[name];
            (detail.consumer_shed[name], consumer.consumed + consumer.remaining)
        }
        Scope::All | Scope::Producer(_) => {
            (detail.shed, counts.consumed + counts.remaining - counts.zombies)
        }
    };
    let rejected = (counts.rejected / counts.produced.max(1.0)).min(1.0);
    rejected + (1.0 - rejected) * shed / (shed + kept).max(1.0)
}

#[cfg(test)]
mod tests {
    use crate::study::testing::{file, simulate};

    fn scenario(producer: &str, rest: &str, metric: &str) -> String {
        format!(
            "duration = '20s'\n[[producer]]\nname = 'p'\nrate = '100/s'\narrivals = 'constant'\n\
             properties.n = {{ cycle = [1, 2] }}\n{producer}\n\
             [[consumer]]\nname = 'c'\nprefetch = 1\n{rest}\n[[objective]]\nmetric = '{metric}'\nmax = 100"
        )
    }

    #[test]
    fn an_unknown_metric_is_refused_with_the_nearest_known() {
        let cases = [
            ("latency.p99", "`latency_ms.p99`"),
            ("latency_ms", "`latency_ms.p50`"),
            ("consumers.c.utilisation", "`consumers.c.utilization`"),
            ("destinations.mian.depth.max", "`main`"),
            ("producers.p.timed_out", "`reply`"),
            ("name", "a path into a design"),
        ];
        for (metric, advice) in cases {
            let scenario = file(&scenario("", "", metric)).check().unwrap();
            let error = crate::run(&scenario).unwrap_err().to_string();
            assert!(error.contains(advice), "{metric}: {error}");
        }
    }

    #[test]
    fn a_latency_is_not_met_by_leaving_messages_out() {
        let blocked = "selector = 'n = 1'\n[broker]\nmemory_limit = '100KiB'\nwhen_full = 'block'";
        let cases = [
            ("", "stop = '10s'", "latency_ms.p99", "unfinished"),
            ("", "stop = '10s'", "producers.p.latency_ms.mean", "unfinished"),
            ("", "selector = 'n = 1'", "consumers.c.latency_ms.p50", "unfinished"),
            ("", blocked, "consumers.c.latency_ms.p90", "unfinished"),
            ("ttl = '50ms'", "service = '20ms'", "consumers.c.latency_ms.p99", "expire"),
            ("", "start = '30s'", "latency_ms.p99", "no such message finished"),
        ];
        for (producer, rest, metric, note) in cases {
            let objective = &simulate(&scenario(producer, rest, metric)).designs[0].objectives[0];
            assert!(!objective.met, "{rest}: {objective:?}");
            assert!(
                objective.note.as_ref().is_some_and(|it| it.contains(note)),
                "{rest}: {objective:?}"
            );
        }
    }

    #[test]
    fn parked_zombies_and_accepted_losses_break_no_latency() {
        let parked = "selector = 'n = 1'\n[[design]]\nname = 'd'\nlayout = 'split'\nby = ['n']";
        let accepted = "service = '20ms'\n[[objective]]\nmetric = 'messages.expired'\nmax = 1500";
        for (producer, rest) in [("", parked), ("ttl = '50ms'", accepted)] {
            let result = simulate(&scenario(producer, rest, "latency_ms.p99"));
            assert!(result.designs[0].objectives.iter().all(|it| it.met), "{rest}");
        }
    }

    #[test]
    fn a_design_without_the_consumer_misses_its_objective() {
        let designs = "[[consumer]]\nname = 'other'\n[[design]]\nname = 'with'\n\
                       [[design]]\nname = 'without'\nconsumer.c.enabled = false";
        let result = simulate(&scenario("", designs, "consumers.c.latency_ms.p99"));
        let met: Vec<bool> = result.designs.iter().map(|design| design.objectives[0].met).collect();
        assert_eq!(met, [true, false]);
    }
}
