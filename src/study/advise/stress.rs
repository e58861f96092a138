//! How a finalist bears more traffic, and a broker that is faster or slower than its profile says.

use super::candidate::Candidate;
use super::evaluator::{Conditions, Evaluator};
use super::findings::{CostCheck, CostOutcome, Headroom};
use super::search::LayoutSearch;
use crate::Result;
use crate::scenario::{Costs, Source};

const MOST_TRAFFIC: f64 = 64.0;
/// Traffic is not doubled beyond this many messages in one run, replications included.
const MOST_MESSAGES: f64 = 10e6;
/// Each halves the uncertainty: four leave 4%.
const BISECTIONS: u32 = 4;
const COST_FACTORS: [f64; 2] = [0.5, 2.0];
/// So many cheaper designs get a second chance under other costs.
const MOST_RIVALS: usize = 8;

/// `None` where every producer is a closed loop, which sends only what the design can take.
pub(super) fn headroom(
    evaluator: &mut Evaluator<'_>,
    candidate: &Candidate,
    messages_a_run: f64,
) -> Result<Option<Headroom>> {
    if evaluator
        .layout
        .design()
        .producers
        .iter()
        .all(|it| matches!(it.source, Source::ClosedLoop { .. }))
    {
        return Ok(None);
    }
    let mut failure_at =
        |traffic| evaluator.failure(candidate, Conditions { traffic, ..Conditions::TODAY });
    let mut holds = 1.0;
    let (mut breaks, mut failure) = loop {
        match failure_at(2.0 * holds)? {
            Some(failure) => break (2.0 * holds, failure),
            None => holds *= 2.0,
        }
        if holds >= MOST_TRAFFIC || 2.0 * holds * messages_a_run > MOST_MESSAGES {
            return Ok(Some(Headroom { times: holds, breaks: None }));
        }
    };
    for _ in 0..BISECTIONS {
        let middle = ((holds * breaks).sqrt() * 100.0).round() / 100.0;
        match failure_at(middle)? {
            Some(earlier) => (breaks, failure) = (middle, earlier),
            None => holds = middle,
        }
    }
    Ok(Some(Headroom { times: holds, breaks: Some((breaks, failure.reason)) }))
}

/// The first of `searches` is the choice. Empty where the broker costs nothing.
pub(super) fn cost_checks(
    searches: &mut [LayoutSearch<'_>],
    choice: &Candidate,
) -> Result<Vec<CostCheck>> {
    if searches[0].evaluator.layout.design().broker.cost == Costs::default() {
        return Ok(Vec::new());
    }
    let rivals = near_misses(searches, choice)?;
    let seed_sets = searches[0].evaluator.seed_sets;
    let check = |factor: f64| {
        let under = |seed_set| Conditions { seed_set, broker_costs: factor, traffic: 1.0 };
        if let Some(failure) = searches[0].evaluator.failure(choice, under(0))? {
            return Ok(CostCheck { factor, outcome: CostOutcome::Fails(failure.reason) });
        }
        for (index, rival) in rivals.iter().filter(|_| factor < 1.0) {
            let evaluator = &mut searches[*index].evaluator;
            let failure = (0..seed_sets)
                .find_map(|set| evaluator.failure(rival, under(set)).transpose())
                .transpose()?;
            if failure.is_none() {
                let (name, instances) =
                    (evaluator.layout.name().to_owned(), rival.cost(evaluator.layout).instances);
                return Ok(CostCheck {
                    factor,
                    outcome: CostOutcome::CheaperWorks { name, instances },
                });
            }
        }
        Ok(CostCheck { factor, outcome: CostOutcome::StillBest })
    };
    COST_FACTORS.into_iter().map(check).collect()
}

/// The designs just cheaper than the choice, which fail today: an instance less, or fewer destinations.
fn near_misses(
    searches: &mut [LayoutSearch<'_>],
    choice: &Candidate,
) -> Result<Vec<(usize, Candidate)>> {
    let (chosen, requirements) =
        (searches[0].evaluator.layout, &searches[0].evaluator.shared.requirements);
    let seed_sets = searches[0].evaluator.seed_sets;
    let is_free =
        |&index: &usize| choice.counts[index] > 1 && requirements.demands[index].unshared.is_none();
    let smaller = (0..choice.counts.len()).filter(is_free).map(|index| {
        let mut rival = choice.clone();
        rival.counts[index] -= 1;
        (0, rival)
    });
    let simpler = searches
        .iter()
        .enumerate()
        .filter(|(_, it)| it.evaluator.layout.destinations < chosen.destinations);
    let simpler = simpler.map(|(index, search)| (index, search.with_counts(&choice.counts)));
    let rivals: Vec<_> = smaller
        .chain(simpler)
        .filter(|(index, it)| {
            requirements.overload(searches[*index].evaluator.layout, &it.counts, 1.0).is_none()
        })
        .take(MOST_RIVALS)
        .collect();
    let mut failing = Vec::new();
    for (index, rival) in rivals {
        let evaluator = &mut searches[index].evaluator;
        let failure = (0..seed_sets)
            .find_map(|set| evaluator.failure_today(&rival, set).transpose())
            .transpose()?;
        failing.extend(failure.map(|_| (index, rival)));
    }
    Ok(failing)
}
