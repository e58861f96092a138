//! A remedy: what to tell the user, the changes that put it to the test, and what it gives up.

use super::{FixTrials, SettingKey};
use crate::scenario::Change;

#[derive(Clone, Default)]
pub(crate) struct Remedy {
    /// `None` for a guess that is worth a mention only once it has been tried.
    pub text: Option<String>,
    /// The keys that the text tells the user to set, by which a trial can refute it.
    keys: Vec<SettingKey>,
    /// The alternatives to try. The changes of each are made together.
    changes: Vec<Vec<Change>>,
    downside: Option<Downside>,
    is_tried_first: bool,
}

/// What a remedy gives up.
#[derive(Clone, PartialEq)]
pub(crate) enum Downside {
    /// This subscriber loses messages on purpose.
    Evicts(String),
    OutOfOrder,
    FailedAreOvertaken,
    UnconfirmedSends,
    NoTransaction,
    WantedMayExpire,
    ExpiredAreDiscarded,
}

/// One set of changes to simulate.
#[derive(Clone, PartialEq)]
pub(crate) struct CandidateFix {
    pub changes: Vec<Change>,
    pub downsides: Vec<Downside>,
}

impl Remedy {
    /// A text that stands whatever the trials show.
    pub fn advice(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    /// A text that tells the user to set `key`, and is left out if that was tried in vain.
    pub fn about(key: &SettingKey, text: impl Into<String>) -> Self {
        Self::advice(text).and_about(key)
    }

    /// Changes to try that no text recommends.
    pub fn guess(changes: Vec<Change>) -> Self {
        Self::default().trying(changes)
    }

    pub fn and_about(mut self, key: &SettingKey) -> Self {
        self.keys.push(key.clone());
        self
    }

    /// Adds to its text, if it has one.
    pub fn followed_by(mut self, sentence: &str) -> Self {
        if let Some(text) = &mut self.text {
            text.push_str(sentence);
        }
        self
    }

    /// Adds an alternative, unless it changes nothing.
    pub fn trying(mut self, changes: Vec<Change>) -> Self {
        if !changes.is_empty() {
            self.changes.push(merged(&[], &changes));
        }
        self
    }

    pub fn trying_if(self, applies: bool, changes: Vec<Change>) -> Self {
        if applies { self.trying(changes) } else { self }
    }

    pub fn with_downside(self, downside: Downside) -> Self {
        Self { downside: Some(downside), ..self }
    }

    /// Has it tried before the remedies that are not so marked, wherever its text stands.
    pub fn tried_first(self) -> Self {
        Self { is_tried_first: true, ..self }
    }

    pub fn without_text(self) -> Self {
        Self { text: None, ..self }
    }

    pub fn concerns(&self, key: &SettingKey) -> bool {
        self.keys.contains(key) || self.changes.iter().flatten().any(|change| key.is_set_by(change))
    }

    /// Whether one of its keys was the main change of a refuted candidate, and none is part of a fix.
    pub fn is_refuted(&self, trials: &FixTrials) -> bool {
        for fix in &trials.fixes {
            if fix.candidate.changes.iter().any(|change| self.is_about(change)) {
                return false;
            }
        }
        trials.refuted.iter().any(|trial| self.is_about(&trial.candidate.changes[0]))
    }

    fn is_about(&self, change: &Change) -> bool {
        self.keys.iter().any(|key| key.is_set_by(change))
    }
}

impl Downside {
    /// Whether `change` is what brings it about.
    fn comes_with(&self, change: &Change) -> bool {
        let keys: &[&str] = match self {
            Self::Evicts(_) => &["pending_limit"],
            Self::OutOfOrder => &["shared", "exclusive"],
            Self::FailedAreOvertaken => &["redelivery"],
            Self::UnconfirmedSends => &["async"],
            Self::NoTransaction => &["ack"],
            Self::WantedMayExpire => &["ttl"],
            Self::ExpiredAreDiscarded => &["expired"],
        };
        change.keys.last().is_some_and(|key| keys.contains(&key.as_str()))
    }

    /// What follows "but" after a fix. An eviction has none, as its trial counts what is lost.
    pub fn clause(&self) -> Option<&'static str> {
        Some(match self {
            Self::Evicts(_) => return None,
            Self::OutOfOrder => "its messages are then processed out of order",
            Self::FailedAreOvertaken => "later messages then overtake one that failed",
            Self::UnconfirmedSends => "a send that has returned can then be lost with the broker",
            Self::NoTransaction => "there is then no transaction to roll back",
            Self::WantedMayExpire => "a wanted message that waits so long is then lost too",
            Self::ExpiredAreDiscarded => "expired messages can then no longer be looked at",
        })
    }
}

