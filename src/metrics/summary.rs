//! Many replications of a design as one result: means, merged histograms and 95% intervals.

use std::mem::take;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value as Json;

use super::average::Average;
use super::statistics::Estimate;
use super::{DesignResult, Detail, RESTART};
use crate::text::key_path;

/// With more destinations than this, their intervals are left out to keep the result small.
const MAX_DESTINATIONS_WITH_INTERVALS: usize = 16;
/// A smaller excess over the usual backlog is chance, and no drain worth reporting.
const MIN_BACKLOG_TO_DRAIN: f64 = 10.0;

/// Adds up the replications of one design. It keeps only the figures of each, because all their
/// histograms and series could exhaust memory.
#[derive(Clone, Default)]
pub(crate) struct Summary {
    mean: Option<DesignResult>,
    runs: Vec<DesignResult>,
}

impl Summary {
    /// Goes on from what [`Self::finish`] gave. The drains are left out, as that has dropped some.
    pub fn resume(mut result: DesignResult) -> Self {
        let runs = take(&mut result.detail.replications);
        result.drains.clear();
        Self { mean: Some(result), runs }
    }

    pub fn add(&mut self, mut run: DesignResult) {
        match &mut self.mean {
            Some(mean) => mean.include(&run, 1.0 / (self.runs.len() + 1) as f64),
            None => self.mean = Some(DesignResult { detail: take(&mut run.detail), ..run.clone() }),
        }
        run.detail = Detail::default();
        if run.destinations.len() > MAX_DESTINATIONS_WITH_INTERVALS {
            run.destinations = IndexMap::new();
        }
        self.runs.push(run);
    }

    pub fn finish(mut self) -> DesignResult {
        let mut result = self.mean.expect("there is at least one replication");
        result.take_latencies_from_histograms();
        result.take_service_from_detail();
        result
            .drains
            .retain(|drain| drain.backlog >= MIN_BACKLOG_TO_DRAIN || drain.after == RESTART);
        if self.runs.len() > 1 {
            result.intervals = intervals(&mut result, &mut self.runs);
        }
        result.detail.replications = self.runs;
        result
    }
}

/// `runs` holds at least one result.
pub(crate) fn summarize(runs: Vec<DesignResult>) -> DesignResult {
    let mut summary = Summary::default();
    runs.into_iter().for_each(|run| summary.add(run));
    summary.finish()
}

impl DesignResult {
    fn take_latencies_from_histograms(&mut self) {
        self.latency_ms = self.detail.latencies.summary();
        for (name, consumer) in &mut self.consumers {
            consumer.latency_ms = self.detail.consumer_latencies[name].summary();
        }
        for (name, producer) in &mut self.producers {
            producer.latency_ms = self.detail.producer_latencies[name].summary();
            if let Some(replies) = &mut producer.replies {
                replies.round_trip_ms = self.detail.round_trips[name].summary();
            }
        }
    }

    /// Every numeric figure, by the keys that lead to it in the JSON.
    pub(crate) fn figures(&self) -> IndexMap<Vec<String>, f64> {
        fn collect(json: Json, path: &mut Vec<String>, into: &mut IndexMap<Vec<String>, f64>) {
            match json {
                Json::Number(number) => {
                    into.extend(number.as_f64().map(|figure| (path.clone(), figure)))
                }
                Json::Object(fields) => {
                    for (key, value) in fields {
                        path.push(key);
                        collect(value, path, into);
                        path.pop();
                    }
                }
                _ => {}
            }
        }
        let mut figures = IndexMap::new();
        collect(
            serde_json::to_value(self).expect("a result is plain data"),
            &mut Vec::new(),
            &mut figures,
        );
        figures
    }
}

type Intervals = IndexMap<String, [f64; 2]>;

/// It takes one producer, consumer or destination at a time, as the JSON of thousands is large.
fn intervals(result: &mut DesignResult, runs: &mut [DesignResult]) -> Intervals {
    let take_parts = |it: &mut DesignResult| {
        (take(&mut it.producers), take(&mut it.consumers), take(&mut it.destinations))
    };
    let own = take_parts(result);
    let parts = Vec::from_iter(runs.iter_mut().map(take_parts));
    let mut all = Intervals::new();
    add_part(&[], result, runs.iter(), &mut all);
    for (name, it) in &own.0 {
        add_part(&["producers", name], it, parts.iter().map(|run| &run.0[name]), &mut all);
    }
    for (name, it) in &own.1 {
        add_part(&["consumers", name], it, parts.iter().map(|run| &run.1[name]), &mut all);
    }
    for (name, it) in &own.2 {
        add_part(
            &["destinations", name],
            it,
            parts.iter().filter_map(|run| run.2.get(name)),
            &mut all,
        );
    }
    for (it, parts) in runs.iter_mut().zip(parts).chain([(result, own)]) {
        (it.producers, it.consumers, it.destinations) = parts;
    }
    all
}

fn add_part<'a, T: Serialize + 'a>(
    path: &[&str],
    part: &T,
    runs: impl Iterator<Item = &'a T>,
    all: &mut Intervals,
) {
    let json = |part: &T| serde_json::to_value(part).expect("a result is plain data");
    let runs = Vec::from_iter(runs.map(json));
    if runs.len() > 1 {
        add_figures(&mut path.to_vec(), &json(part), &Vec::from_iter(&runs), all);
    }
}

/// Each interval is centred on the reported figure, which for a percentile is the merged histogram's.
fn add_figures<'a>(path: &mut Vec<&'a str>, json: &'a Json, runs: &[&Json], all: &mut Intervals) {
    for (key, field) in json.as_object().into_iter().flatten() {
        let runs = Vec::from_iter(runs.iter().filter_map(|run| run.get(key)));
        let samples = Vec::from_iter(runs.iter().filter_map(|it| it.as_f64()));
        path.push(key);
        if let Some(estimate) = field.as_f64().and_then(|figure| Estimate::about(figure, &samples))
        {
            let floor = if key == "growth_per_s" { f64::MIN } else { 0.0 };
            let margin = estimate.margin();
            all.insert(
                key_path::join(&*path),
                [(estimate.value - margin).max(floor), estimate.value + margin],
            );
        }
        add_figures(path, field, &runs, all);
        path.pop();
    }
}
