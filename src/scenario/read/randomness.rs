//! Whether anything in a design is drawn at random, so that replications can differ.

use crate::engine::SimTime;
use crate::scenario::tables::consumer::Consumer;
use crate::scenario::tables::design::Design;
use crate::scenario::tables::distribution::{Distribution, Service};
use crate::scenario::tables::generator::{Generator, Values};
use crate::scenario::tables::producer::{Arrivals, Producer};

impl Design {
    /// Whether another seed can give another result.
    pub fn is_random(&self) -> bool {
        self.producers.iter().any(producer_draws) || self.consumers.iter().any(consumer_draws)
    }
}

fn producer_draws(producer: &Producer) -> bool {
    let sends = producer.expected_sends(SimTime::NEVER) > 0.0;
    (sends && producer.arrivals == Arrivals::Poisson)
        || producer.after().is_some_and(|after| is_chance(after.share))
        || varies(&producer.size)
        || producer.properties.values().any(generator_draws)
}

fn consumer_draws(consumer: &Consumer) -> bool {
    is_chance(consumer.failure_rate)
        || matches!(&consumer.service, Service::Drawn(times) if varies(times))
}

fn generator_draws(generator: &Generator) -> bool {
    let draws_values = match &generator.values {
        Values::Constant(_) | Values::Cycle(_) | Values::Sequence { .. } | Values::From(_) => false,
        Values::Choice(choices) => choices.len() > 1,
        Values::Range { low, high } => low < high,
        Values::Uniform { .. } | Values::Normal { .. } | Values::Zipf { .. } => true,
    };
    draws_values || is_chance(generator.missing)
}

fn varies(distribution: &Distribution) -> bool {
    !matches!(distribution, Distribution::Constant(_))
}

fn is_chance(share: f64) -> bool {
    0.0 < share && share < 1.0
}
