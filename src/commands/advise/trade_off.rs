//! What the number of queues buys the tenants, and what it costs.

use rayon::prelude::*;

use super::advice::QueueCount;
use super::candidate::Candidate;
use super::{Aim, finalists, troubles};
use crate::Result;
use crate::analysis::progress::Task;
use crate::analysis::search::in_order;
use crate::order::Order;

/// Measures the best of the ranked `candidates` for each number of queues between one and one for
/// each tenant, the fewest first. Empty where there are no tenants.
pub(super) fn measure(
    candidates: &mut [Candidate<'_>],
    aim: Aim,
    task: &Task,
) -> Result<Vec<QueueCount>> {
    let mut by_tenant = Vec::from_iter(candidates.iter_mut().filter(|it| it.layout.is_by_tenant));

    by_tenant.order_by_key(|candidate| (candidate.layout.destinations, candidate.fails_today()));
    by_tenant.dedup_by_key(|candidate| candidate.layout.destinations);
    if by_tenant.len() < 2 {
        return Ok(Vec::new());
    }
    in_order(by_tenant.into_par_iter().map(|candidate| measure_one(candidate, aim, task)))
}

fn measure_one(candidate: &mut Candidate<'_>, aim: Aim, task: &Task) -> Result<QueueCount> {
    let layout = candidate.layout;
    if candidate.headroom.is_none() {
        finalists::measure_headroom(candidate, task)?;
    }
    let today = candidate.search.outcome(&candidate.settings(layout), task)?;
    let objectives = today.findings.judgement.objectives.iter();
    let missed = objectives.filter(|found| found.miss.is_some());
    let late = missed.filter_map(|found| Some(found.figures.deadline.as_ref()?.groups_missing));
    let mut count = QueueCount {
        name: layout.name().to_owned(),
        queues: layout.destinations,
        apart: layout.design().values_apart().len(),
        late_today: late.max().unwrap_or(0),
        late_in_flood: None,
        late_in_outage: None,
        instances: candidate.instances(),
        changed_settings: candidate.configuration().tuning.settings(layout),
        threads: today.result.broker.threads,
        capacity: candidate.headroom.clone(),
    };
    if aim.isolation {
        count.late_in_flood = troubles::most_late(candidate, troubles::floods(layout), task)?;
        count.late_in_outage = troubles::most_late(candidate, troubles::outages(layout), task)?;
    }
    Ok(count)
}
