//! Whether the verdict stands when what had to be assumed is varied.

use indexmap::IndexSet;
use rayon::prelude::*;

use crate::analysis::progress::Task;
use crate::analysis::search::Failure;
use crate::analysis::search::{MaybeFailure, in_order, rounded};
use crate::analysis::trial::{Trial, Variant};
use crate::analysis::troubles::slowed;
use crate::analysis::{Budget, Comparison, Lab, Length};
use crate::engine::SimTime;
use crate::metrics::DesignResult;
use crate::scenario::{Assumption, Basis, Change, Design, Kind, Quantity, Scenario, ScenarioFile};
use crate::{ErrorKind, Result};

/// The model's costs come this close to a real broker's (`docs/validation.md`).
const MEASURED: Factors = Factors { lower: 0.65, higher: 1.35 };
const ASSUMED: Factors = Factors { lower: 0.5, higher: 2.0 };
const SERVICE: Factors = Factors { lower: 0.8, higher: 1.25 };
const CONNECTIONS: Factors = Factors { lower: 0.125, higher: 8.0 };
/// How the key of a processor cost begins.
const COST: &str = "cost.";
/// The broker's times that are no processor costs.
const DELAYS: [&str; 4] = ["network_delay", "disk_write", "worker_wait", "cold_after"];
/// Where varying each cost by itself would take more than this, they are only varied together.
const BUDGET: Budget = Budget::of(150e6);

/// How far an input is varied each way.
#[derive(Clone, Copy)]
struct Factors {
    lower: f64,
    higher: f64,
}

impl Factors {
    fn of(assumption: &Assumption) -> Self {
        if assumption.basis == Basis::Assumed { ASSUMED } else { MEASURED }
    }

    fn towards(self, is_higher: bool) -> f64 {
        if is_higher { self.higher } else { self.lower }
    }
}

/// An input that is not known exactly.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Input {
    /// All costs in the same direction, each by its own factor.
    AllCosts,
    /// A key below `[broker]`, such as `cost.receive`.
    Broker(String),
    Service,
    Connections,
}

pub(super) struct Variation {
    pub input: Input,
    pub is_higher: bool,
    /// `None` for [`Input::AllCosts`].
    pub factor: Option<f64>,
    pub verdict: Verdict,
}

/// The verdict on all designs under some changes.
pub(super) struct Verdict {
    pub set: Vec<Change>,
    /// `None` where the designs cannot be told apart.
    pub best: Option<String>,
    /// For each design, why it does not meet the requirements.
    pub failures: Vec<MaybeFailure>,
}

/// The run with nothing varied.
pub(super) struct Baseline {
    pub verdict: Verdict,
    results: Vec<DesignResult>,
}

pub(super) struct Sensitivity {
    pub as_written: Verdict,
    pub varied: Vec<Variation>,
    /// Why the costs were not each varied by itself, if they were not.
    pub only_together: Option<OnlyTogether>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnlyTogether {
    /// One design works and the others fail, with all costs lower and with all higher. Each cost
    /// alone lies between those two.
    Decided,
    TooLarge,
}

impl Verdict {
    fn working(&self) -> Vec<bool> {
        self.failures.iter().map(Option::is_none).collect()
    }
}

pub(super) struct SensitivityStudy<'a> {
    pub file: &'a ScenarioFile,
    pub scenario: &'a Scenario,
    pub lab: &'a Lab<'a>,
    pub length: Length,
    pub task: Task,
}

