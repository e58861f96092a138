//! Asks every question of one stage: by reasoning where that is affordable, else by trying messages.

use rustc_hash::FxHashMap;

use super::finding::{Finding, Issue};
use super::inquiry::Inquiry;
use super::model::Model;
use super::properties::{self, Types};
use super::stage::Stage;
use super::{Attempt, Setback, dead, dialects, overlaps, zombies};
use crate::selector::Selector;
use crate::selector::reason::{Complement, Possible, Reasoner, Takers, Usage};
use crate::{Error, Result};

/// Work for each group, destination and subscription, which lets plain designs be of any size.
const WORK_PER_ITEM: usize = 300;
/// A remedy that is longer gives way to one that names the values which are sent.
const READABLE_BYTES: usize = 160;
const MOST_NAMED_VALUES: usize = 100_000;

/// `work` is what one question may take before it is put to a sample.
pub(super) fn survey(stage: &Stage, work: usize) -> Result<Vec<Finding>> {
    let names = stage.properties();
    let types = properties::types(stage, names.iter().copied());
    let (rereadings, mut findings) = dialects::reread(stage);
    findings.extend(properties::faults(stage, &types));

    let own = stage.parties.iter().map(|party| party.selector);
    let selectors: Vec<_> =
        own.chain(rereadings.iter().map(|again| Some(&again.selector))).collect();
    let subscriptions = stage.places.iter().map(|place| 1 + place.readers.len()).sum::<usize>();
    let work = if work == 0 { 0 } else { work + WORK_PER_ITEM * (selectors.len() + subscriptions) };
    let mut reasoner = Reasoner::new(names, work);
    let reasoned = Model::reasoned(stage, &selectors, &mut reasoner).ok();
    let mut survey = Survey {
        stage,
        selectors,
        types,
        work,
        reasoner,
        reasoned,
        tried: None,
        rests: FxHashMap::default(),
    };

    let placed = [survey.ask(zombies::zombies)?, survey.ask(overlaps::overlaps)?];
    findings.extend(survey.ask(zombies::shut_out)?);
    findings.extend(survey.ask(zombies::unrouted)?);
    findings.extend(survey.ask(dead::dead)?);
    findings.extend(survey.ask(|inquiry| dialects::differences(inquiry, &rereadings))?);
    findings.extend(
        placed.into_iter().flatten().map(|(place, finding)| survey.with_remedy(place, finding)),
    );
    findings.sort_by_key(|finding| finding.issue.rank());
    Ok(findings)
}

struct Survey<'s, 'a> {
    stage: &'s Stage<'a>,
    selectors: Vec<Option<&'s Selector>>,
    types: Types<'a>,
    work: usize,
    reasoner: Reasoner,
    reasoned: Option<Model<'a>>,
    /// Made when a question first needs it.
    tried: Option<Model<'a>>,
    /// The complement of the selectors at one place, or under `None` of all.
    rests: FxHashMap<Option<usize>, Option<Complement>>,
}

impl Survey<'_, '_> {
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
        self.reasoner.sets.allow(self.work);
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

    fn with_remedy(&mut self, place: usize, mut finding: Finding) -> Finding {
        match &mut finding.issue {
            Issue::Zombie { remedy_selector, remedy_in_both_dialects, .. } => {
                if let Some(rest) = self.rest(place) {
                    (*remedy_selector, *remedy_in_both_dialects) =
                        (Some(rest.text), rest.is_portable);
                }
            }
            Issue::Overlap { catch_all: Some(_), rest_selector, .. } => {
                *rest_selector = self.rest(place).map(|rest| rest.text);
            }
            _ => {}
        }
        finding
    }

    /// What no selector at `place` takes. In a split, a consumer with that selector would be
    /// subscribed to other destinations too, so it has to spare what is wanted there.
    fn rest(&mut self, place: usize) -> Option<Complement> {
        let scope = (!self.stage.parties_follow_messages()).then_some(place);
        if !self.rests.contains_key(&scope) {
            let mut parties = match scope {
                Some(place) => self.stage.places[place].readers.clone(),
                None => (0..self.stage.parties.len()).collect(),
            };
            parties.retain(|&party| self.selectors[party].is_some());
            let rest = self.complement(&parties);
            self.rests.insert(scope, rest);
        }
        self.rests[&scope].clone()
    }

    /// It is right about values that are not sent today, unless that makes it hard to read.
    fn complement(&mut self, parties: &[usize]) -> Option<Complement> {
        let was_affordable = self.tried.is_none();
        let union = was_affordable
            .then(|| self.ask_reasoned(|inquiry| Ok(inquiry.wanted_by(parties)?)).ok())
            .flatten();
        let selectors: Vec<_> = parties.iter().filter_map(|&party| self.selectors[party]).collect();
        let by_type = |name: &str| match &self.types[name][..] {
            [] => Possible::Types(Usage::new(selectors.iter().copied()).types(name)),
            types => Possible::Types(types.to_vec()),
        };
        let general =
            self.reasoner.complement(&Takers { selectors: &selectors, possible: &by_type }, union);
        let awkwardness =
            |rest: &Complement| (!rest.is_portable, rest.text.len().max(READABLE_BYTES));
        if self.stage.scenario.is_none()
            || general.as_ref().map(awkwardness) == Some((false, READABLE_BYTES))
        {
            return general;
        }
        let values: FxHashMap<&str, _> = self
            .types
            .keys()
            .map(|&name| (name, self.stage.values_of(name, MOST_NAMED_VALUES)))
            .collect();
        let by_value =
            |name: &str| values[name].clone().map_or_else(|| by_type(name), Possible::Values);
        let narrow =
            self.reasoner.complement(&Takers { selectors: &selectors, possible: &by_value }, union);
        general.into_iter().chain(narrow).min_by_key(awkwardness)
    }
}
