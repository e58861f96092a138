//! The work that each consumer is offered, over its capacity, by arithmetic.
//!
//! Rates and service times are the scenario's, and who wants what comes from a sample of messages.
//! So the answer owes nothing to the luck of a run. It leaves out all that a client adds to the
//! service time, and shares work out as well as it can be, so a consumer is never less loaded.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub(crate) use super::demand::check_copies;
use super::demand::{Class, Demand};
use super::{RELAXATIONS_TO_SETTLE, SATURATED};
use crate::engine::{SimTime, Span};
use crate::metrics::{DesignResult, Estimate, Loss, Outcomes};
use crate::model::sim::Plan;
use crate::scenario::{Arrivals, Consumer, Kind, Producer, Service};
use crate::traffic::census::Census;
use crate::traffic::topology::GroupKey;
use crate::traffic::workload::Sampler;

/// A producer's sample has as many messages as its run, within these bounds.
const MIN_SAMPLE: f64 = 4096.0;
const MAX_SAMPLE: f64 = 32_768.0;
/// The sizes to sample in turn, while some load is too near 1 to tell on which side it lies.
const LARGE_SAMPLES: [u32; 2] = [50_000, 500_000];
/// How often work is moved from busier groups to idler ones that compete with them.
const BALANCING_ROUNDS: usize = 100;
/// Stands in for an infinite mean service time, so that the sums stay finite.
const MAX_MEAN_SERVICE_NS: f64 = 1e18;

/// The load of one group, or of its sessions on one destination where it has separate ones for each.
/// Or that of a resource.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Load {
    /// An index into the roster's groups. For a resource, the group that gives it the most work.
    pub group: usize,
    pub resource: Option<usize>,
    /// The mean load over the run.
    pub mean: f64,
    /// The load from what goes on after the script, unless an expiry or a limit has begun to remove it.
    pub lasting: SampledLoad,
    /// The load while traces and exports play, at their mean rates. It is 0 without any.
    pub recorded: SampledLoad,
    /// How fast the variance of its backlog would grow, in seconds of work squared each second.
    variance_per_s: f64,
}

/// A load with the standard error that sampling the messages gives it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SampledLoad {
    pub value: f64,
    error: f64,
}

impl SampledLoad {
    pub fn is_overload(self) -> bool {
        self.value - self.margin() > 1.0 + 1e-9
    }

    fn is_too_near_the_limit(self) -> bool {
        self.value + self.margin() > SATURATED && !self.is_overload() && self.error > 0.0
    }

    fn margin(self) -> f64 {
        Estimate::with_error(self.value, self.error, 1).margin()
    }

    fn add(&mut self, Allocation { offer, cost, load, .. }: &Allocation<'_>) {
        let service_spread = if cost.service.is_sampled { cost.service.variability } else { 0.0 };
        let relative_error = ((offer.share_not_drawn + service_spread) / offer.count).sqrt();
        self.value += load;
        self.error = self.error.hypot(load * relative_error);
    }
}

impl Load {
    /// That of its resource or its group.
    pub fn name<'a>(&self, plan: &'a Plan<'_>) -> &'a str {
        match self.resource {
            Some(resource) => &plan.design.resources[resource].name,
            None => &plan.roster.groups[self.group].name,
        }
    }
    fn is_too_near_the_limit(&self) -> bool {
        self.lasting.is_too_near_the_limit() || self.recorded.is_too_near_the_limit()
    }

    /// The length of a run in which its empty start has too little weight to matter.
    pub fn time_to_settle(&self) -> Span {
        Span::from_secs_f64(RELAXATIONS_TO_SETTLE * self.relaxation_s())
    }

    /// The time in which its backlog forgets how it began: that of reflected Brownian motion.
    fn relaxation_s(&self) -> f64 {
        if self.variance_per_s > 0.0 {
            self.variance_per_s / (1.0 - self.lasting.value).max(0.0).powi(2)
        } else {
            0.0
        }
    }
}

/// Works out the loads, and gives each resource in `result` its own, and each consumer that of its busiest group.
pub(crate) fn record(plan: &Plan<'_>, result: &mut DesignResult) -> Vec<Load> {
    let loads = loads(plan, result);
    for load in &loads {
        let figure = match load.resource {
            Some(resource) => &mut result.resources[resource].load,
            None => &mut result.consumers[plan.roster.groups[load.group].consumer].load,
        };
        *figure = figure.max(load.mean);
    }
    loads
}