impl CandidateFix {
    /// Both candidates together, with the value of `more` where they share a key.
    pub fn with(&self, more: &Self) -> Self {
        let mut downsides = self.downsides.clone();
        for downside in &more.downsides {
            if !downsides.contains(downside) {
                downsides.push(downside.clone());
            }
        }
        Self { changes: merged(&self.changes, &more.changes), downsides }
    }

    /// The candidate without each of its changes in turn. Empty if it has only one.
    pub fn without_each_change(&self) -> Vec<Self> {
        let mut smaller = Vec::new();
        for index in 0..self.changes.len() {
            let Self { mut changes, mut downsides } = self.clone();
            changes.remove(index);
            downsides.retain(|downside| changes.iter().any(|change| downside.comes_with(change)));
            if !changes.is_empty() {
                smaller.push(Self { changes, downsides });
            }
        }
        smaller
    }

    /// The subscriber whose messages it gives up on purpose.
    pub fn evicted_subscriber(&self) -> Option<&str> {
        for downside in &self.downsides {
            if let Downside::Evicts(subscriber) = downside {
                return Some(subscriber);
            }
        }
        None
    }

    pub fn sets_every_key_of(&self, other: &Self) -> bool {
        other.changes.iter().all(|change| self.changes.iter().any(|own| own.keys == change.keys))
    }
}

/// The alternatives of all `remedies`, each once, in the order in which to try them.
pub(crate) fn candidates(remedies: &[Remedy]) -> Vec<CandidateFix> {
    let (first, rest): (Vec<_>, Vec<_>) = remedies.iter().partition(|remedy| remedy.is_tried_first);
    let mut candidates = Vec::new();
    for remedy in first.into_iter().chain(rest) {
        for changes in &remedy.changes {
            let downsides = Vec::from_iter(remedy.downside.clone());
            let candidate = CandidateFix { changes: changes.clone(), downsides };
            if !candidates.contains(&candidate) {
                candidates.push(candidate);
            }
        }
    }
    candidates
}

/// One change for each key, with the last value that is given for it.
fn merged(changes: &[Change], more: &[Change]) -> Vec<Change> {
    let mut merged = changes.to_vec();
    for change in more {
        match merged.iter_mut().find(|known| known.keys == change.keys) {
            Some(known) => known.value.clone_from(&change.value),
            None => merged.push(change.clone()),
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problems::FixTrial;
    use crate::scenario::Metric;

    fn trials_of(changed_keys: &[&[&str]]) -> Vec<FixTrial> {
        let mut trials = Vec::new();
        for keys in changed_keys {
            let changes = keys.iter().map(|key| SettingKey::broker(key).to(1)).collect();
            trials.push(FixTrial {
                candidate: CandidateFix { changes, downsides: Vec::new() },
                set: Vec::new(),
                metric: Metric::of_design(&["oldest_ms"]),
                before: 1.0,
                after: 1.0,
                failed_before: 0,
                is_undecided: false,
                delayed: None,
                failed_groups: 0,
                cost: Default::default(),
                evicted: 0.0,
                unrouted: 0.0,
                refutation: None,
            });
        }
        trials
    }

    #[test]
    fn a_text_is_refuted_by_a_failed_trial_of_its_key_unless_a_fix_has_one_of_its_keys() {
        let remedy =
            Remedy::about(&SettingKey::broker("a"), "").and_about(&SettingKey::broker("b"));
        let is_refuted = |refuted, fixes| {
            let trials =
                FixTrials { refuted: trials_of(refuted), fixes: trials_of(fixes), untried: 0 };
            remedy.is_refuted(&trials)
        };
        assert!(!is_refuted(&[], &[]));
        assert!(is_refuted(&[&["a", "c"]], &[&["c"]]));
        assert!(!is_refuted(&[&["c", "a"]], &[]));
        assert!(!is_refuted(&[&["a"]], &[&["c", "b"]]));
    }

    #[test]
    fn candidates_come_once_each_with_the_marked_ones_first() {
        let key = SettingKey::broker("cores");
        let remedies = [
            Remedy::guess(vec![key.to(1)]).trying(Vec::new()).trying(vec![key.to(2)]),
            Remedy::guess(vec![key.to(9), key.to(3)]).tried_first(),
            Remedy::guess(vec![key.to(1)]),
        ];
        let changes = Vec::from_iter(candidates(&remedies).into_iter().map(|fix| fix.changes));
        assert_eq!(changes, [[key.to(3)], [key.to(1)], [key.to(2)]]);
    }
}
