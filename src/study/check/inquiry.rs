//! What every question needs: the stage, its model, and a way to put an answer into a finding.

use super::finding::{Finding, Issue, Question};
use super::model::Model;
use super::stage::Stage;
use super::traffic::{Answer, Sighting};
use super::{Attempt, Basis};
use crate::selector::Value;
use crate::selector::reason::{Bounded, Reasoner, Set, Subject};

pub(super) struct Inquiry<'q, 'a> {
    pub stage: &'q Stage<'a>,
    pub reasoner: &'q mut Reasoner,
    pub model: &'q mut Model<'a>,
}

impl Inquiry<'_, '_> {
    pub fn occurs(&mut self, set: Set) -> Attempt<Answer> {
        self.model.traffic.occurs(self.reasoner, set)
    }

    pub fn sight(&mut self, set: Set) -> Attempt<Result<Sighting, Basis>> {
        self.model.traffic.sight(self.reasoner, set)
    }

    pub fn wants_of(&self, parties: &[usize]) -> Vec<Set> {
        parties.iter().map(|&party| self.model.wants[party]).collect()
    }

    /// What any of `parties` wants. Going by consumer lets the questions share their work.
    pub fn wanted_by(&mut self, parties: &[usize]) -> Bounded<Set> {
        let mut unions = Vec::new();
        for groups in self.stage.by_consumer(parties) {
            let wants = self.wants_of(groups);
            unions.push(self.reasoner.sets.union(&wants)?);
        }
        self.reasoner.sets.union(&unions)
    }

    pub fn finding(&self, issue: Issue, place: Option<usize>, parties: &[usize]) -> Finding {
        Finding {
            destination: place.map(|place| self.stage.places[place].name.to_owned()),
            consumers: self.stage.consumers(parties),
            ..Finding::new(issue, self.stage.name)
        }
    }

    pub fn unproved(&self, question: Question, place: Option<usize>, parties: &[usize]) -> Finding {
        self.finding(Issue::Unproved { question }, place, parties)
    }

    /// Adds the share, and an example with the properties that `are_shown`.
    pub fn illustrate(
        &self,
        finding: Finding,
        sighting: &Sighting,
        are_shown: impl Fn(&str) -> bool,
    ) -> Finding {
        let values = self.reasoner.subjects().zip(&sighting.example);
        let shown = values.filter(|((name, subject), value)| {
            matches!(subject, Subject::Property { .. }) && **value != Value::Null && are_shown(name)
        });
        Finding {
            example: Some(
                shown.map(|((name, _), value)| (name.to_owned(), value.to_json())).collect(),
            ),
            share: self.stage.plan.map(|_| sighting.share),
            basis: sighting.basis,
            ..finding
        }
    }

    /// Whether the routing or one of `parties` reads the property `name`.
    pub fn concerns(&self, parties: &[usize], name: &str) -> bool {
        let selectors = parties.iter().filter_map(|&party| self.stage.parties[party].selector);
        selectors
            .flat_map(|selector| selector.identifiers())
            .chain(self.stage.routed_by())
            .any(|read| read == name)
    }
}