fn loads(plan: &Plan<'_>, result: &DesignResult) -> Vec<Load> {
    let mut census = Census::new(&plan.workload, &plan.topology);
    let mut loads = OfferedWork::sample(plan, &mut census, None).loads(result);
    for size in LARGE_SAMPLES {
        if loads.iter().any(Load::is_too_near_the_limit) {
            loads = OfferedWork::sample(plan, &mut census, Some(size)).loads(result);
        }
    }
    loads
}

/// The work that a sample of every producer's messages makes, and the sessions that can do it.
struct OfferedWork<'a> {
    plan: &'a Plan<'a>,
    pools: IndexSet<SessionPool, FxBuildHasher>,
    offers: Vec<Offer>,
}

/// Sessions that have one load.
#[derive(PartialEq, Eq, Hash)]
struct SessionPool {
    group: GroupKey,
    /// Set where the group has separate sessions for each destination.
    destination: Option<usize>,
}

/// Messages that any one of the same pools may take.
struct Offer {
    /// The producer with which their chain begins, and the one that sends them.
    producer: usize,
    sender: usize,
    /// How many there are for each message of `producer`.
    share: f64,
    /// How many of them its sample had, and the share of that which led to none.
    count: f64,
    share_not_drawn: f64,
    costs: Vec<PoolCost>,
}

/// What one message of an offer costs a pool.
struct PoolCost {
    pool: usize,
    /// For how long it would keep all the pool's sessions busy, on average.
    busy_s: f64,
    /// The pool's resource, and the same for all its slots.
    on_resource: Option<(usize, f64)>,
    service: ServiceEstimate,
}

#[derive(Clone, Copy)]
struct ServiceEstimate {
    mean_s: f64,
    /// The variance over the square of the mean.
    variability: f64,
    /// Whether the mean is only that of the sample.
    is_sampled: bool,
}

/// The part of an offer that one pool takes, or that its resource does.
struct Allocation<'a> {
    offer: &'a Offer,
    cost: &'a PoolCost,
    /// Its place among the loads, where the resources follow the pools.
    place: usize,
    busy_s: f64,
    load: f64,
}

impl ServiceEstimate {
    /// `None` where messages carry their service times.
    fn of_distribution(consumer: &Consumer) -> Option<Self> {
        let Service::Drawn(distribution) = &consumer.service else { return None };
        let sampler = Sampler::new(distribution);
        Some(Self {
            mean_s: sampler.mean().min(MAX_MEAN_SERVICE_NS) / 1e9,
            variability: sampler.variability(),
            is_sampled: false,
        })
    }
}

impl<'a> OfferedWork<'a> {
    /// Without a `size`, each producer's sample is about as large as its run.
    fn sample(plan: &'a Plan<'a>, census: &mut Census<'_>, size: Option<u32>) -> Self {
        let mut work = Self { plan, pools: IndexSet::default(), offers: Vec::new() };
        let drawn: Vec<_> =
            plan.design.consumers.iter().map(ServiceEstimate::of_distribution).collect();
        let all_messages_alike = drawn.iter().all(Option::is_some)
            && !plan.topology.routes()
            && !plan.design.has_chains()
            && !plan.roster.groups.iter().any(|group| group.has_selector);
        for producer in 0..plan.design.producers.len() {
            let expected = plan.workload.expected_messages(producer).unwrap_or(0.0);
            let usual_size = expected.clamp(MIN_SAMPLE, MAX_SAMPLE) as u32;
            let size = if all_messages_alike { 1 } else { size.unwrap_or(usual_size) };
            let demand = Demand::sample(plan, census, producer, size);
            for (class, tally) in &demand.classes {
                let mut costs = Vec::new();
                for (&group, carried) in class.receivers.iter().zip(&tally.carried_s) {
                    let service = drawn[group.consumer].unwrap_or(ServiceEstimate {
                        mean_s: carried.mean(),
                        variability: carried.variability(),
                        is_sampled: true,
                    });
                    costs.push(work.cost(class, group, service));
                }
                work.offers.push(Offer {
                    producer,
                    sender: class.sender,
                    share: tally.copies / demand.messages,
                    count: tally.drawn,
                    share_not_drawn: (1.0 - tally.drawn / demand.messages).max(0.0),
                    costs,
                });
            }
        }
        work
    }

