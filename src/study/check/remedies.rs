//! Chooses the selector that a finding recommends.

use rustc_hash::FxHashMap;

use super::finding::{Example, Finding, Issue};
use super::survey::Survey;
use crate::selector::reason::{Complement, Possible, Takers, Usage};
use crate::selector::{Dialect, Selector, Value};

/// A remedy that is longer gives way to one that relies on what is sent today.
const READABLE_BYTES: usize = 160;
const MOST_NAMED_VALUES: usize = 100_000;

pub(super) struct Remedies<'r, 's, 'a> {
    survey: &'r mut Survey<'s, 'a>,
    /// What the selectors at one place leave, or under `None` what all of them do.
    rests: FxHashMap<Option<usize>, Option<Complement>>,
}

impl<'r, 's, 'a> Remedies<'r, 's, 'a> {
    pub fn new(survey: &'r mut Survey<'s, 'a>) -> Self {
        Self { survey, rests: FxHashMap::default() }
    }

    pub fn add_to(&mut self, mut finding: Finding, place: usize) -> Finding {
        match (&mut finding.issue, &finding.example) {
            (Issue::Zombie { remedy_selector, remedy_in_both_dialects, .. }, Some(example)) => {
                if let Some(rest) = self.for_zombies(place, example) {
                    (*remedy_selector, *remedy_in_both_dialects) =
                        (Some(rest.text), rest.is_portable);
                }
            }
            (Issue::Overlap { catch_all: Some(_), rest_selector, .. }, _) => {
                // A split would repeat a long one for each of its destinations.
                let is_repeated = self.survey.stage.combination(place).is_some();
                let rest = self.rest(place).filter(|rest| !is_repeated || is_readable(rest));
                *rest_selector = rest.map(|rest| rest.text.clone());
            }
            _ => {}
        }
        finding
    }

    fn for_zombies(&mut self, place: usize, example: &Example) -> Option<Complement> {
        let stage = self.survey.stage;
        let Some(rule) = stage.combination(place) else { return self.rest(place).cloned() };
        let readers = &stage.places[place].readers;
        let parses = |dialect| Selector::parse_detailed(rule, dialect).is_ok();
        let rule = || Complement {
            text: rule.to_owned(),
            is_portable: parses(Dialect::ActiveMq) && parses(Dialect::Jms),
        };
        if readers.is_empty() {
            return Some(rule());
        }
        if let Some(rest) = self.rest(place).filter(|rest| is_readable(rest)) {
            return Some(rest.clone());
        }
        let value_here = |name: &str| {
            let value = example.get(name).and_then(|json| Value::from_json(json).ok());
            stage.split_by().any(|by| by == name).then(|| Vec::from_iter(value))
        };
        let (rule, here) = (rule(), self.complement(readers, &value_here)?);
        let text = format!("{} AND ({})", rule.text, here.text);
        Some(Complement { text, is_portable: rule.is_portable && here.is_portable })
    }

    /// What no selector at `place` takes. In a split, a consumer with that selector would be
    /// subscribed to other destinations too, so it has to spare what is wanted there.
    fn rest(&mut self, place: usize) -> Option<&Complement> {
        let stage = self.survey.stage;
        let scope = (!stage.parties_follow_messages()).then_some(place);
        if !self.rests.contains_key(&scope) {
            let mut parties = match scope {
                Some(place) => stage.places[place].readers.clone(),
                None => (0..stage.parties.len()).collect(),
            };
            parties.retain(|&party| stage.parties[party].selector.is_some());
            let rest = self.most_readable(&parties);
            self.rests.insert(scope, rest);
        }
        self.rests[&scope].as_ref()
    }

    /// It is right about values that are not sent today, unless that makes it hard to read.
    fn most_readable(&mut self, parties: &[usize]) -> Option<Complement> {
        let stage = self.survey.stage;
        let general = self.complement(parties, &|_| None);
        if stage.plan.is_none()
            || general.as_ref().is_some_and(|rest| rest.is_portable && is_readable(rest))
        {
            return general;
        }
        let names = self.survey.types.keys();
        let sent: FxHashMap<_, _> =
            names.map(|&name| (name, stage.values_of(name, MOST_NAMED_VALUES))).collect();
        let narrow = self.complement(parties, &|name| sent[name].clone());
        general.into_iter().chain(narrow).min_by_key(|rest| (!rest.is_portable, rest.text.len()))
    }

    /// A property for which `values` has no list may have any value of its types.
    fn complement(
        &mut self,
        parties: &[usize],
        values: &dyn Fn(&str) -> Option<Vec<Value>>,
    ) -> Option<Complement> {
        let union = self.survey.wanted_by(parties);
        let Survey { stage, types, reasoner, .. } = self.survey;
        let selectors: Vec<_> =
            parties.iter().filter_map(|&party| stage.parties[party].selector).collect();
        let usage = std::cell::LazyCell::new(|| Usage::new(selectors.iter().copied()));
        let possible = |name: &str| match (values(name), &types[name][..]) {
            (Some(values), _) => Possible::Values(values),
            (None, []) => Possible::Types(usage.types(name)),
            (None, types) => Possible::Types(types.to_vec()),
        };
        reasoner.complement(&Takers { selectors: &selectors, possible: &possible }, union)
    }
}

fn is_readable(rest: &Complement) -> bool {
    rest.text.len() <= READABLE_BYTES
}
