//! Finds which of many selectors match a message, without trying them all.
//!
//! A selector such as `tenant = 7 AND amount > 10` can match only where `tenant` is 7. It is filed
//! under that value, and tried only on the messages that have it.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smol_str::SmolStr;

use super::syntax::{Comparison, Expr};
use super::{Compiled, Schema, Selector, Slot, Value};

/// Up to this many selectors, trying each is as fast as a look-up, and smaller.
const FEW: usize = 3;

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
    ranges: FxHashMap<Key, Range<u32>>,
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
        let guards = choose_guards(&selectors, schema);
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

    #[inline]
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
        let mut candidates = Vec::new();
        let ranges = filed.into_iter().map(|(key, group)| {
            let start = candidates.len() as u32;
            candidates.extend(group);
            (key, start..candidates.len() as u32)
        });
        Self { slot, ranges: ranges.collect(), candidates: candidates.into() }
    }

    #[inline]
    fn candidates(&self, value: &Value) -> &[Candidate] {
        match Key::new(value).and_then(|key| self.ranges.get(&key)) {
            Some(range) => &self.candidates[range.start as usize..range.end as usize],
            None => &[],
        }
    }
}

/// A value as a table files it. Values that are equal, as 1 and 1.0 are, have one key.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Key {
    Bool(bool),
    /// The bits of the nearest double.
    Number(u64),
    Text(SmolStr),
}

impl Key {
    #[inline]
    fn new(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(flag) => Some(Self::Bool(*flag)),
            Value::Text(text) => Some(Self::Text(text.clone())),
            // Adding zero turns -0.0 into 0.0.
            _ => value.as_f64().map(|number| Self::Number((number + 0.0).to_bits())),
        }
    }

    /// Whether all values with this key are equal. Longs from 2^53 on share doubles, and ActiveMQ
    /// tells the two zeros apart.
    fn is_exact(&self) -> bool {
        let Self::Number(bits) = *self else { return true };
        bits != 0 && f64::from_bits(bits).abs() < (1u64 << f64::MANTISSA_DIGITS) as f64
    }
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Bool(flag) => flag.hash(state),
            // Whole numbers differ only in their high bits, which a multiplying hash mixes worst.
            Self::Number(bits) => (bits ^ (bits >> 32)).hash(state),
            Self::Text(text) => state.write(text.as_bytes()),
        }
    }
}

/// Values of which a message must have one for a condition to be true.
struct Guard {
    keys: Vec<(Slot, Key)>,
    /// Whether having one also makes it true.
    is_sufficient: bool,
}

/// For each selector, the guard whose keys the fewest other selectors share.
fn choose_guards(selectors: &[Option<&Selector>], schema: &Schema) -> Vec<Option<Guard>> {
    if selectors.len() <= FEW {
        return selectors.iter().map(|_| None).collect();
    }
    let mut finder = GuardFinder { schema, mentions: FxHashMap::default() };
    for selector in selectors.iter().flatten() {
        finder.count(selector.syntax());
    }
    selectors.iter().map(|selector| finder.guard((*selector)?.syntax())).collect()
}

struct GuardFinder<'a> {
    schema: &'a Schema,
    mentions: FxHashMap<(Slot, Key), usize>,
}

impl GuardFinder<'_> {
    fn count(&mut self, expr: &Expr) {
        if let Expr::And(terms) | Expr::Or(terms) = expr {
            return terms.iter().for_each(|term| self.count(term));
        }
        for key in self.term_keys(expr).into_iter().flatten() {
            *self.mentions.entry(key).or_default() += 1;
        }
    }

    fn guard(&self, expr: &Expr) -> Option<Guard> {
        match expr {
            Expr::And(terms) => {
                let crowd = |guard: &Guard| -> usize {
                    guard.keys.iter().map(|key| self.mentions[key]).sum()
                };
                let best = terms.iter().filter_map(|term| self.guard(term)).min_by_key(crowd)?;
                Some(Guard { is_sufficient: false, ..best })
            }
            Expr::Or(terms) => {
                let mut all = Guard { keys: Vec::new(), is_sufficient: true };
                for term in terms {
                    let guard = self.guard(term)?;
                    all.keys.extend(guard.keys);
                    all.is_sufficient &= guard.is_sufficient;
                }
                Some(all)
            }
            _ => self.term_keys(expr).map(|keys| {
                let is_sufficient = keys.iter().all(|(_, key)| key.is_exact());
                Guard { keys, is_sufficient }
            }),
        }
    }

    /// The keys of an `=` or an `IN`. It has none if no message has the property.
    fn term_keys(&self, term: &Expr) -> Option<Vec<(Slot, Key)>> {
        let (name, keys) = match term {
            Expr::In { identifier, list, negated: false } => {
                (identifier, list.iter().cloned().map(Key::Text).collect())
            }
            Expr::Compare { left, comparison: Comparison::Equal, right } => {
                match (&**left, &**right) {
                    (Expr::Identifier(name), Expr::Literal(value))
                    | (Expr::Literal(value), Expr::Identifier(name)) => {
                        (name, vec![Key::new(value)?])
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        let slot = self.schema.slot(name);
        Some(keys.into_iter().filter_map(|key| Some((slot?, key))).collect())
    }
}
