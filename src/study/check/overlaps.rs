//! Messages on a queue that two consumers want, so that turns decide who gets them.

use super::Attempt;
use super::finding::{Basis, Finding, Issue, Question};
use super::inquiry::Inquiry;
use super::traffic::Answer;
use crate::selector::reason::Set;

/// Overlaps that are reported for one destination. A thousand selectors can have half a million.
const MOST_OVERLAPS: usize = 100;

/// Each with the index of its place. A catch-all's `rest_selector` is left to be filled in.
pub(super) fn overlaps(inquiry: &mut Inquiry) -> Attempt<Vec<(usize, Finding)>> {
    let (stage, mut findings) = (inquiry.stage, Vec::new());
    for (index, place) in stage.places.iter().enumerate() {
        if !place.is_queue || place.readers.len() < 2 {
            continue;
        }
        let consumers = stage.by_consumer(&place.readers).collect();
        let mut search = Search {
            place: index,
            consumers,
            wants: Vec::new(),
            found: Vec::new(),
            basis: Basis::Proved,
        };
        search.within_consumers(inquiry)?;
        search.among(inquiry, 0, search.wants.len())?;
        let is_full = search.is_full();
        match search.found.last_mut().map(|finding| &mut finding.issue) {
            Some(Issue::Overlap { truncated, .. }) => *truncated = is_full,
            _ if search.basis == Basis::Sampled => {
                search.found.push(inquiry.unproved(Question::Overlap, Some(index), &place.readers));
            }
            _ => {}
        }
        findings.extend(search.found.into_iter().map(|finding| (index, finding)));
    }
    Ok(findings)
}

/// Consumers without selectors share their work by design, which is no overlap.
fn takes_anything(inquiry: &Inquiry, groups: &[usize]) -> bool {
    inquiry.stage.parties[groups[0]].selector.is_none()
}

/// Compares halves of the consumers, and looks closer only where they share a message.
struct Search<'p> {
    place: usize,
    /// The parties of each consumer.
    consumers: Vec<&'p [usize]>,
    /// By consumer.
    wants: Vec<Set>,
    found: Vec<Finding>,
    /// On which there is no other overlap.
    basis: Basis,
}

impl Search<'_> {
    fn is_full(&self) -> bool {
        self.found.len() >= MOST_OVERLAPS
    }

    fn within_consumers(&mut self, inquiry: &mut Inquiry) -> Attempt<()> {
        for groups in self.consumers.clone() {
            let wants = inquiry.wants_of(groups);
            let (shared, union) = inquiry.reasoner.sets.shared_and_union(&wants)?;
            self.wants.push(union);
            if !takes_anything(inquiry, groups)
                && let Some(shared) = self.sent_here(inquiry, shared)?
            {
                self.report(inquiry, shared, groups)?;
            }
        }
        Ok(())
    }

    fn among(&mut self, inquiry: &mut Inquiry, start: usize, end: usize) -> Attempt<()> {
        if end - start < 2 || self.is_full() {
            return Ok(());
        }
        let middle = start + (end - start) / 2;
        self.among(inquiry, start, middle)?;
        self.among(inquiry, middle, end)?;
        self.across(inquiry, [start, middle], [middle, end])
    }

    fn across(
        &mut self,
        inquiry: &mut Inquiry,
        left: [usize; 2],
        right: [usize; 2],
    ) -> Attempt<()> {
        let mut concerned =
            self.consumers[left[0]..left[1]].iter().chain(&self.consumers[right[0]..right[1]]);
        if self.is_full() || concerned.all(|groups| takes_anything(inquiry, groups)) {
            return Ok(());
        }
        let sets = &mut inquiry.reasoner.sets;
        let [left_size, right_size] = [left, right].map(|[start, end]| end - start);
        sets.spend(left_size + right_size)?;
        let unions = [
            sets.union(&self.wants[left[0]..left[1]])?,
            sets.union(&self.wants[right[0]..right[1]])?,
        ];
        let shared = sets.intersection(&unions)?;
        let Some(shared) = self.sent_here(inquiry, shared)? else { return Ok(()) };
        let halves = |[start, end]: [usize; 2]| {
            let middle = start + (end - start) / 2;
            [[start, middle], [middle, end]]
        };
        if left_size > right_size {
            halves(left).into_iter().try_for_each(|half| self.across(inquiry, half, right))
        } else if right_size > 1 {
            halves(right).into_iter().try_for_each(|half| self.across(inquiry, left, half))
        } else {
            let pair = [left[0], right[0]].map(|consumer| self.consumers[consumer][0]);
            let [a, b] = pair.map(|party| &inquiry.stage.parties[party].life);
            if a.start < b.end && b.start < a.end {
                self.report(inquiry, shared, &pair)
            } else {
                Ok(())
            }
        }
    }

    /// The part of `set` that enters this place, if any message lies in it.
    fn sent_here(&mut self, inquiry: &mut Inquiry, set: Set) -> Attempt<Option<Set>> {
        let here = inquiry.reasoner.sets.and(set, inquiry.model.enters[self.place])?;
        let Answer::No(basis) = inquiry.occurs(here)? else { return Ok(Some(here)) };
        self.basis = self.basis.max(basis);
        Ok(None)
    }

    fn report(&mut self, inquiry: &mut Inquiry, shared: Set, parties: &[usize]) -> Attempt<()> {
        let Ok(sighting) = inquiry.sight(shared)? else { return Ok(()) };
        let all = &inquiry.stage.parties;
        let catch_all =
            parties.iter().map(|&party| &all[party]).find(|party| party.selector.is_none());
        let catch_all = catch_all.map(|party| party.consumer.to_owned());
        let issue = Issue::Overlap { catch_all, rest_selector: None, truncated: false };
        let finding = inquiry.finding(issue, Some(self.place), parties);
        self.found
            .push(inquiry.illustrate(finding, &sighting, |name| inquiry.concerns(parties, name)));
        Ok(())
    }
}