    /// What a message of `class` costs `group`, whose pool is added if it is new.
    fn cost(&mut self, class: &Class, group: GroupKey, service: ServiceEstimate) -> PoolCost {
        let consumer = &self.plan.design.consumers[group.consumer];
        let destination = &self.plan.topology.destinations[class.destination];
        // Each subscriber gets a copy of its own, and of exclusive ones a single one works.
        let shares_work = match destination.kind {
            Kind::Topic => consumer.shared,
            Kind::Queue => !consumer.exclusive,
        };
        let sessions = if shares_work { consumer.max_subscriptions() as f64 } else { 1.0 };
        let uncaught = consumer.failure_rate * (1.0 - self.plan.design.share_caught_by(consumer));
        let work_s = service.mean_s * consumer.mean_tries(uncaught, &destination.settings);
        let copies =
            if destination.kind == Kind::Topic && !consumer.shared { consumer.count } else { 1 };
        let on_resource = self.plan.design.resource_of(consumer).map(|resource| {
            let slots = self.plan.design.resources[resource].slots;
            (resource, work_s * f64::from(copies) / f64::from(slots))
        });
        let destination = consumer.has_sessions_per_destination().then_some(class.destination);
        let (pool, _) = self.pools.insert_full(SessionPool { group, destination });
        PoolCost { pool, busy_s: work_s / sessions, on_resource, service }
    }

    fn loads(&self, result: &DesignResult) -> Vec<Load> {
        let mut loads = Vec::new();
        for SessionPool { group: key, .. } in &self.pools {
            let group = self.plan.groups_of(key.consumer).start + key.group;
            loads.push(Load { group, ..Load::default() });
        }
        for resource in 0..self.plan.design.resources.len() {
            loads.push(Load { resource: Some(resource), ..Load::default() });
        }
        let mut mean_rates = Vec::new();
        let mut lasting_rates = Vec::new();
        for offer in &self.offers {
            mean_rates.push(self.mean_rate(offer, result));
            lasting_rates.push(self.lasting_rate(offer, result));
        }
        let mut heaviest = vec![0.0; loads.len()];
        for Allocation { cost, place, load, .. } in self.balance(&mean_rates) {
            loads[place].mean += load;
            if load > heaviest[place] {
                heaviest[place] = load;
                loads[place].group = loads[cost.pool].group;
            }
        }
        for allocation in self.balance(&lasting_rates) {
            let Allocation { offer, cost, place, busy_s, load } = allocation;
            let producer = &self.plan.design.producers[offer.producer];
            let variability = arrival_variability(producer, offer.share) + cost.service.variability;
            let total = &mut loads[place];
            total.lasting.add(&allocation);
            total.variance_per_s += load * busy_s * variability;
        }
        let producers = self.plan.script.producers.iter();
        let recordings = producers.filter_map(|producer| producer.recording.as_ref());
        for start in BTreeSet::from_iter(recordings.map(|recording| recording.during.start)) {
            for (total, recorded) in loads.iter_mut().zip(self.loads_while_playing(start, result)) {
                if recorded.value > total.recorded.value {
                    total.recorded = recorded;
                }
            }
        }
        loads
    }

    /// The load of each pool from the lasting traffic, and from the recordings that play at `time`.
    fn loads_while_playing(&self, time: SimTime, result: &DesignResult) -> Vec<SampledLoad> {
        let mut rates = Vec::new();
        for offer in &self.offers {
            rates.push(match &self.plan.script.producers[offer.producer].recording {
                Some(recording)
                    if recording.during.contains(&time) && !self.is_shed(offer, result) =>
                {
                    recording.mean_per_s * offer.share
                }
                _ => self.lasting_rate(offer, result),
            });
        }
        let mut loads =
            vec![SampledLoad::default(); self.pools.len() + self.plan.design.resources.len()];
        for allocation in self.balance(&rates) {
            loads[allocation.place].add(&allocation);
        }
        loads
    }

    /// The offer's messages a second over the run. A closed loop has only the rate that it reached.
    fn mean_rate(&self, offer: &Offer, result: &DesignResult) -> f64 {
        let reached = result.producers[offer.producer].produced / self.plan.duration.as_secs_f64();
        self.plan.workload.mean_rate(offer.producer).unwrap_or(reached) * offer.share
    }

    /// The offer's messages a second in a longer run, or 0 if losses keep their backlog bounded.
    fn lasting_rate(&self, offer: &Offer, result: &DesignResult) -> f64 {
        if self.is_shed(offer, result) {
            return 0.0;
        }
        self.plan.script.producers[offer.producer].lasting_per_s * offer.share
    }

    /// Whether losses keep the backlog of the offer's messages bounded.
    fn is_shed(&self, offer: &Offer, result: &DesignResult) -> bool {
        // What an earlier stage loses never gets here.
        let producers = result.producers.values();
        if offer.sender != offer.producer && producers.map(|it| &it.outcomes).any(sheds_load) {
            return true;
        }
        let sheds_at = |cost: &PoolCost| {
            sheds_load(&result.consumers[self.pools[cost.pool].group.consumer].served.outcomes)
        };
        sheds_load(&result.producers[offer.producer].outcomes) && offer.costs.iter().any(sheds_at)
    }

