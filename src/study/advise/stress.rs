//! How a finalist bears more traffic, and a broker that is faster or slower than its profile says.

use super::advice::{CostCheck, Headroom};
use super::candidate::Candidate;
use super::lab::{Conditions, Lab};
use super::search::Entry;
use crate::scenario::{Costs, Source};
use crate::{Result, format};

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
    lab: &mut Lab<'_>,
    candidate: &Candidate,
    messages_a_run: f64,
) -> Result<Option<Headroom>> {
    if lab.layout.design().producers.iter().all(|it| matches!(it.source, Source::ClosedLoop { .. }))
    {
        return Ok(None);
    }
    let mut failure_at =
        |traffic| lab.failure(candidate, Conditions { traffic, ..Conditions::TODAY });
    let mut holds = 1.0;
    let (mut breaks, mut failure) = loop {
        match failure_at(2.0 * holds)? {
            Some(failure) => break (2.0 * holds, failure),
            None => holds *= 2.0,
        }
        if holds >= MOST_TRAFFIC || 2.0 * holds * messages_a_run > MOST_MESSAGES {
            return Ok(Some(Headroom { times: holds, breaks_at: None, breaks_first: None }));
        }
    };
    for _ in 0..BISECTIONS {
        let middle = ((holds * breaks).sqrt() * 100.0).round() / 100.0;
        match failure_at(middle)? {
            Some(earlier) => (breaks, failure) = (middle, earlier),
            None => holds = middle,
        }
    }
    Ok(Some(Headroom { times: holds, breaks_at: Some(breaks), breaks_first: Some(failure.reason) }))
}

/// The first of `entries` is the choice. Empty where the broker costs nothing.
pub(super) fn cost_checks(entries: &mut [Entry<'_>], choice: &Candidate) -> Result<Vec<CostCheck>> {
    if entries[0].lab.layout.design().broker.cost == Costs::default() {
        return Ok(Vec::new());
    }
    let rivals = near_misses(entries, choice)?;
    let seed_sets = entries[0].lab.seed_sets;
    let check = |factor: f64| {
        let under = |seed_set| Conditions { seed_set, broker_costs: factor, traffic: 1.0 };
        if let Some(failure) = entries[0].lab.failure(choice, under(0))? {
            return Ok(CostCheck {
                factor,
                survives: false,
                outcome: format!("it {}", failure.reason),
            });
        }
        for (place, rival) in rivals.iter().filter(|_| factor < 1.0) {
            let lab = &mut entries[*place].lab;
            let failure = (0..seed_sets)
                .find_map(|set| lab.failure(rival, under(set)).transpose())
                .transpose()?;
            if failure.is_none() {
                let (name, instances) =
                    (lab.layout.name(), rival.cost(lab.layout).instances as usize);
                let instances = format::counted(instances, "instance");
                let outcome = format!(
                    "it still works, but so does a cheaper design: `{name}` with {instances}"
                );
                return Ok(CostCheck { factor, survives: false, outcome });
            }
        }
        Ok(CostCheck { factor, survives: true, outcome: "it still works".into() })
    };
    COST_FACTORS.into_iter().map(check).collect()
}

/// The designs just cheaper than the choice, which fail today: an instance less, or fewer destinations.
fn near_misses(entries: &mut [Entry<'_>], choice: &Candidate) -> Result<Vec<(usize, Candidate)>> {
    let (chosen, requirements) = (entries[0].lab.layout, &entries[0].lab.bench.requirements);
    let seed_sets = entries[0].lab.seed_sets;
    let is_free =
        |&place: &usize| choice.counts[place] > 1 && requirements.demands[place].fixed_by.is_none();
    let smaller = (0..choice.counts.len()).filter(is_free).map(|place| {
        let mut rival = choice.clone();
        rival.counts[place] -= 1;
        (0, rival)
    });
    let simpler = entries
        .iter()
        .enumerate()
        .filter(|(_, it)| it.lab.layout.destinations < chosen.destinations);
    let simpler = simpler.map(|(place, entry)| (place, entry.with_counts(&choice.counts)));
    let rivals: Vec<_> = smaller
        .chain(simpler)
        .filter(|(_, it)| requirements.overload(&it.counts, 1.0).is_none())
        .take(MOST_RIVALS)
        .collect();
    let mut failing = Vec::new();
    for (place, rival) in rivals {
        let lab = &mut entries[place].lab;
        let failure = (0..seed_sets)
            .find_map(|set| lab.failure_today(&rival, set).transpose())
            .transpose()?;
        failing.extend(failure.map(|_| (place, rival)));
    }
    Ok(failing)
}