impl SensitivityStudy<'_> {
    /// About how many runs of each design it takes.
    pub const RUNS: u64 = 28;

    pub fn baseline(&self) -> Result<Baseline> {
        let mut variants = Vec::new();
        for design in &self.scenario.designs {
            variants.push(Variant { design: &design.name, changes: Vec::new() });
        }
        let trial = Trial::of_each(self.file, &self.length.changes(), &variants)?;
        Ok(Baseline::of(&trial, self.lab.compare(&trial, &self.task)?))
    }

    /// Once the command is cancelled, it has the variations that were finished.
    pub fn vary_all(&self, baseline: Baseline) -> Result<Sensitivity> {
        let mut keys = IndexSet::new();
        let mut messages = 0.0;
        for (design, result) in self.scenario.designs.iter().zip(&baseline.results) {
            messages += result.messages.produced;
            for time in broker_times(design) {
                if is_used(&time.assumption.key, design, result) {
                    keys.insert(time.assumption.key.clone());
                }
            }
        }
        let messages = messages * f64::from(self.scenario.replications);
        let as_written = baseline.verdict;
        let mut varied = self.vary_each(&[Input::AllCosts], &as_written)?;

        let working = as_written.working();
        let is_decided = working.iter().filter(|&&works| works).count() == 1
            && varied.len() == 2
            && varied.iter().all(|variation| variation.verdict.working() == working);
        let mut only_together = None;
        if is_decided {
            keys.retain(|key| !key.starts_with(COST));
            only_together = Some(OnlyTogether::Decided);
        }
        if !BUDGET.allows(messages * 2.0 * keys.len() as f64) {
            keys.clear();
            only_together = Some(OnlyTogether::TooLarge);
        }
        let mut inputs = Vec::from_iter(keys.into_iter().map(Input::Broker));
        inputs.extend([Input::Service, Input::Connections]);
        varied.extend(self.vary_each(&inputs, &as_written)?);
        Ok(Sensitivity { as_written, varied, only_together })
    }

    /// Lowers and raises each of `inputs` in turn.
    fn vary_each(&self, inputs: &[Input], as_written: &Verdict) -> Result<Vec<Variation>> {
        let mut directions = Vec::new();
        for input in inputs {
            directions.extend([(input, false), (input, true)]);
        }
        let outcomes = directions.into_par_iter().map(|(input, is_higher)| {
            self.lab.progress.unless_cancelled(self.vary(input, is_higher, as_written))
        });
        Ok(in_order(outcomes)?.into_iter().flatten().flatten().collect())
    }

    /// `None` where it changes nothing, or gives a scenario that cannot run.
    fn vary(
        &self,
        input: &Input,
        is_higher: bool,
        as_written: &Verdict,
    ) -> Result<Option<Variation>> {
        let mut variants = Vec::new();
        for design in &self.scenario.designs {
            variants
                .push(Variant { design: &design.name, changes: input.changes(design, is_higher) });
        }
        if variants.iter().all(|variant| variant.changes.is_empty()) {
            return Ok(None);
        }
        let verdict = match self.verdict(&variants, as_written) {
            Ok(verdict) => verdict,
            Err(error) if error.kind() == ErrorKind::BadInput => return Ok(None),
            Err(error) => return Err(error),
        };
        let factor =
            input.factors(&self.scenario.designs).map(|factors| factors.towards(is_higher));
        Ok(Some(Variation { input: input.clone(), is_higher, factor, verdict }))
    }

    /// The best of designs that all fail is the least bad, and only their full runs tell which that is.
    fn verdict(&self, variants: &[Variant], as_written: &Verdict) -> Result<Verdict> {
        let trial = Trial::of_each(self.file, &self.length.changes(), variants)?;
        if as_written.working().contains(&true) {
            let screened = Baseline::of(&trial, self.lab.screen(&trial, &self.task)?).verdict;
            let is_complete = !screened.failures.iter().flatten().any(|it| it.is_cut_short);
            if is_complete || screened.working().contains(&true) {
                return Ok(screened);
            }
        }
        Ok(Baseline::of(&trial, self.lab.compare(&trial, &self.task)?).verdict)
    }
}

impl Baseline {
    fn of(trial: &Trial, comparison: Comparison) -> Self {
        let mut results = Vec::new();
        let mut failures = Vec::new();
        for outcome in comparison.outcomes {
            failures.push(Failure::of(trial, &outcome));
            results.push(outcome.result);
        }
        Self {
            verdict: Verdict { set: trial.set.clone(), best: comparison.best, failures },
            results,
        }
    }
}

impl Input {
    fn changes(&self, design: &Design, is_higher: bool) -> Vec<Change> {
        match self {
            Self::Service => return scaled_service(design, SERVICE.towards(is_higher)),
            Self::Connections => return scaled_connections(design, CONNECTIONS.towards(is_higher)),
            Self::AllCosts | Self::Broker(_) => {}
        }
        let mut changes = Vec::new();
        for time in broker_times(design) {
            if self.covers(time.assumption) {
                changes.push(time.scaled(Factors::of(time.assumption).towards(is_higher)));
            }
        }
        changes
    }

