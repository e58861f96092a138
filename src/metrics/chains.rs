//! The time from end to end of the chains that each consumer finishes, and in which stage it went.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{DesignResult, Latencies, Roster};
use crate::engine::Span;

/// Consumers and producers are known by their position in the roster.
#[derive(Default)]
pub(crate) struct ChainRecorder {
    latencies: FxHashMap<usize, Latencies>,
    /// By the consumer that finished, and the stage.
    spent_ms: FxHashMap<(usize, usize), f64>,
    /// The messages of a producer that a consumer finished.
    flows: FxHashMap<(usize, usize), f64>,
}

impl ChainRecorder {
    pub fn consumed(&mut self, producer: usize, consumer: usize) {
        *self.flows.entry((producer, consumer)).or_default() += 1.0;
    }

    /// `consumer` finished a chain that spent so long in each of the `stages`, its own among them.
    pub fn finished(&mut self, consumer: usize, stages: impl Iterator<Item = (usize, Span)>) {
        let mut total = Span::ZERO;
        for (stage, time) in stages {
            *self.spent_ms.entry((consumer, stage)).or_default() += time.as_millis_f64();
            total += time;
        }
        self.latencies.entry(consumer).or_default().record(total);
    }

    /// `result` has its consumers. Without chains it gains nothing.
    pub(super) fn add_to(mut self, result: &mut DesignResult, roster: &Roster) {
        for (consumer, stages) in roster.stages.iter().enumerate() {
            let latencies = self.latencies.remove(&consumer).unwrap_or_default();
            let mut stages_ms = IndexMap::new();
            for &stage in stages {
                let spent_ms = self.spent_ms.get(&(consumer, stage)).copied().unwrap_or(0.0);
                stages_ms.insert(roster.consumers[stage].0.clone(), spent_ms);
            }
            result.detail.stages_ms.push(stages_ms);
            result.detail.end_to_end.insert(roster.consumers[consumer].0.clone(), latencies);
        }
        result.detail.flow_ends = roster.flows.clone();
        for flow in &roster.flows {
            result.detail.flows.push(self.flows.get(flow).copied().unwrap_or(0.0));
        }
    }
}

impl DesignResult {
    /// Sets each consumer's figures from end to end, from the detail.
    pub(super) fn take_chains_from_detail(&mut self) {
        let detail = &self.detail;
        let of_consumers = detail.end_to_end.values().zip(&detail.stages_ms);
        for (consumer, (latencies, sums)) in self.consumers.values_mut().zip(of_consumers) {
            let all_ms: f64 = sums.values().sum();
            let mean_ms = latencies.mean_ms().unwrap_or(0.0);
            let passed = sums.iter().filter(|(_, ms)| **ms > 0.0);
            let stages_ms = passed.map(|(stage, ms)| (stage.clone(), mean_ms * ms / all_ms));
            consumer.end_to_end_ms = Some(latencies.summary());
            consumer.stages_ms = Some(stages_ms.collect());
        }
    }
}
