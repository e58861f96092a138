//! Puts one consumer of a candidate in trouble at a time, and records what that does to the others.

use indexmap::IndexSet;

use super::advice::Isolation;
use super::candidate::Candidate;
use super::configuration::Configuration;
use super::layouts::Layout;
use crate::analysis::harm::{Harm, StressResult};
use crate::analysis::progress::Task;
use crate::analysis::troubles::{StressCase, StressKind};
use crate::commands::stress;
use crate::scenario::Design;
use crate::{Error, ErrorKind, Result};

/// What to do once an outage has broken an objective.
#[derive(Clone, Copy, PartialEq)]
enum OnBreach {
    Stop,
    GoOn,
}

pub(super) fn outages(layout: &Layout) -> impl Iterator<Item = &StressCase> {
    layout.troubles.all.iter().filter(|trouble| trouble.kind == StressKind::Offline)
}

pub(super) fn floods(layout: &Layout) -> impl Iterator<Item = &StressCase> {
    layout.troubles.all.iter().filter(|trouble| trouble.kind == StressKind::Flood)
}

/// The first flood that makes more of the other tenants late than `[stress]` allows.
pub(super) fn too_wide_flood(
    candidate: &Candidate<'_>,
    configuration: &Configuration,
    task: &Task,
) -> Result<Option<StressResult>> {
    let reach = candidate.layout.scenario.stress.flood_reach;
    for flood in floods(candidate.layout) {
        if let Some(tried) = simulate(candidate, configuration, flood, task)?
            && tried.late_tenants as f64 > reach * tried.tenants as f64
            && tried.failure.is_some()
        {
            return Ok(Some(tried));
        }
    }
    Ok(None)
}

/// The most other tenants that are late under any of `troubles`. `None` if none can hurt another.
pub(super) fn most_late<'a>(
    candidate: &Candidate<'_>,
    troubles: impl Iterator<Item = &'a StressCase>,
    task: &Task,
) -> Result<Option<usize>> {
    let mut most = None;
    for trouble in troubles {
        let tried = simulate(candidate, &candidate.configuration(), trouble, task)?;
        most = most.max(tried.map(|tried| tried.all_late_tenants));
    }
    Ok(most)
}

/// Takes each consumer of the best configuration offline in turn, until that breaks an objective.
pub(super) fn try_outages(candidate: &mut Candidate<'_>, task: &Task) -> Result<()> {
    let Some(best) = candidate.best.clone() else { return Ok(()) };
    run_outages(candidate, &best, OnBreach::Stop, task)
}

/// Whether a flood or an outage spreads in a candidate that has not been sized, under `guess`.
pub(super) fn rules_out(
    candidate: &mut Candidate<'_>,
    guess: &Configuration,
    task: &Task,
) -> Result<bool> {
    candidate.breach = too_wide_flood(candidate, guess, task)?;
    if candidate.breach.is_none() {
        run_outages(candidate, guess, OnBreach::Stop, task)?;
    }
    if candidate.breach.is_some() {
        candidate.guess = Some(guess.clone());
    }
    Ok(candidate.breach.is_some())
}

/// Tries every outage, whatever it breaks, to count who is hurt.
pub(super) fn measure_isolation(candidate: &mut Candidate<'_>, task: &Task) -> Result<()> {
    let earlier_breach = candidate.breach.take();
    simulate_side_by_side(candidate, outages(candidate.layout).collect(), task);
    run_outages(candidate, &candidate.configuration(), OnBreach::GoOn, task)?;
    if candidate.breach.is_none() {
        candidate.breach = earlier_breach;
    }
    Ok(())
}

/// Tries the outages and then each consumer's other troubles, until one breaks an objective.
pub(super) fn try_all(candidate: &mut Candidate<'_>, task: &Task) -> Result<()> {
    try_outages(candidate, task)?;
    if candidate.breach.is_some() {
        return Ok(());
    }
    let mut others = Vec::from_iter(&candidate.layout.troubles.all);
    // A deployment does less to the others than the outage of all instances at once.
    others.retain(|trouble| {
        trouble.is_of_consumer && !matches!(trouble.kind, StressKind::Offline | StressKind::Deploy)
    });
    simulate_side_by_side(candidate, others.clone(), task);
    let configuration = candidate.configuration();
    for trouble in others {
        if candidate.breach.is_none() {
            candidate.breach =
                simulate(candidate, &configuration, trouble, task)?.filter(is_breach);
        }
    }
    Ok(())
}

/// Has the examiner remember `troubles` that are all to be tried. An error comes again when one is.
fn simulate_side_by_side(candidate: &Candidate<'_>, troubles: Vec<&StressCase>, task: &Task) {
    if receivers(candidate.layout.design()) > 1 {
        let settings = candidate.settings(candidate.layout);
        candidate.examiner.examine_all(candidate.search, &settings, troubles, task);
    }
}

fn run_outages(
    candidate: &mut Candidate<'_>,
    configuration: &Configuration,
    on_breach: OnBreach,
    task: &Task,
) -> Result<()> {
    candidate.isolation = None;
    candidate.breach = None;
    let mut hurt = IndexSet::new();
    let mut hurt_groups = 0;
    for outage in outages(candidate.layout) {
        let Some(tried) = simulate(candidate, configuration, outage, task)? else { continue };
        hurt.extend(tried.hurt().map(|effect| effect.consumer.clone()));
        hurt_groups = hurt_groups.max(tried.hurt_groups());
        if candidate.breach.is_none() && is_breach(&tried) {
            candidate.breach = Some(tried);
            if on_breach == OnBreach::Stop {
                return Ok(());
            }
        }
    }
    candidate.isolation = Some(Isolation { hurt: hurt.into_iter().collect(), hurt_groups });
    Ok(())
}

/// `None` if there is nobody else to hurt.
fn simulate(
    candidate: &Candidate<'_>,
    configuration: &Configuration,
    trouble: &StressCase,
    task: &Task,
) -> Result<Option<StressResult>> {
    if trouble.is_of_consumer && receivers(candidate.layout.design()) < 2 {
        return Ok(None);
    }
    let settings = configuration.settings(candidate.layout);
    match candidate.examiner.examine(candidate.search, &settings, trouble, task) {
        Ok(tried) => Ok(Some(tried)),
        // A failure that was not tried shows nothing, so nothing can be recommended.
        Err(error) if error.kind() == ErrorKind::BadInput => {
            let kind = stress::words::kind(trouble.kind);
            let cause =
                format!("`{}` {kind} cannot be simulated: {}", trouble.subject, error.message());
            Err(Error::bad_input(cause)
                .help("shorten `length` in [stress], or try no failures with --cheapest"))
        }
        Err(error) => Err(error),
    }
}

/// The groups of consumers, and the producers that wait for replies.
fn receivers(design: &Design) -> usize {
    let groups: usize = design.consumers.iter().map(|consumer| consumer.groups.len()).sum();
    groups + design.producers.iter().filter(|producer| producer.reply.is_some()).count()
}

fn is_breach(tried: &StressResult) -> bool {
    tried.stalls.is_some() || tried.effects.iter().any(|effect| effect.harm >= Harm::MissesByMore)
}
