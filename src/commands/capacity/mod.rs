//! `capacity`: how much traffic each design holds, and how few instances it needs.

mod bottleneck;
pub(super) mod cli;
mod report;

use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;

use self::bottleneck::Bottleneck;
use crate::Result;
use crate::analysis::progress::Task;
use crate::analysis::search::Failure;
use crate::analysis::search::{
    Headroom, Hints, MaybeFailure, Search, Sizes, TrafficSample, in_order,
};
use crate::analysis::{Effort, Lab};
use crate::analysis::{Progress, notes_on_designs, plan_designs};
use crate::metrics::BrokerResult;
use crate::problems::Diagnosed;
use crate::render::answer::{PageWithOffers, Saveable};
use crate::scenario::{Design, Scenario, ScenarioFile};

/// The ratio of the traffic that breaks a design to that which it holds.
const PRECISION: f64 = 1.02;

pub(crate) struct Findings {
    pub designs: Vec<Capacity>,
    /// The designs whose search was interrupted.
    pub unfinished: Vec<Unfinished>,
    pub notes: Vec<String>,
    pub spent: Effort,
}

impl Findings {
    /// The designs that hold this multiple of today's traffic.
    pub fn holding(&self, times: f64) -> Vec<&Capacity> {
        self.designs.iter().filter(|design| design.holds(times)).collect()
    }
}

pub(crate) struct Unfinished {
    pub name: String,
    /// What had been seen to hold and to fail by then.
    pub bounds: Headroom,
}

pub(crate) struct Capacity {
    pub name: String,
    /// `None` where every producer is a closed loop.
    pub headroom: Option<Headroom>,
    pub bottleneck: Option<Bottleneck>,
    /// How it fails at today's traffic.
    pub today: MaybeFailure,
    /// The mean rate at which producers send today.
    pub per_s: f64,
    /// At today's traffic.
    pub broker: BrokerResult,
    /// Each consumer's count as written.
    pub written: IndexMap<String, u32>,
    /// How many containers each consumer has, of that many invokers each. Otherwise 1.
    pub containers: IndexMap<String, u32>,
    pub fewest: Fewest,
}

/// The search for the fewest instances that hold today's traffic.
pub(crate) enum Fewest {
    Found {
        counts: IndexMap<String, u32>,
        /// How the counts fail with another seed, where none were found that pass with both.
        with_other_seed: MaybeFailure,
    },
    /// No counts work, and with plenty it fails like this.
    NoneWork {
        failure: Arc<Failure>,
        diagnoses: Vec<Diagnosed>,
    },
    Interrupted,
}

impl Capacity {
    fn holds(&self, times: f64) -> bool {
        match &self.headroom {
            Some(headroom) => headroom.times >= times,
            None => self.today.is_none(),
        }
    }

    fn fewest_counts(&self) -> Option<&IndexMap<String, u32>> {
        match &self.fewest {
            Fewest::Found { counts, .. } => Some(counts),
            _ => None,
        }
    }
}

/// The search on one design, which keeps its bounds if it is interrupted.
struct DesignSearch<'a> {
    search: Search<'a>,
    sizes: Sizes,
    bounds: Headroom,
    task: Task,
}

/// The search as the workbench shows it.
pub(super) fn page(
    file: &ScenarioFile,
    scenario: &Scenario,
    progress: &Progress,
) -> Result<PageWithOffers> {
    let findings = capacity(file, scenario, 1.0, progress)?;
    let report = report::Report::new(scenario, &findings, None);
    Ok(PageWithOffers { page: report.page(), offers: report.offers() })
}

/// `scenario` was read from `file`. It searches from `start`, a multiple of today's traffic, and so
/// says for certain whether that holds.
fn capacity(
    file: &ScenarioFile,
    scenario: &Scenario,
    start: f64,
    progress: &Progress,
) -> Result<Findings> {
    let lab = Lab::new(progress);
    let plans = plan_designs(scenario, &lab.traces)?;
    let sizes = in_order(
        plans
            .par_iter()
            .map(|plan| Ok(Sizes::new(scenario, plan, &TrafficSample::of(scenario, plan)?))),
    )?;
    let mut searches = Vec::new();
    for (index, sizes) in sizes.into_iter().enumerate() {
        let task = progress.task(4 + Headroom::RUNS + sizes.runs());
        let search = Search::new(file, scenario, index, &lab);
        searches.push(DesignSearch { search, sizes, bounds: Headroom::default(), task });
    }
    let ends = in_order(searches.into_par_iter().map(|mut search| {
        let capacity = progress.unless_cancelled(search.run(start))?;
        Ok((capacity, search.bounds))
    }))?;
    if lab.spent().runs == 0 {
        // It was interrupted with nothing to show.
        progress.go_on()?;
    }

    let mut notes = notes_on_designs(scenario, &plans);
    notes.extend(note_on_batches(scenario));
    let mut findings =
        Findings { designs: Vec::new(), unfinished: Vec::new(), notes, spent: lab.spent() };
    for ((capacity, bounds), design) in ends.into_iter().zip(&scenario.designs) {
        let name = design.name.clone();
        let Some(capacity) = capacity else {
            findings.unfinished.push(Unfinished { name, bounds });
            continue;
        };
        if matches!(capacity.fewest, Fewest::Interrupted) {
            findings
                .notes
                .push(format!("The search for the fewest instances of `{name}` was interrupted."));
        }
        findings.designs.push(capacity);
    }
    Ok(findings)
}

