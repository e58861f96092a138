//! Whether a run is worse than a stored one, design by design.
//!
//! A stored result has no single replications, only their intervals. So the two runs are taken as
//! independent, which holds whatever their seeds.

use std::path::Path;

use serde::Serialize;
use serde_json::Value as Json;

use super::ranking::MIN_LATENCY_CHANGE_MS;
use crate::assessment::paired::{PairedFigure, Tolerance};
use crate::data::{decode_file, read_bytes};
use crate::metrics::{CHANCE, DesignResult, Estimate, RunResult};
use crate::scenario::Metric;
use crate::{Error, Result};

/// Where no limit is given, a change of this share is marked.
pub(crate) const NOTABLE_CHANGE: f64 = 0.05;
const MAX_BYTES: u64 = 1 << 30;
/// How often chance may fail an unchanged scenario, over all figures. The rest of [`CHANCE`] is kept
/// for figures that are not quite normal.
const FALSE_ALARM: f64 = 0.6 * CHANCE;
/// A share of the messages has to change by this much, whatever the ratio.
const MIN_SHARE_CHANGE: f64 = 1e-3;
const LOST: [&str; 6] = ["unrouted", "rejected", "expired", "dead_lettered", "dropped", "missed"];
const UNFINISHED: [&str; 2] = ["remaining", "unsent"];

/// What `run --json` printed, at this or any earlier release.
pub(crate) struct Baseline {
    designs: Vec<Json>,
    replications: usize,
}

/// A figure of which less is better.
#[derive(Clone, Debug)]
pub(crate) enum Measure {
    Latency(Metric),
    LostShare,
    UnfinishedShare,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Same,
    Better,
    /// It is worse by more than is allowed, but chance could have done that.
    Undecided,
    Worse,
}

#[derive(Serialize)]
pub(crate) struct Comparison {
    pub max_worse: f64,
    pub designs: Vec<DesignChange>,
    /// The designs that only the baseline has, and those that it lacks.
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct DesignChange {
    pub name: String,
    /// Its name in the baseline, if that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    pub outcome: Outcome,
    /// `None` in a result from before there was one judge.
    pub worked: Option<bool>,
    pub works: bool,
    /// It worked or was stable, and surely is so no longer.
    pub has_broken: bool,
    pub figures: Vec<FigureChange>,
}

#[derive(Serialize)]
pub(crate) struct FigureChange {
    #[serde(rename = "metric")]
    pub measure: Measure,
    pub before: f64,
    pub after: f64,
    pub outcome: Outcome,
}

impl Serialize for Measure {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Latency(metric) => serializer.collect_str(metric),
            Self::LostShare => serializer.serialize_str("lost_share"),
            Self::UnfinishedShare => serializer.serialize_str("unfinished_share"),
        }
    }
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path, MAX_BYTES, "store the result of fewer designs")?;
        let refused = |cause: String| {
            let error = Error::bad_input(cause).context(path.display());
            error.help("a baseline is what `brokersim run --json` prints, or its result.json")
        };
        let mut json: Json = serde_json::from_str(&decode_file(path, &bytes, None)?)
            .map_err(|fault| refused(format!("it is not valid JSON: {fault}")))?;
        let replications = json["replications"].as_u64();
        match (json["format"].as_u64(), replications, json.get_mut("designs").map(Json::take)) {
            (Some(1), Some(replications), Some(Json::Array(designs)))
                if designs
                    .iter()
                    .all(|it| it["name"].is_string() && it["messages"].is_object()) =>
            {
                Ok(Self { designs, replications: replications as usize })
            }
            (Some(format @ 2..), ..) => {
                Err(refused(format!("its format, {format}, is of a later release")))
            }
            _ => Err(refused("it is no result of `run`".to_owned())),
        }
    }

    pub fn of(result: &RunResult) -> Self {
        let designs = result.designs.iter().map(as_json).collect();
        Self { designs, replications: result.replications as usize }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.designs.iter().filter_map(|design| design["name"].as_str())
    }

    /// A figure is worse if it has grown by more than the share `max_worse`, and not by chance.
    /// `is_random` says whether another seed could give another `result`.
    pub fn compare(&self, result: &RunResult, is_random: bool, max_worse: f64) -> Comparison {
        let mut removed = Vec::from_iter(self.names().map(str::to_owned));
        removed.retain(|name| result.designs.iter().all(|design| design.name != *name));
        let mut added = Vec::from_iter(result.designs.iter().map(|design| design.name.clone()));
        added.retain(|name| self.names().all(|stored| stored != name));
        // A design that takes the place of another is held to that one, or a new name would open the gate.
        let replaced = if added.len() == 1 && removed.len() == 1 {
            added.pop().zip(removed.pop())
        } else {
            None
        };

        let mut pairs = Vec::new();
        for design in &result.designs {
            let name = match &replaced {
                Some((new, old)) if *new == design.name => old,
                _ => &design.name,
            };
            if let Some(stored) = self.designs.iter().find(|stored| stored["name"] == name.as_str())
            {
                pairs.push((stored, design, self.figures(stored, design, result)));
            }
        }
        let all_figures: usize = pairs.iter().map(|(.., figures)| figures.len()).sum();
        let allowed_error = FALSE_ALARM / all_figures.max(1) as f64;
        let lacks_intervals = is_random && self.replications.min(result.replications as usize) < 2;

        let mut designs = Vec::new();
        for (stored, design, figures) in pairs {
            let judge = |pair: FigurePair| pair.judge(max_worse, allowed_error, lacks_intervals);
            designs.push(DesignChange::new(
                stored,
                design,
                figures.into_iter().map(judge).collect(),
            ));
        }

        Comparison { max_worse, designs, removed, added }
    }

    /// The figures that both results have.
    fn figures(&self, stored: &Json, design: &DesignResult, result: &RunResult) -> Vec<FigurePair> {
        let fresh = as_json(design);
        let mut pairs = Vec::new();
        for measure in measures(design) {
            let before = measure.estimate(stored, self.replications);
            if let Some((before, after)) =
                before.zip(measure.estimate(&fresh, result.replications as usize))
            {
                pairs.push(FigurePair { measure, before, after });
            }
        }
        pairs
    }
}

