//! Which design is best, and why each other one is not.
//!
//! Designs meet a series of [`criteria`] in order of importance. At each, those that are clearly
//! beaten by another drop out, so a lesser criterion decides only what the greater left open.

mod criteria;
mod paired;
mod rivals;
mod standing;
#[cfg(test)]
mod tests;
mod wording;

use self::criteria::{CRITERIA, Criterion};
pub(super) use self::rivals::Rival;
use self::standing::Standing;
use crate::metrics::{DesignResult, Verdict};
use crate::scenario::Scenario;
use crate::sim::Plan;

/// Why a design dropped out.
struct Defeat<'a> {
    loser: &'a Standing,
    criterion: &'static Criterion,
    reason: String,
}

/// `results` are those of `plans`, with their stability and objectives settled.
pub(super) fn decide(scenario: &Scenario, plans: &[Plan<'_>], results: &[DesignResult]) -> Verdict {
    let standings: Vec<_> = plans
        .iter()
        .zip(results)
        .map(|(plan, result)| Standing::new(scenario, plan, result))
        .collect();
    let (best, defeats) = eliminate(&standings);
    Verdict {
        best: (best.len() == 1).then(|| best[0].name().to_owned()),
        reasons: wording::reasons(scenario, &standings, &best, &defeats),
    }
}

/// The designs that nothing beats, and why each other one lost.
fn eliminate(standings: &[Standing]) -> (Vec<&Standing>, Vec<Defeat<'_>>) {
    let mut contenders: Vec<&Standing> = standings.iter().collect();
    let mut defeats = Vec::new();
    for criterion in &CRITERIA {
        let beaten = |loser, rivals: &[&Standing]| {
            let reason = rivals.iter().find_map(|rival| criterion.beats(rival, loser))?;
            Some(Defeat { loser, criterion, reason })
        };
        let (left, out): (Vec<_>, Vec<_>) =
            contenders.iter().partition(|&&design| beaten(design, &contenders).is_none());
        // Where each is beaten by another, the criterion settles nothing.
        if !left.is_empty() {
            let defeat = |&design| beaten(design, &left).or_else(|| beaten(design, &contenders));
            // The runner-up is read out first.
            defeats.splice(0..0, out.iter().filter_map(defeat));
            contenders = left;
        }
    }
    (contenders, defeats)
}
