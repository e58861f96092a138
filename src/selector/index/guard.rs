//! The values that a selector can be filed under.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::selector::syntax::{Comparison, Expr};
use crate::selector::{Schema, Selector, Slot, Value};

/// A value as it is filed. Values that are equal, as 1 and 1.0 are, have one key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Scalar(Scalar),
    Text(SmolStr),
}

impl Key {
    fn new(value: &Value) -> Option<Self> {
        match value {
            Value::Text(text) => Some(Self::Text(text.clone())),
            _ => Scalar::new(value).map(Self::Scalar),
        }
    }

    /// Whether all values with this key are equal. Longs from 2^53 on share doubles, and ActiveMQ
    /// tells the two zeros apart.
    fn is_exact(&self) -> bool {
        let Self::Scalar(Scalar::Number(bits)) = *self else { return true };
        bits != 0 && f64::from_bits(bits).abs() < (1u64 << f64::MANTISSA_DIGITS) as f64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Bool(bool),
    /// The bits of the nearest double.
    Number(u64),
}

impl Scalar {
    #[inline]
    pub fn new(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(flag) => Some(Self::Bool(*flag)),
            // Adding zero turns -0.0 into 0.0.
            _ => value.as_f64().map(|number| Self::Number((number + 0.0).to_bits())),
        }
    }
}

impl Hash for Scalar {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(match *self {
            Self::Bool(flag) => flag.into(),
            // Whole numbers differ only in their high bits, which a multiplying hash mixes worst.
            Self::Number(bits) => bits ^ (bits >> 32),
        });
    }
}

/// Values of which a message must have one for a condition to be true.
pub(super) struct Guard {
    pub keys: Vec<(Slot, Key)>,
    /// Whether having one also makes it true.
    pub is_sufficient: bool,
}

/// For each selector, the guard whose keys the fewest other selectors share.
pub(super) fn choose(selectors: &[Option<&Selector>], schema: &Schema) -> Vec<Option<Guard>> {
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
