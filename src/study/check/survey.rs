//! Asks every question of one stage: by reasoning where that is affordable, else by trying messages.

use super::finding::Finding;
use super::inquiry::Inquiry;
use super::model::Model;
use super::properties::{self, Types};
use super::remedies::Remedies;
use super::stage::Stage;
use super::{Attempt, Setback, dead, dialects, overlaps, zombies};
use crate::order::Order;
use crate::selector::Selector;
use crate::selector::reason::{Reasoner, Set};
use crate::{Error, Result};

/// Work for each group, destination and subscription, which lets plain designs be of any size.
const WORK_PER_ITEM: usize = 300;
const WALKS_OF_ROUTES: usize = 4;

/// `work` is what one question may take before it is put to a sample. With none, all are.
pub(super) fn survey(stage: &Stage, work: usize) -> Result<Vec<Finding>> {
    let names = stage.properties();
    let types = properties::types(stage, names.iter().copied());
    let (rereadings, mut findings) = dialects::reread(stage);
    findings.extend(properties::faults(stage, &types));

    let own = stage.parties.iter().map(|party| party.selector);
    let selectors: Vec<_> =
        own.chain(rereadings.iter().map(|again| Some(&again.selector))).collect();
    let subscriptions = stage.places.iter().map(|place| 1 + place.readers.len()).sum::<usize>();
    let may_reason = work > 0;
    let work = work + WORK_PER_ITEM * (selectors.len() + subscriptions);
    let mut reasoner = Reasoner::new(names, work);
    let reasoned =
        may_reason.then(|| Model::reasoned(stage, &selectors, &mut reasoner).ok()).flatten();
    let mut survey = Survey { stage, selectors, types, work, reasoner, reasoned, tried: None };

    let placed = [survey.ask(zombies::zombies)?, survey.ask(overlaps::overlaps)?];
    findings.extend(survey.ask(zombies::shut_out)?);
    findings.extend(survey.ask(zombies::unrouted)?);
    findings.extend(survey.ask(dead::dead)?);
    findings.extend(survey.ask(|inquiry| dialects::differences(inquiry, &rereadings))?);
    let mut remedies = Remedies::new(&mut survey);
    findings.extend(
        placed.into_iter().flatten().map(|(place, finding)| remedies.add_to(finding, place)),
    );
    findings.order_by_key(|finding| finding.issue.rank());
    Ok(findings)
}

pub(super) struct Survey<'s, 'a> {
    pub stage: &'s Stage<'a>,
    selectors: Vec<Option<&'s Selector>>,
    pub types: Types<'a>,
    work: usize,
    pub reasoner: Reasoner,
    reasoned: Option<Model<'a>>,
    /// Made when a question first needs it.
    tried: Option<Model<'a>>,
}

impl Survey<'_, '_> {
    /// What any of `parties` wants, unless reasoning has already proved too hard.
    pub fn wanted_by(&mut self, parties: &[usize]) -> Option<Set> {
        if self.tried.is_some() {
            return None;
        }
        let model = self.reasoned.as_mut()?;
        self.reasoner.sets.allow(self.work);
        Inquiry { stage: self.stage, reasoner: &mut self.reasoner, model }.wanted_by(parties).ok()
    }

    fn ask<T>(&mut self, question: impl Fn(&mut Inquiry) -> Attempt<T>) -> Result<T> {
        let answer = match self.ask_reasoned(&question) {
            Err(Setback::TooHard) => self.ask_tried(&question),
            answer => answer,
        };
        answer.map_err(|setback| match setback {
            Setback::Failed(error) => error,
            Setback::TooHard => Error::failure("the selectors could not be checked"),
        })
    }

    fn ask_reasoned<T>(&mut self, question: impl Fn(&mut Inquiry) -> Attempt<T>) -> Attempt<T> {
        let model = self.reasoned.as_mut().ok_or(Setback::TooHard)?;
        // A bucket of many values is a large set, which a question walks a few times.
        let sets = &mut self.reasoner.sets;
        let routes =
            model.enters.iter().filter_map(|set| sets.node(*set)).map(|node| node.edges.len());
        sets.allow(self.work + WALKS_OF_ROUTES * routes.sum::<usize>());
        question(&mut Inquiry { stage: self.stage, reasoner: &mut self.reasoner, model })
    }

    /// The size of the sample bounds the work here.
    fn ask_tried<T>(&mut self, question: impl Fn(&mut Inquiry) -> Attempt<T>) -> Attempt<T> {
        self.reasoner.sets.allow(usize::MAX);
        let model = match &mut self.tried {
            Some(model) => model,
            none => none.insert(Model::tried(self.stage, &self.selectors, &mut self.reasoner)?),
        };
        question(&mut Inquiry { stage: self.stage, reasoner: &mut self.reasoner, model })
    }
}
