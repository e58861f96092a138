//! Consumer groups that get no message.

use indexmap::IndexMap;

use super::Attempt;
use super::finding::{Basis, Cause, Finding, Issue, Question};
use super::inquiry::Inquiry;
use super::traffic::Answer;
use crate::selector::reason::Set;

/// One finding for the groups of a consumer that have one cause.
pub(super) fn dead(inquiry: &mut Inquiry) -> Attempt<Vec<Finding>> {
    let stage = inquiry.stage;
    let mut places = vec![Vec::new(); stage.parties.len()];
    for (index, place) in stage.places.iter().enumerate() {
        place.readers.iter().for_each(|&party| places[party].push(index));
    }
    let mut alike = IndexMap::<_, Vec<usize>>::new();
    for (party, places) in places.iter().enumerate() {
        if let Some((cause, basis)) = cause(inquiry, party, places)? {
            let proved = (basis == Basis::Proved).then_some(cause);
            alike.entry((stage.parties[party].consumer, proved)).or_default().push(party);
        }
    }
    let finding = |((_, proved), parties): ((&str, Option<Cause>), Vec<usize>)| {
        let first = &places[parties[0]];
        let has_one_place =
            first.len() == 1 && parties.iter().all(|&party| places[party] == *first);
        let place = has_one_place.then(|| first[0]);
        let Some(cause) = proved else {
            return inquiry.unproved(Question::Dead, place, &parties);
        };
        let groups = parties.iter().map(|&party| stage.parties[party].group.to_owned()).collect();
        let selector = stage.parties[parties[0]].selector.map(ToString::to_string);
        let share = stage.plan.map(|_| 0.0);
        Finding {
            share,
            ..inquiry.finding(Issue::Dead { cause, groups, selector }, place, &parties)
        }
    };
    Ok(alike.into_iter().map(finding).collect())
}

fn cause(inquiry: &mut Inquiry, party: usize, places: &[usize]) -> Attempt<Option<(Cause, Basis)>> {
    let wanted = inquiry.model.wants[party];
    if wanted == Set::NONE && inquiry.model.is_reasoned {
        return Ok(Some((Cause::Contradiction, Basis::Proved)));
    }
    if let Answer::No(basis) = inquiry.occurs(wanted)? {
        return Ok(Some((Cause::NeverSent, basis)));
    }
    if inquiry.stage.parties_follow_messages() {
        return Ok(None);
    }
    let mut basis = Basis::Proved;
    for &place in places {
        let offered = inquiry.reasoner.sets.and(wanted, inquiry.model.enters[place])?;
        match inquiry.occurs(offered)? {
            Answer::Yes => return Ok(None),
            Answer::No(its_basis) => basis = basis.max(its_basis),
        }
    }
    Ok(Some((Cause::RoutedElsewhere, basis)))
}
