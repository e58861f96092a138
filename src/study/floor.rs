//! The least that a latency can be, once the messages that did not finish are counted too.
//!
//! A result's latencies cover finished messages only, which flatters a design that leaves the slow
//! ones waiting. An unfinished message will take at least as long as it has already waited.

use crate::metrics::{DesignResult, Latencies};
use crate::order::Order;

/// Whose messages a latency is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope<'a> {
    All,
    Consumer(&'a str),
    Producer(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Statistic {
    Mean,
    Quantile(f64),
}

impl Statistic {
    /// By its key in `latency_ms`.
    pub fn named(key: &str) -> Option<Self> {
        Some(match key {
            "mean" => Self::Mean,
            "p50" => Self::Quantile(0.5),
            "p90" => Self::Quantile(0.9),
            "p99" => Self::Quantile(0.99),
            "p999" => Self::Quantile(0.999),
            "max" => Self::Quantile(1.0),
            _ => return None,
        })
    }
}

/// Latencies and ages in milliseconds, in order, each with the number of messages that have it.
pub(super) struct Floor {
    points: Vec<(f64, f64)>,
    total: f64,
}

impl Floor {
    /// Zombies are left out: nobody waits for them. `scope` must be part of `result`.
    pub fn of(result: &DesignResult, scope: Scope<'_>) -> Self {
        let detail = &result.detail;
        let parts: Vec<(&Latencies, f64)> = match scope {
            Scope::All => {
                let all = detail.producer_unfinished.values().chain([&detail.latencies]);
                all.map(|part| (part, 1.0)).collect()
            }
            Scope::Producer(name) => {
                vec![
                    (&detail.producer_latencies[name], 1.0),
                    (&detail.producer_unfinished[name], 1.0),
                ]
            }
            Scope::Consumer(name) => vec![
                (&detail.consumer_latencies[name], 1.0),
                (&detail.consumer_unfinished[name], 1.0),
                (&detail.unsent, share_of_traffic(result, name)),
            ],
        };
        let mut points = Vec::new();
        for (latencies, weight) in parts.into_iter().filter(|&(_, weight)| weight > 0.0) {
            let histogram = latencies.histogram();
            points.extend(histogram.iter_recorded().map(|step| {
                let nanos = histogram.lowest_equivalent(step.value_iterated_to());
                (nanos as f64 / 1e6, step.count_at_value() as f64 * weight)
            }));
        }
        points.order_by(|a, b| a.0.total_cmp(&b.0));
        Self { total: points.iter().map(|&(_, count)| count).sum(), points }
    }

    /// `None` where there is no message at all.
    pub fn value(&self, statistic: Statistic) -> Option<f64> {
        let &(longest, _) = self.points.last()?;
        Some(match statistic {
            Statistic::Mean => {
                self.points.iter().map(|(ms, count)| ms * count).sum::<f64>() / self.total
            }
            Statistic::Quantile(quantile) => {
                let mut below = 0.0;
                let reached = self.points.iter().find(|(_, count)| {
                    below += count;
                    below >= quantile * self.total
                });
                reached.map_or(longest, |&(ms, _)| ms)
            }
        })
    }

    pub fn share_above(&self, limit_ms: f64) -> f64 {
        let above = self.points.iter().filter(|&&(ms, _)| ms > limit_ms);
        above.map(|&(_, count)| count).sum::<f64>() / self.total.max(f64::MIN_POSITIVE)
    }
}

/// An unsent message has not met the selectors, so each consumer is given its usual share.
fn share_of_traffic(result: &DesignResult, name: &str) -> f64 {
    let (consumer, counts) = (&result.consumers[name], &result.messages);
    let seen = consumer.consumed + consumer.remaining;
    seen / (counts.produced - counts.unsent).max(1.0)
}
