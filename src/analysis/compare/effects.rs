//! What a change to a design does to each of its consumers.

use indexmap::IndexMap;

use crate::assessment::losses::TOLERATED_LOSS;
use crate::assessment::service::{Party, Shortfall};
use crate::metrics::{DesignResult, Waits};

/// A p99 latency is clearly worse when it is this many times as long, and [`WORSE_BY_MS`] longer besides.
const WORSE_BY_TIMES: f64 = 1.25;
const WORSE_BY_MS: f64 = 100.0;

/// How each consumer was served in one run, by name.
pub(crate) struct ServiceFigures(pub IndexMap<String, ConsumerFigures>);

pub(crate) struct ConsumerFigures {
    /// The p99 latency of each group, in which unfinished messages count at their age.
    pub p99_ms: IndexMap<String, Option<f64>>,
    /// The messages that it lost, without those that fail in any design.
    pub lost: Shortfall,
    /// Its messages that were done, by it or by a rival, and those that it did itself.
    pub done: f64,
    pub consumed: f64,
    pub waits: Option<Waits>,
}

impl ServiceFigures {
    pub fn of(result: &DesignResult) -> Self {
        let mut consumers = IndexMap::new();
        for ((name, consumer), groups) in result.consumers.iter().zip(&result.detail.groups) {
            let p99_ms = match &groups[..] {
                [only] => IndexMap::from([(only.name.clone(), consumer.served.p99_ms)]),
                groups => {
                    groups.iter().map(|it| (it.name.clone(), it.latencies.summary().p99)).collect()
                }
            };
            let figures = ConsumerFigures {
                p99_ms,
                lost: Shortfall::of(result, &Party::Consumer(name.clone())).avoidable(),
                done: consumer.served.outcomes.done,
                consumed: consumer.consumed,
                waits: consumer.waits.clone(),
            };
            consumers.insert(name.clone(), figures);
        }
        Self(consumers)
    }
}

impl ConsumerFigures {
    /// How many of its groups are clearly slower than `before`.
    pub fn groups_slower_than(&self, before: &Self) -> usize {
        let mut slower = 0;
        for (group, after) in &self.p99_ms {
            if let (Some(Some(before)), Some(after)) = (before.p99_ms.get(group), after)
                && *after > WORSE_BY_TIMES * before + WORSE_BY_MS
            {
                slower += 1;
            }
        }
        slower
    }

    /// The share of its messages that it loses beyond those of `before`, if that is more than bad luck.
    pub fn more_lost_than(&self, before: &Self) -> Option<f64> {
        let more = self.lost.share() - before.lost.share();
        (more > TOLERATED_LOSS).then_some(more)
    }

    pub fn worst_p99_ms(&self) -> Option<f64> {
        self.p99_ms.values().flatten().copied().reduce(f64::max)
    }
}