fn as_json(design: &DesignResult) -> Json {
    serde_json::to_value(design).expect("results have only strings as keys")
}

fn measures(design: &DesignResult) -> Vec<Measure> {
    let mut latencies =
        vec![Metric::of_design(&["latency_ms", "mean"]), Metric::of_design(&["latency_ms", "p99"])];
    for name in design.consumers.keys() {
        if design.consumers.len() > 1 {
            latencies.push(Metric::of_consumer(name, &["latency_ms", "p99"]));
        }
        latencies.push(Metric::of_consumer(name, &["end_to_end_ms", "p99"]));
    }
    for name in design.producers.keys() {
        latencies.push(Metric::of_producer(name, &["round_trip_ms", "p99"]));
    }
    let shares = [Measure::LostShare, Measure::UnfinishedShare];
    latencies.into_iter().map(Measure::Latency).chain(shares).collect()
}

impl Measure {
    /// Its value in the JSON of a design, with the error that the design's intervals give.
    fn estimate(&self, design: &Json, replications: usize) -> Option<Estimate> {
        let with_margin = |metric: &Metric| {
            let value = metric.find_in(design)?.as_f64()?;
            let end = |index: usize| {
                design["intervals"][metric.to_string()][index].as_f64().unwrap_or(value)
            };
            // An interval is cut off at zero, so its longer side tells the margin.
            Some((value, (end(1) - value).max(value - end(0))))
        };
        let counts = match self {
            Self::Latency(metric) => {
                let (value, margin) = with_margin(metric)?;
                return Some(Estimate::within(value, margin, replications));
            }
            Self::LostShare => &LOST[..],
            Self::UnfinishedShare => &UNFINISHED[..],
        };
        let count =
            |key: &str| with_margin(&Metric::of_design(&["messages", key])).unwrap_or_default();
        let produced = count("produced").0.max(1.0);
        let total: f64 = counts.iter().map(|key| count(key).0).sum();
        let margin: f64 = counts.iter().map(|key| count(key).1).sum();
        Some(Estimate::within(total / produced, margin / produced, replications))
    }
}

struct FigurePair {
    measure: Measure,
    before: Estimate,
    after: Estimate,
}

impl FigurePair {
    fn judge(self, max_worse: f64, allowed_error: f64, lacks_intervals: bool) -> FigureChange {
        let times = 1.0 + max_worse;
        let tolerance = match self.measure {
            Measure::Latency(_) => Tolerance::Ratio { times, least: MIN_LATENCY_CHANGE_MS },
            Measure::LostShare | Measure::UnfinishedShare => {
                Tolerance::Share { times, least: MIN_SHARE_CHANGE }
            }
        };
        let is_random = lacks_intervals || self.before.error + self.after.error > 0.0;
        // With one replication on either side, an interval of the other would make the change look surer than it is.
        let figure = |estimate: Estimate| {
            PairedFigure::from(if lacks_intervals {
                Estimate { error: 0.0, ..estimate }
            } else {
                estimate
            })
        };
        let (before, after) = (figure(self.before), figure(self.after));
        let outcome = match (
            after.above(&before, tolerance, is_random),
            before.above(&after, tolerance, is_random),
        ) {
            (Some(rise), _) if rise.chance < allowed_error => Outcome::Worse,
            (Some(_), _) => Outcome::Undecided,
            (_, Some(fall)) if fall.chance < allowed_error => Outcome::Better,
            _ => Outcome::Same,
        };
        FigureChange { measure: self.measure, before: before.value, after: after.value, outcome }
    }
}

impl DesignChange {
    fn new(stored: &Json, design: &DesignResult, figures: Vec<FigureChange>) -> Self {
        let worked = stored["works"].as_bool();
        let fails = !design.works && !design.is_undecided();
        let has_broken =
            (worked == Some(true) && fails) || (stored["unstable"] == false && design.unstable);
        let of_figures = figures.iter().map(|figure| figure.outcome).max();
        let outcome = if has_broken { Outcome::Worse } else { of_figures.unwrap_or(Outcome::Same) };
        Self {
            name: design.name.clone(),
            renamed_from: stored["name"]
                .as_str()
                .filter(|&old| old != design.name)
                .map(str::to_owned),
            outcome,
            worked,
            works: design.works,
            has_broken,
            figures,
        }
    }
}

impl Comparison {
    pub fn is_worse(&self) -> bool {
        self.designs.iter().any(|design| design.outcome == Outcome::Worse)
    }
}
