//! Finds which of many selectors match a message, without trying them all.
//!
//! A selector such as `tenant = 7 AND amount > 10` can match only where `tenant` is 7. It is filed
//! under that value, and tried only on the messages that have it. So too with a range or a prefix.

mod guard;
mod ranges;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use smol_str::SmolStr;

use self::guard::{Key, PropertyKey, Scalar};
use self::ranges::Ranges;
use super::{Compiled, Schema, Selector, Slot, Value};

/// Up to this many selectors, trying each is as fast as a look-up, and smaller.
const FEW: usize = 2;

/// A fixed list of selectors, bound to a schema.
#[derive(Clone, Debug)]
pub(crate) struct SelectorIndex {
    /// The selectors that no value rules out, which are tried on every message.
    unfiled: Box<[Candidate]>,
    tables: Box<[Table]>,
    /// What the candidates' `check` refers to.
    checks: Box<[Compiled]>,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    position: u32,
    /// `None` if being a candidate is enough to match.
    check: Option<u32>,
}

/// Those under one key, ascending. Most keys have one, which a look-up then finds in the same cache line.
type Candidates = SmallVec<[Candidate; 1]>;

/// The selectors filed under the values of one property.
#[derive(Clone, Debug)]
struct Table {
    slot: Slot,
    scalars: FxHashMap<Scalar, Candidates>,
    texts: FxHashMap<SmolStr, Candidates>,
    prefixes: FxHashMap<SmolStr, Candidates>,
    /// In bytes.
    prefix_lengths: Box<[usize]>,
    ranges: Ranges<Candidates>,
}

impl SelectorIndex {
    /// `None` stands for a selector that matches everything.
    pub fn new<'a>(
        selectors: impl IntoIterator<Item = Option<&'a Selector>>,
        schema: &Schema,
    ) -> Self {
        let selectors: Vec<_> = selectors.into_iter().collect();
        let guards = if selectors.len() <= FEW {
            selectors.iter().map(|_| None).collect()
        } else {
            guard::choose(&selectors, schema)
        };
        let mut unfiled = Vec::new();
        let mut checks = Vec::new();
        let mut filed = IndexMap::<Slot, Filed>::new();
        for ((position, selector), guard) in (0..).zip(selectors).zip(guards) {
            let is_settled = guard.as_ref().is_some_and(|guard| guard.is_sufficient);
            let mut candidate = Candidate { position, check: None };
            if !is_settled && let Some(selector) = selector {
                candidate.check = Some(checks.len() as u32);
                checks.push(selector.compile(schema));
            }
            let Some(guard) = guard else {
                unfiled.push(candidate);
                continue;
            };
            for PropertyKey { slot, key } in guard.keys {
                let candidates = filed.entry(slot).or_default().entry(key).or_default();
                if candidates.last().is_none_or(|last| last.position != position) {
                    candidates.push(candidate);
                }
            }
        }
        let tables = filed.into_iter().map(|(slot, filed)| Table::new(slot, filed)).collect();
        Self { unfiled: unfiled.into(), tables, checks: checks.into() }
    }

    /// Replaces the contents of `out` with the ascending positions of the selectors that match `row`.
    pub fn matching(&self, row: &[Value], out: &mut Vec<u32>) {
        out.clear();
        self.keep_matching(&self.unfiled, row, out);
        let mut is_merged = false;
        for table in &self.tables {
            table.look_up(row, |candidates| {
                let before = out.len();
                self.keep_matching(candidates, row, out);
                is_merged |= before > 0 && out.len() > before;
            });
        }
        if is_merged {
            out.sort_unstable();
            out.dedup();
        }
    }

    #[inline(always)]
    fn keep_matching(&self, candidates: &[Candidate], row: &[Value], out: &mut Vec<u32>) {
        for candidate in candidates {
            if candidate.check.is_none_or(|check| self.checks[check as usize].matches(row)) {
                out.push(candidate.position);
            }
        }
    }
}

type Filed = IndexMap<Key, Candidates, FxBuildHasher>;

impl Table {
    fn new(slot: Slot, filed: Filed) -> Self {
        let mut scalars = FxHashMap::default();
        let mut texts = FxHashMap::default();
        let mut prefixes = FxHashMap::default();
        let mut ranges = Vec::new();
        for (key, candidates) in filed {
            match key {
                Key::Scalar(scalar) => _ = scalars.insert(scalar, candidates),
                Key::Text(text) => _ = texts.insert(text, candidates),
                Key::Prefix(prefix) => _ = prefixes.insert(prefix, candidates),
                Key::Range(bounds) => ranges.push((bounds, candidates)),
            }
        }
        let prefix_lengths: BTreeSet<usize> = prefixes.keys().map(SmolStr::len).collect();
        Self {
            slot,
            scalars,
            texts,
            prefixes,
            prefix_lengths: prefix_lengths.into_iter().collect(),
            ranges: Ranges::new(ranges),
        }
    }

    /// Calls `found` with the candidates under each key that `row` has.
    #[inline(always)]
    fn look_up(&self, row: &[Value], mut found: impl FnMut(&Candidates)) {
        match &row[self.slot.0] {
            Value::Text(text) => {
                if let Some(candidates) = self.texts.get(text.as_str()) {
                    found(candidates);
                }
                for &length in &self.prefix_lengths {
                    if let Some(prefix) = text.get(..length)
                        && let Some(candidates) = self.prefixes.get(prefix)
                    {
                        found(candidates);
                    }
                }
            }
            value => {
                if let Some(scalar) = Scalar::new(value)
                    && let Some(candidates) = self.scalars.get(&scalar)
                {
                    found(candidates);
                }
                if !self.ranges.is_empty()
                    && let Some(number) = value.as_f64()
                {
                    self.ranges.holding(number).for_each(found);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::selector::Dialect;

    #[test]
    fn of_a_thousand_tenants_one_is_a_candidate() {
        // A selector for tenant #, and whether a candidate has still to be evaluated.
        let cases = [
            ("tenant = #", false),
            ("#.0 = tenant", false),
            ("tenant = # OR tenant = -# OR tenant IN ('#')", false),
            ("region = 'eu' AND tenant = # AND amount IS NULL", true),
            ("tenant = (# + 1) * 2 - # - 2", false),
            ("tenant > 0 AND tenant = #", true),
            ("region = 'eu' AND tenant BETWEEN # - 0.5 AND # + 0.25", true),
            ("tenant > # - 0.5 AND region = 'eu' AND # + 0.25 > tenant", true),
            ("code LIKE 't#-%'", true),
        ];
        let mut schema = Schema::default();
        schema.add("tenant");
        schema.add("region");
        schema.add("code");
        let row = [Value::Long(7), Value::Text("eu".into()), Value::Text("t7-x".into())];
        for (source, is_checked) in cases {
            let parse =
                |n: u32| Selector::parse(&source.replace('#', &n.to_string()), Dialect::Jms);
            let selectors = Vec::from_iter((1..=1000).map(|n| parse(n).unwrap()));
            let index = SelectorIndex::new(selectors.iter().map(Some), &schema);
            let mut tried = index.unfiled.to_vec();
            index
                .tables
                .iter()
                .for_each(|table| table.look_up(&row, |found| tried.extend(found.clone())));
            let tried = tried.iter().map(|c| (c.position, c.check.is_some()));
            assert_eq!(Vec::from_iter(tried), [(6, is_checked)], "{source}");
        }
    }
}
