//! Finds which of many selectors match a message, without trying them all.
//!
//! A selector such as `tenant = 7 AND amount > 10` can match only where `tenant` is 7. It is filed
//! under that value, and tried only on the messages that have it.

mod guard;

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smol_str::SmolStr;

use self::guard::{Key, Scalar};
use super::{Compiled, Schema, Selector, Slot, Value};

/// Up to this many selectors, trying each is as fast as a look-up, and smaller.
const FEW: usize = 2;

/// A fixed list of selectors, bound to a schema.
#[derive(Clone, Debug)]
pub(crate) struct SelectorIndex {
    /// Those that no value rules out.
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

/// The selectors filed under the values of one property.
#[derive(Clone, Debug)]
struct Table {
    slot: Slot,
    scalars: FxHashMap<Scalar, Range<u32>>,
    texts: FxHashMap<SmolStr, Range<u32>>,
    /// Ascending within each range.
    candidates: Box<[Candidate]>,
}

impl SelectorIndex {
    /// `None` stands for a selector that matches everything.
    pub fn new<'a>(
        selectors: impl IntoIterator<Item = Option<&'a Selector>>,
        schema: &Schema,
    ) -> Self {
        let selectors: Vec<_> = selectors.into_iter().collect();
        let guards = match selectors.len() {
            ..=FEW => selectors.iter().map(|_| None).collect(),
            _ => guard::choose(&selectors, schema),
        };
        let (mut unfiled, mut checks) = (Vec::new(), Vec::new());
        let mut filed = IndexMap::<Slot, Filed>::new();
        for ((position, selector), guard) in (0..).zip(selectors).zip(guards) {
            let is_settled = guard.as_ref().is_some_and(|guard| guard.is_sufficient);
            let check = selector.filter(|_| !is_settled).map(|selector| {
                checks.push(selector.compile(schema));
                checks.len() as u32 - 1
            });
            let candidate = Candidate { position, check };
            let Some(guard) = guard else {
                unfiled.push(candidate);
                continue;
            };
            for (slot, key) in guard.keys {
                let candidates = filed.entry(slot).or_default().entry(key).or_default();
                if candidates.last().is_none_or(|last| last.position != position) {
                    candidates.push(candidate);
                }
            }
        }
        let tables = filed.into_iter().map(|(slot, filed)| Table::new(slot, filed)).collect();
        Self { unfiled: unfiled.into(), tables, checks: checks.into() }
    }

    /// Replaces the contents of `out` with the ascending positions of those that match `row`.
    pub fn matching(&self, row: &[Value], out: &mut Vec<u32>) {
        out.clear();
        self.keep_matching(&self.unfiled, row, out);
        let mut is_merged = false;
        for table in &self.tables {
            let before = out.len();
            self.keep_matching(table.candidates(&row[table.slot.0]), row, out);
            is_merged |= before > 0 && out.len() > before;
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

type Filed = IndexMap<Key, Vec<Candidate>, FxBuildHasher>;

impl Table {
    fn new(slot: Slot, filed: Filed) -> Self {
        let (mut scalars, mut texts) = (FxHashMap::default(), FxHashMap::default());
        let mut candidates = Vec::new();
        for (key, group) in filed {
            let range = candidates.len() as u32..(candidates.len() + group.len()) as u32;
            candidates.extend(group);
            match key {
                Key::Scalar(scalar) => scalars.insert(scalar, range),
                Key::Text(text) => texts.insert(text, range),
            };
        }
        Self { slot, scalars, texts, candidates: candidates.into() }
    }

    #[inline]
    fn candidates(&self, value: &Value) -> &[Candidate] {
        let range = match value {
            Value::Text(text) => self.texts.get(text.as_str()),
            _ => Scalar::new(value).and_then(|scalar| self.scalars.get(&scalar)),
        };
        range.map_or(&[], |range| &self.candidates[range.start as usize..range.end as usize])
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
        ];
        let mut schema = Schema::default();
        schema.add("tenant");
        schema.add("region");
        let row = [Value::Long(7), Value::Text("eu".into())];
        for (source, is_checked) in cases {
            let parse =
                |n: u32| Selector::parse(&source.replace('#', &n.to_string()), Dialect::Jms);
            let selectors = Vec::from_iter((1..=1000).map(|n| parse(n).unwrap()));
            let index = SelectorIndex::new(selectors.iter().map(Some), &schema);
            let filed = index.tables.iter().flat_map(|table| table.candidates(&row[table.slot.0]));
            let tried = filed.chain(&index.unfiled).map(|c| (c.position, c.check.is_some()));
            assert_eq!(Vec::from_iter(tried), [(6, is_checked)], "{source}");
        }
    }
}
