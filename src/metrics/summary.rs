//! Many replications of a design as one result: means, merged histograms and 95% intervals.

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::average::Average;
use super::statistics::Estimate;
use super::{DesignResult, Detail};

/// With more destinations than this, their intervals are left out to keep the result small.
const MOST_DESTINATIONS_WITH_INTERVALS: usize = 16;
/// A smaller excess over the usual backlog is chance, and no drain worth reporting.
const LEAST_BACKLOG_TO_DRAIN: f64 = 10.0;

/// Adds up the replications of one design. It keeps only the figures of each, because all their
/// histograms and series could exhaust memory.
#[derive(Default)]
pub(crate) struct Summary {
    mean: Option<DesignResult>,
    runs: Vec<DesignResult>,
}

impl Summary {
    pub fn add(&mut self, mut run: DesignResult) {
        match &mut self.mean {
            Some(mean) => mean.include(&run, 1.0 / (self.runs.len() + 1) as f64),
            None => self.mean = Some(run.clone()),
        }
        run.detail = Detail::default();
        if run.destinations.len() > MOST_DESTINATIONS_WITH_INTERVALS {
            run.destinations = IndexMap::new();
        }
        self.runs.push(run);
    }

    pub fn finish(self) -> DesignResult {
        let mut result = self.mean.expect("there is at least one replication");
        result.take_latencies_from_histograms();
        result.take_service_from_detail();
        result.drains.retain(|drain| drain.backlog >= LEAST_BACKLOG_TO_DRAIN);
        if self.runs.len() > 1 {
            result.intervals = intervals(&result, &self.runs);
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

/// Each interval is centred on the reported figure, which for a percentile is the merged histogram's.
fn intervals(result: &DesignResult, runs: &[DesignResult]) -> IndexMap<String, [f64; 2]> {
    let runs: Vec<_> = runs.iter().map(DesignResult::figures).collect();
    let mut intervals = IndexMap::new();
    for (path, figure) in result.figures() {
        let samples: Vec<f64> = runs.iter().filter_map(|run| run.get(&path).copied()).collect();
        if let Some(margin) = Estimate::about(figure, &samples).map(Estimate::margin) {
            let floor =
                if path.last().is_some_and(|key| key == "growth_per_s") { f64::MIN } else { 0.0 };
            intervals.insert(
                crate::scenario::key_path::join(&path),
                [(figure - margin).max(floor), figure + margin],
            );
        }
    }
    intervals
}