    /// Shares out the offers, which arrive at `rates`, such that the highest load is lowest.
    fn balance(&self, rates: &[f64]) -> Vec<Allocation<'_>> {
        let mut weights = vec![1.0; self.pools.len()];
        let pools_compete = self.offers.iter().any(|offer| offer.costs.len() > 1);
        let rounds = if pools_compete { BALANCING_ROUNDS } else { 0 };
        for _ in 0..rounds {
            let mut loads = vec![1e-9_f64; weights.len()];
            for allocation in self.allocate(rates, &weights) {
                loads[allocation.cost.pool] += allocation.load;
            }
            for (weight, load) in weights.iter_mut().zip(loads) {
                // A weight may shrink or grow only so fast that it stays within the range of a number.
                *weight /= load.clamp(1e-3, 1e3);
            }
        }
        let mut allocations = self.allocate(rates, &weights);
        for nth in 0..allocations.len() {
            let Allocation { offer, cost, load, .. } = allocations[nth];
            if let Some((resource, busy_s)) = cost.on_resource
                && load > 0.0
            {
                let (place, load) = (self.pools.len() + resource, load * busy_s / cost.busy_s);
                allocations.push(Allocation { offer, cost, place, busy_s, load });
            }
        }
        allocations
    }

    /// Shares each offer among its pools in proportion to their `weights`.
    fn allocate(&self, rates: &[f64], weights: &[f64]) -> Vec<Allocation<'_>> {
        let mut allocations = Vec::with_capacity(self.offers.len());
        for (offer, rate) in self.offers.iter().zip(rates) {
            let total: f64 = offer.costs.iter().map(|cost| weights[cost.pool]).sum();
            for cost in &offer.costs {
                let per_s = rate * weights[cost.pool] / total;
                let PoolCost { pool: place, busy_s, .. } = *cost;
                allocations.push(Allocation { offer, cost, place, busy_s, load: per_s * busy_s });
            }
        }
        allocations
    }
}

/// Whether losses keep a backlog of these messages bounded.
fn sheds_load(outcomes: &Outcomes) -> bool {
    [Loss::Expired, Loss::Dropped, Loss::Rejected, Loss::Missed]
        .into_iter()
        .any(|loss| outcomes.lost(loss) > 0.0)
}

/// The variance over the mean of the number of arrivals, among a `share` of a producer's messages.
fn arrival_variability(producer: &Producer, share: f64) -> f64 {
    let of_all = if producer.arrivals == Arrivals::Poisson { producer.burst.into() } else { 0.0 };
    share * of_all + (1.0 - share).max(0.0)
}

#[cfg(test)]
mod tests {
    use crate::testing::simulate;

    #[test]
    fn load_is_work_over_capacity() {
        let other = "[[consumer]]\nname = 'other'\nservice = '10ms'";
        let cases = [
            ("service = '10ms'\ncount = 4", 0.25),
            ("service = { exponential = '50ms' }\ncount = 4", 1.25),
            ("service = { from = 'n' }", 0.25),
            ("service = '10ms'\nselector = 'n = 1'", 0.25),
            ("service = '10ms'\nselector = 'n <= {n}'\neach.n = [1, 4]", 0.75),
            ("service = '10ms'\ncount = 4\nexclusive = true", 1.0),
            ("service = '10ms'\nconcurrency = '1-5'", 0.2),
            ("service = '1ms'\nfailure_rate = 0.5\nmax_redeliveries = 1", 0.15),
            (
                "service = '1ms'\nfailure_rate = 0.5\n[[producer]]\nname = 'r'\nafter = 'c'\non = 'failure'",
                0.2,
            ),
            ("service = '10ms'\ncount = 4\n[[design]]\nname = 'd'\nkind = 'topic'", 1.0),
            (&format!("service = '30ms'\n{other}"), 0.75),
            (&format!("service = '10ms'\nselector = 'n = 1'\n{other}"), 0.25),
        ];
        for (consumer, expected) in cases {
            let text = format!(
                "duration = '1s'\nreplications = 1\n[[producer]]\nname = 'p'\nrate = '100/s'\n\
                 properties.n = {{ cycle = [1, 2, 3, 4] }}\n[[consumer]]\nname = 'c'\n{consumer}"
            );
            let load = simulate(&text).designs[0].consumers["c"].load;
            assert!((load - expected).abs() < 1e-3, "{consumer}: {load}");
        }
    }
}
