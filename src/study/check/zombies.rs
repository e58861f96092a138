//! Messages that nobody gets: zombies, those behind an exclusive consumer, and the unrouted.

use super::finding::{Basis, Finding, Issue, Question};
use super::inquiry::Inquiry;
use super::traffic::Answer;
use super::{Attempt, stall};
use crate::engine::SimTime;
use crate::selector::reason::{Point, Set, Subject, Variable};

/// Only this many properties, the most often read, are looked at for being missing.
const MOST_MISSING: usize = 8;

/// Each with the index of its place. The remedies are left to be filled in.
pub(super) fn zombies(inquiry: &mut Inquiry) -> Attempt<Vec<(usize, Finding)>> {
    let (stage, mut findings) = (inquiry.stage, Vec::new());
    for (index, place) in stage.places.iter().enumerate().filter(|(_, place)| place.is_queue) {
        let wanted = inquiry.wanted_by(&place.readers)?;
        let unwanted = inquiry.reasoner.sets.without(inquiry.model.enters[index], wanted)?;
        let finding = match inquiry.sight(unwanted)? {
            Err(Basis::Proved) => continue,
            Err(Basis::Sampled) => inquiry.unproved(Question::Zombie, Some(index), &place.readers),
            Ok(sighting) => {
                let issue = Issue::Zombie {
                    remedy_selector: None,
                    remedy_in_both_dialects: false,
                    missing: missing(inquiry, unwanted)?,
                    stall: stall::estimate(stage, index, &sighting.by_source),
                };
                inquiry.illustrate(
                    inquiry.finding(issue, Some(index), &place.readers),
                    &sighting,
                    |_| true,
                )
            }
        };
        findings.push((index, finding));
    }
    Ok(findings)
}

/// The properties that decide who is in `set`, and that some of its messages lack.
fn missing(inquiry: &mut Inquiry, set: Set) -> Attempt<Vec<String>> {
    let mut missing = Vec::new();
    let tested = inquiry.reasoner.sets.tested(set);
    let variables = inquiry.reasoner.subjects().len().min(MOST_MISSING);
    for variable in (0..variables).map(Variable) {
        let (name, subject) = inquiry.reasoner.subject(variable);
        if !tested.may_have(variable) || matches!(subject, Subject::Opaque { .. }) {
            continue;
        }
        let name = name.to_owned();
        let sets = &mut inquiry.reasoner.sets;
        let lacking = sets.within(variable, [(Point::NULL, Some(Point::NULL.next()))])?;
        let lacking = sets.and(set, lacking)?;
        if inquiry.occurs(lacking)? == Answer::Yes {
            missing.push(name);
        }
    }
    Ok(missing)
}

/// A queue serves its first exclusive consumer alone, whatever the selectors say. If that one
/// never leaves, what only the others want waits as zombies do.
pub(super) fn shut_out(inquiry: &mut Inquiry) -> Attempt<Vec<Finding>> {
    let (stage, mut findings) = (inquiry.stage, Vec::new());
    for (index, place) in stage.places.iter().enumerate().filter(|(_, place)| place.is_queue) {
        let exclusive =
            place.readers.iter().copied().filter(|&party| stage.parties[party].is_exclusive);
        let owner = exclusive.min_by_key(|&party| stage.parties[party].life.start);
        let Some(owner) = owner.filter(|&owner| stage.parties[owner].life.end == SimTime::NEVER)
        else {
            continue;
        };
        let wanted = inquiry.wanted_by(&place.readers)?;
        let sets = &mut inquiry.reasoner.sets;
        let wanted_here = sets.and(inquiry.model.enters[index], wanted)?;
        let stuck = sets.without(wanted_here, inquiry.model.wants[owner])?;
        if let Ok(sighting) = inquiry.sight(stuck)? {
            let others: Vec<_> =
                place.readers.iter().copied().filter(|&party| party != owner).collect();
            let issue = Issue::ShutOut { exclusive: stage.parties[owner].group.to_owned() };
            findings.push(inquiry.illustrate(
                inquiry.finding(issue, Some(index), &others),
                &sighting,
                |_| true,
            ));
        }
    }
    Ok(findings)
}

pub(super) fn unrouted(inquiry: &mut Inquiry) -> Attempt<Vec<Finding>> {
    if inquiry.stage.parties_follow_messages() {
        return Ok(Vec::new());
    }
    let sets = &mut inquiry.reasoner.sets;
    let routed = sets.union(&inquiry.model.enters)?;
    let unrouted = sets.without(Set::ALL, routed)?;
    Ok(match inquiry.sight(unrouted)? {
        Err(Basis::Proved) => Vec::new(),
        Err(Basis::Sampled) => vec![inquiry.unproved(Question::Unrouted, None, &[])],
        Ok(sighting) => {
            vec![
                inquiry
                    .illustrate(inquiry.finding(Issue::Unrouted, None, &[]), &sighting, |_| true),
            ]
        }
    })
}