fn note_on_batches(scenario: &Scenario) -> Option<String> {
    let has_batches = scenario.designs.iter().any(Design::has_batches);
    let limits_time = scenario.objectives.iter().any(|it| it.time_limit_ms().is_some());
    let note = "Batches fill more slowly with less traffic, so a design can also fail below its \
                capacity. Try the quiet hours with `run --set traffic=0.2`.";
    (has_batches && limits_time).then(|| note.to_owned())
}

impl DesignSearch<'_> {
    fn run(&mut self, start: f64) -> Result<Capacity> {
        let today = self.search.outcome(&[], &self.task)?;
        let name = today.result.name.clone();
        let broker = today.result.broker.clone();
        let per_s = today.result.first_messages() / today.duration.as_secs_f64();
        let today = self.search.judge(&[], &self.task)?;

        let mut headroom = None;
        if !self.search.has_only_closed_loops() {
            let hints = Hints { start, limit: self.sizes.traffic_limit(&self.sizes.written()) };
            self.bounds.note(1.0, today.clone());
            self.search.narrow_headroom(&mut self.bounds, &[], &hints, PRECISION, &self.task)?;
            headroom = Some(self.bounds.clone());
        }
        let progress = self.search.lab.progress;
        let bottleneck = bottleneck::find(&self.search, &self.sizes, &self.bounds, &self.task);
        let bottleneck = progress.unless_cancelled(bottleneck)?.flatten();
        let fewest = progress.unless_cancelled(self.fewest())?.unwrap_or(Fewest::Interrupted);
        let containers =
            self.by_name(self.sizes.consumers.iter().map(|size| size.containers).collect());
        let written = self.by_name(self.sizes.written());
        Ok(Capacity {
            name,
            headroom,
            bottleneck,
            today,
            per_s,
            broker,
            written,
            containers,
            fewest,
        })
    }

    fn fewest(&self) -> Result<Fewest> {
        let Self { search, sizes, task, .. } = self;
        let test = &mut |counts: &[u32]| search.judge(&sizes.changes(counts), task);
        let starts = [vec![sizes.ample(1.0)], sizes.unusual(1.0)].concat();
        let Some(counts) = sizes.fewest(1.0, &starts, test)? else {
            let Some(failure) = test(&starts[0])? else { return Ok(Fewest::Interrupted) };
            return Ok(Fewest::NoneWork { diagnoses: failure.diagnoses(search.lab)?, failure });
        };
        let on_other_seed = |counts: &[u32]| {
            search.judge(&[sizes.changes(counts), vec![search.other_seed()]].concat(), task)
        };
        let with_other_seed =
            if search.scenario.is_random { on_other_seed(&counts)? } else { None };
        if with_other_seed.is_some() {
            let test = &mut |counts: &[u32]| match search.judge(&sizes.changes(counts), task)? {
                None => on_other_seed(counts),
                failure => Ok(failure),
            };
            if let Some(safer) = sizes.fewest(1.0, &starts, test)? {
                return Ok(Fewest::Found { counts: self.by_name(safer), with_other_seed: None });
            }
        }
        Ok(Fewest::Found { counts: self.by_name(counts), with_other_seed })
    }

    fn by_name(&self, counts: Vec<u32>) -> IndexMap<String, u32> {
        self.sizes.consumers.iter().map(|size| size.name.clone()).zip(counts).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{erlang_c_latency, file};

    fn only_design(text: &str) -> Capacity {
        let file = file(text);
        capacity(&file, &file.check().unwrap(), 1.0, &Progress::default())
            .unwrap()
            .designs
            .remove(0)
    }

    #[test]
    fn it_agrees_with_erlang_c_within_five_percent() {
        // The scenario's own `traffic` is part of today's.
        for (count, load, limit_ms) in [(4, 2.0, 75.0), (3, 2.5, 70.0)] {
            let found = only_design(&format!(
                "duration = '60s'\nwarmup = '5s'\ntraffic = {load}\nbroker.profile = 'ideal'
                producer = [{{ name = 'p', rate = '20/s' }}]
                consumer = [{{ name = 'c', count = {count}, prefetch = 1, service.exponential = '50ms' }}]
                objective = [{{ metric = 'latency_ms.mean', max = {limit_ms} }}]"
            ));
            let holds =
                |count, times: f64| 50.0 * erlang_c_latency(count, load * times) <= limit_ms;
            let times = found.headroom.as_ref().unwrap().times;
            assert!(holds(count, times / 1.05) && !holds(count, times * 1.05), "{count}: {times}");
            assert_eq!(
                Some(found.fewest_counts().unwrap()["c"]),
                (1..).find(|&count| holds(count, 1.0))
            );
        }
    }

    #[test]
    fn without_objectives_it_is_the_load_at_which_a_consumer_or_the_broker_is_full() {
        for (cost, service, expected) in [("0s", "20ms", 5.0), ("40ms", "0s", 2.5)] {
            let found = only_design(&format!(
                "duration = '60s'\nbroker = {{ profile = 'ideal', cores = 1, cost.receive = '{cost}' }}
                producer = [{{ name = 'p', rate = '10/s', arrivals = 'constant' }}]
                consumer = [{{ name = 'c', service = '{service}' }}]"
            ));
            let times = found.headroom.unwrap().times;
            assert!((times / expected - 1.0).abs() < 0.03, "{times}, not {expected}");
        }
    }

    #[test]
    fn an_objective_that_nothing_meets_leaves_no_capacity_and_no_counts() {
        let found = only_design(
            "duration = '200s'
            producer = [{ name = 'p', rate = '2/s', arrivals = 'constant' }]
            consumer = [{ name = 'c', service = '20ms' }]
            objective = [{ within = '10ms' }]",
        );
        assert!(
            found.headroom.unwrap().times == 0.0 && matches!(found.fewest, Fewest::NoneWork { .. })
        );
    }
}
