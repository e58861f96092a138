//! The cheapest candidate of one layout, and whether it holds on seeds that the search never saw.

use indexmap::IndexSet;

use super::candidate::{Candidate, Cost, Tuning, size};
use super::evaluator::Evaluator;
use super::sizing::Sizing;
use crate::Result;
use crate::broker::queue_model;

/// Fair sharing, a short pipeline, and room to take a backlog out of the broker.
const PREFETCHES: [u32; 3] = [1, 10, 1000];
/// Multiples of the page size.
const PAGE_FACTORS: [u32; 2] = [10, 100];
/// Later tunings are given up if the first ample counts fail.
const THOROUGH_TUNINGS: usize = 2;
/// After so many failed confirmations a layout is given up.
const MOST_CONFIRMATIONS: u32 = 5;

/// A layout, and how far the search of it has come.
pub(super) struct LayoutSearch<'a> {
    pub evaluator: Evaluator<'a>,
    pub best: Option<Candidate>,
    pub is_confirmed: bool,
}

impl<'a> LayoutSearch<'a> {
    pub fn run(mut evaluator: Evaluator<'a>) -> Result<Self> {
        Ok(Self { best: cheapest(&mut evaluator)?, evaluator, is_confirmed: false })
    }

    pub fn cost(&self) -> Option<Cost> {
        self.best.as_ref().map(|best| best.cost(self.evaluator.layout))
    }

    /// Its own settings, with another layout's counts.
    pub fn with_counts(&self, counts: &[u32]) -> Candidate {
        let tuning = self
            .best
            .as_ref()
            .map_or_else(|| Tuning::none(self.evaluator.layout), |best| best.tuning.clone());
        Candidate { counts: counts.to_vec(), tuning }
    }

    /// Seeds on which the best fails join those that every candidate must pass, and the search resumes.
    pub fn confirm(&mut self, allowance: u32) -> Result<()> {
        while let Some(best) =
            self.best.as_ref().filter(|_| self.evaluator.layout.scenario.is_random)
        {
            let fresh = self.evaluator.seed_sets;
            self.evaluator.seed_sets += 1;
            if self.evaluator.failure_today(best, fresh)?.is_none() {
                break;
            }
            self.evaluator.allowance = allowance;
            self.best =
                if fresh < MOST_CONFIRMATIONS { cheapest(&mut self.evaluator)? } else { None };
        }
        self.is_confirmed = true;
        Ok(())
    }
}

fn cheapest(evaluator: &mut Evaluator<'_>) -> Result<Option<Candidate>> {
    let layout = evaluator.layout;
    let (least, starts) = counts_to_try(evaluator);
    let mut best: Option<Candidate> = None;
    let tunings = tunings(evaluator);
    // Nothing beats the utilisation bound, and one run for each tuning shows whether it is reached.
    for tuning in &tunings {
        let candidate = Candidate { counts: least.clone(), tuning: tuning.clone() };
        if evaluator.allowance as usize > 2 * tunings.len() && evaluator.passes(&candidate)? {
            return simplest(evaluator, candidate).map(Some);
        }
    }
    for (tried, tuning) in tunings.into_iter().enumerate() {
        let starts =
            &starts[..if tried < THOROUGH_TUNINGS { starts.len() } else { starts.len().min(1) }];
        let to_beat = best.as_ref().map_or(u64::MAX, |best| best.cost(layout).instances);
        let with = |counts: &[u32]| Candidate { counts: counts.to_vec(), tuning: tuning.clone() };
        let sizing = Sizing { least: &least, weights: &layout.weights, starts, to_beat };
        best = sizing
            .solve(&mut |counts| evaluator.passes(&with(counts)))?
            .as_deref()
            .map(with)
            .or(best);
    }
    best.map(|best| simplest(evaluator, best)).transpose()
}