    fn covers(&self, assumption: &Assumption) -> bool {
        match self {
            Self::AllCosts => is_cost(assumption),
            Self::Broker(key) => assumption.key == *key,
            Self::Service | Self::Connections => false,
        }
    }

    /// A broker's key has the factors of the first design that sets it.
    fn factors(&self, designs: &[Design]) -> Option<Factors> {
        match self {
            Self::AllCosts => None,
            Self::Broker(_) => {
                let time = designs
                    .iter()
                    .flat_map(broker_times)
                    .find(|time| self.covers(time.assumption))?;
                Some(Factors::of(time.assumption))
            }
            Self::Service => Some(SERVICE),
            Self::Connections => Some(CONNECTIONS),
        }
    }
}

/// A processor cost of a broker, or one of its [`DELAYS`].
pub(crate) struct BrokerTime<'a> {
    pub assumption: &'a Assumption,
    nanos: f64,
}

impl BrokerTime<'_> {
    pub fn scaled(&self, factor: f64) -> Change {
        let value = Quantity::Duration.format(rounded(self.nanos * factor, 4));
        Change::new(["broker"].into_iter().chain(self.assumption.key.split('.')), value)
    }
}

/// The broker's times that are not zero.
fn broker_times(design: &Design) -> Vec<BrokerTime<'_>> {
    let mut times = Vec::new();
    for assumption in &design.broker.assumptions {
        if (is_cost(assumption) || DELAYS.contains(&assumption.key.as_str()))
            && let Some(nanos) = Quantity::Duration.parse(&assumption.value)
            && nanos > 0.0
        {
            times.push(BrokerTime { assumption, nanos });
        }
    }
    times
}

fn is_cost(assumption: &Assumption) -> bool {
    assumption.key.starts_with(COST)
}

/// Every processor cost of the design's broker, multiplied. Empty where it costs nothing.
pub(crate) fn scaled_costs(design: &Design, factor: f64) -> Vec<Change> {
    costs(design).iter().map(|cost| cost.scaled(factor)).collect()
}

/// The processor costs of the design's broker that are not zero.
pub(crate) fn costs(design: &Design) -> Vec<BrokerTime<'_>> {
    let mut costs = broker_times(design);
    costs.retain(|time| is_cost(time.assumption));
    costs
}

/// Whether the run spent any time on the broker's `key`.
fn is_used(key: &str, design: &Design, result: &DesignResult) -> bool {
    let spent = &result.broker.cpu_ms;
    match key {
        "cost.parse" => spent.parse > 0.0,
        "cost.selector" => spent.selector > 0.0,
        "cost.topic_selector" => spent.selector > 0.0 && reads_topic(design),
        "cost.persist" | "cost.store" | "disk_write" => spent.persist > 0.0,
        "cost.read_back" => {
            result.destinations.values().any(|destination| destination.spooled > 0.0)
        }
        "cost.consumer" | "cost.destination" => spent.lifecycle > 0.0,
        "worker_wait" | "cold_after" => spent.context_switch > 0.0,
        _ => true,
    }
}

fn reads_topic(design: &Design) -> bool {
    let mut read = (0..design.consumers.len()).flat_map(|consumer| design.read_by(consumer));
    read.any(|(kind, _)| kind == Kind::Topic)
}

fn scaled_service(design: &Design, factor: f64) -> Vec<Change> {
    let mut changes = Vec::new();
    for consumer in &design.consumers {
        // A group that is set apart inherits the change from its table.
        if consumer.name == consumer.table {
            let slow = slowed(&consumer.troubles, &(SimTime::START..SimTime::NEVER), factor);
            changes.push(Change::new(["consumer", &consumer.name, "slow"], slow));
        }
    }
    changes
}

fn scaled_connections(design: &Design, factor: f64) -> Vec<Change> {
    let mut changes = Vec::new();
    for producer in &design.producers {
        let connections = (f64::from(producer.connections) * factor).ceil() as u32;
        if connections != producer.connections && producer.after().is_none() {
            changes.push(Change::new(["producer", &producer.name, "connections"], connections));
        }
    }
    changes
}