/// The least that each consumer needs, and counts that may well be enough.
fn counts_to_try(evaluator: &Evaluator<'_>) -> (Vec<u32>, Vec<Vec<u32>>) {
    let (layout, requirements) = (evaluator.layout, &evaluator.shared.requirements);
    let counts = |choose: fn(u32, u32) -> u32| -> Vec<u32> {
        let consumers = layout.design().consumers.iter().zip(&requirements.demands);
        let count =
            consumers.zip(&layout.group_weights).map(|((consumer, demand), &weight)| match demand
                .unshared
            {
                Some(_) => size(consumer),
                None => {
                    let least = requirements.fewest_instances(demand.load).div_ceil(weight);
                    let usual = least.max((demand.load.ceil() as u32).div_ceil(weight));
                    choose(usual, size(consumer)).max(least)
                }
            });
        count.collect()
    };
    // The smaller ones are for objectives that punish plenty, such as a least utilisation.
    let choices: [fn(u32, u32) -> u32; 5] = [
        |usual, written| usual.saturating_mul(4).saturating_add(4).max(written),
        |usual, written| usual.max(written).max(2).saturating_mul(64),
        |usual, _| usual.saturating_mul(2),
        |_, written| written,
        |usual, _| usual.saturating_add(1),
    ];
    let fits = |counts: &Vec<u32>| {
        let candidate = Candidate { counts: counts.clone(), tuning: Tuning::none(layout) };
        candidate.cost(layout).instances <= layout.scenario.limits.instances
    };
    (counts(|_, _| 0), choices.map(counts).into_iter().filter(fits).collect())
}

/// Broad changes, the mildest first. [`simplest`] then finds which part of one is needed.
fn tunings(evaluator: &Evaluator<'_>) -> IndexSet<Tuning> {
    let (layout, demands) = (evaluator.layout, &evaluator.shared.requirements.demands);
    let prefetches = |choose: &dyn Fn(usize) -> u32| -> Vec<Option<u32>> {
        let now = layout.prefetches.iter().enumerate();
        now.map(|(index, &now)| Some(choose(index)).filter(|&chosen| chosen != now)).collect()
    };
    let [low, _, high] = PREFETCHES;
    let mut choices = vec![Tuning::none(layout).prefetches];
    let lacking = queue_model(layout.design().broker.matching).lacking_keys();
    let has_prefetch = !lacking.contains(&"prefetch");
    let possible = if has_prefetch { &PREFETCHES[..] } else { &[low] };
    choices.extend(possible.iter().map(|&prefetch| prefetches(&|_| prefetch)));
    let busiest = (0..demands.len()).max_by(|&a, &b| demands[a].load.total_cmp(&demands[b].load));
    if layout.shares_pages && has_prefetch {
        choices.push(prefetches(&|index| if Some(index) == busiest { high } else { low }));
    }
    let unpaged =
        choices.iter().map(|prefetches| Tuning { prefetches: prefetches.clone(), page_size: None });
    let largest = page_sizes(evaluator).pop();
    let paged = choices[..2]
        .iter()
        .map(|prefetches| Tuning { prefetches: prefetches.clone(), page_size: largest });
    unpaged.chain(paged).collect()
}

fn page_sizes(evaluator: &Evaluator<'_>) -> Vec<u32> {
    let broker = &evaluator.layout.design().broker;
    let now = queue_model(broker.matching)
        .page_size(&broker.destination)
        .filter(|_| evaluator.layout.shares_pages);
    now.into_iter().flat_map(|now| PAGE_FACTORS.map(|factor| now.saturating_mul(factor))).collect()
}

/// The same counts with as few changed settings as will do, and the smallest page.
fn simplest(evaluator: &mut Evaluator<'_>, mut best: Candidate) -> Result<Candidate> {
    let attempt =
        |best: &mut Candidate, evaluator: &mut Evaluator<'_>, tuning: Tuning| -> Result<()> {
            let candidate = Candidate { counts: best.counts.clone(), tuning };
            let rank = |it: &Candidate| (it.tuning.changes(), it.tuning.page_size);
            if rank(&candidate) < rank(best) && evaluator.passes(&candidate)? {
                *best = candidate;
            }
            Ok(())
        };
    for index in 0..best.counts.len() {
        let mut tuning = best.tuning.clone();
        tuning.prefetches[index] = None;
        attempt(&mut best, evaluator, tuning)?;
    }
    for page_size in [None].into_iter().chain(page_sizes(evaluator).into_iter().map(Some)) {
        for prefetches in
            [Tuning::none(evaluator.layout).prefetches, best.tuning.prefetches.clone()]
        {
            attempt(&mut best, evaluator, Tuning { prefetches, page_size })?;
        }
    }
    Ok(best)
}
